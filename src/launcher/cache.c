#include "launcher/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/output.h"
#include "base/size.h"
#include "base/xalloc.h"

#define CACHE_BYTES (256 * MIB)
/* An entry, a bar, or the temporary file that a crash has left of one. */
#define OWN_FILES "[0-9a-f]???????????????[-]*"

static bool make_folder(const char *path)
{
    return mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
}

void cache_open(char folder[PATH_MAX])
{
    const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool is_chosen = chosen && *chosen == '/';
    if (!is_chosen && !(home && *home == '/')) {
        message("neither XDG_CACHE_HOME nor HOME names a folder, so no plan is kept");
        return;
    }
    char *parent = is_chosen ? xformat("%s", chosen) : xformat("%s/.cache", home);
    snprintf(folder, PATH_MAX, "%s/frugal", parent);
    free(parent);
}

static bool make_folders(const char *folder)
{
    char *path = xformat("%s", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        make_folder(path);
    }
    free(path);
    if (make_folder(folder))
        return true;
    message("cannot create %s, so no plan is kept: %s; set XDG_CACHE_HOME, or give --no-cache",
            folder, strerror(errno));
    return false;
}

struct kept {
    char name[NAME_MAX + 1];
    struct stat file;
};

static int newest_first(const void *left, const void *right)
{
    const struct kept *a = left, *b = right;
    return (a->file.st_mtime < b->file.st_mtime) - (a->file.st_mtime > b->file.st_mtime);
}

static void trim(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    struct kept *files = NULL;
    size_t count = 0, capacity = 0;
    for (struct dirent *entry; (entry = readdir(listing));) {
        XRESERVE(files, capacity, count + 1);
        snprintf(files[count].name, sizeof files->name, "%s", entry->d_name);
        count += fnmatch(OWN_FILES, entry->d_name, 0) == 0 &&
                 fstatat(dirfd(listing), entry->d_name, &files[count].file, 0) == 0;
    }
    if (count)
        qsort(files, count, sizeof *files, newest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if ((bytes += (uint64_t)files[i].file.st_size) > CACHE_BYTES && files[i].file.st_size)
            unlinkat(dirfd(listing), files[i].name, 0);
    free(files);
    closedir(listing);
}

void cache_store(const char *folder, uint64_t job, uint64_t entry, const struct plan *plan)
{
    if (!*folder || !make_folders(folder))
        return;
    char *path = xformat(CACHE_PLAN, folder, job, entry);
    struct output output;
    if (output_open(path, &output))
        output_finish(&output, plan_write(plan, output.stream));
    free(path);
    trim(folder);
}

void cache_note_end(const char *folder, const struct process *process)
{
    const struct learning *learning = &process->learning;
    if (!process->status.faulted || (!process->status.planned && !learning->is_barred))
        return;
    char *bar = xformat(CACHE_FAULTED, folder, learning->place.job);
    char *plan = xformat(CACHE_PLAN, folder, learning->place.job, learning->followed);
    struct output output;
    if (learning->is_barred) {
        unlink(bar);
        message("the job faults with no plan too, so the fault is its own");
    } else {
        bool is_barred = *folder && (unlink(plan), make_folders(folder)) &&
                         output_open(bar, &output) && output_commit(&output);
        message("the job faulted under its plan, which is dropped: %s, and frugal-profile --ranges "
                "records a plan that knows where each kernel reaches",
                is_barred ? "run it again, and it will only page on demand"
                          : "frugal-run --limit SIZE only pages on demand");
    }
    free(bar);
    free(plan);
}
