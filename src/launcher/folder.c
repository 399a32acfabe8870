#include "launcher/folder.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/xalloc.h"

bool folder_create(char folder[PATH_MAX])
{
    /* LD_PRELOAD will name the folder, and has no way to quote its separators. */
    char parent[PATH_MAX];
    const char *wanted = getenv("TMPDIR");
    if (!wanted || !*wanted || (realpath(wanted, parent) && strpbrk(parent, " :$")))
        wanted = P_tmpdir;
    char *pattern = xformat("%s/frugal-XXXXXX", wanted);
    bool made = mkdtemp(pattern) && realpath(pattern, folder);
    if (!made)
        message("cannot create %s: %s; set TMPDIR", pattern, strerror(errno));
    free(pattern);
    return made;
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
    (void)file, (void)type, (void)place;
    return remove(path);
}

void folder_remove(const char *folder)
{
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

bool folder_open(const char *folder, const char *name, char path[PATH_MAX], struct output *output)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return output_open(path, output);
    message("%s: the name is too long; set TMPDIR", folder);
    return false;
}

bool folder_write_settings(const char *folder, struct settings *settings)
{
    snprintf(settings->command, sizeof settings->command, "%s", message_prefix);
    if (!getcwd(settings->folder, sizeof settings->folder)) {
        message("cannot find the current folder: %s", strerror(errno));
        return false;
    }
    char path[PATH_MAX];
    struct output output;
    if (!folder_open(folder, SESSION_SETTINGS, path, &output))
        return false;
    fwrite(settings, sizeof *settings, 1, output.stream);
    return output_commit(&output);
}

static bool read_process(const char *path, struct process *process)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;
    bool whole = fread(process, sizeof *process, 1, stream) == 1;
    fclose(stream);
    return whole;
}

static int is_process(const struct dirent *entry)
{
    return strstr(entry->d_name, SESSION_PROCESS) != NULL;
}

void folder_visit_processes(const char *folder, process_visitor *visit, void *context)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_process, versionsort);
    for (int i = 0; i < count; i++) {
        struct process process;
        char *path = xformat("%s/%s", folder, entries[i]->d_name);
        bool whole = read_process(path, &process);
        *strrchr(path, '.') = '\0';
        visit(context, whole ? &process : NULL, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

void folder_forget_process(const char *stem)
{
    static const char *const suffixes[] = {SESSION_PROCESS, SESSION_TRACE};
    for (size_t i = 0; i < ARRAY_COUNT(suffixes); i++) {
        char *path = xformat("%s%s", stem, suffixes[i]);
        unlink(path);
        free(path);
    }
}
