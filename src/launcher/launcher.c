#include "launcher/launcher.h"

#include <errno.h>
#include <ftw.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/command.h"
#include "base/message.h"
#include "base/output.h"
#include "base/xalloc.h"
#include "launcher/child.h"
#include "launcher/environment.h"
#include "launcher/results.h"

/* Finding this out after a long run would lose it. */
static bool can_write(const char *name)
{
    char path[PATH_MAX];
    struct stat existing;
    if (!*name || session_name_varies(name) || strcmp(name, "-") == 0)
        return true;
    if (!session_expand(name, path))
        return false;
    bool exists = stat(path, &existing) == 0;
    if (exists && S_ISDIR(existing.st_mode))
        errno = EISDIR;
    else if (access(exists && !S_ISREG(existing.st_mode) ? path : dirname(path), W_OK) == 0)
        return true;
    message("cannot write %s: %s", name, strerror(errno));
    return false;
}

static bool open_in(const char *folder, const char *name, char path[PATH_MAX],
                    struct output *output)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return output_open(path, output);
    message("%s: the name is too long; set TMPDIR", folder);
    return false;
}

/* Standard input and pipes can be read only once, so the shim gets a copy. */
static bool copy_plan(const struct plan *plan, const char *folder, struct settings *settings)
{
    struct output output;
    if (!open_in(folder, "plan.yaml", settings->plan, &output))
        return false;
    if (plan_write(plan, output.stream))
        return output_commit(&output);
    output_discard(&output);
    return false;
}

/* A plan whose name varies is left for each process to read. */
static bool take_plan(struct settings *settings, const char *folder, const char *program)
{
    if (!*settings->plan || session_name_varies(settings->plan)) {
        environment_expose_tensors(NULL, program);
        return true;
    }
    char path[PATH_MAX];
    struct plan plan;
    if (!session_expand(settings->plan, path) || !plan_read(path, &plan))
        return false;
    environment_expose_tensors(&plan.profile, program);

    struct stat file;
    bool lasting = strcmp(path, "-") != 0 && strncmp(path, "/dev/", 5) != 0 &&
                   stat(path, &file) == 0 && S_ISREG(file.st_mode);
    bool taken = session_host_suffices(&plan, settings->host_limit) &&
                 (lasting || copy_plan(&plan, folder, settings));
    plan_free(&plan);
    return taken;
}

static bool write_settings(struct settings *settings, const char *folder)
{
    snprintf(settings->command, sizeof settings->command, "%s", message_prefix);
    if (!getcwd(settings->folder, sizeof settings->folder)) {
        message("cannot find the current folder: %s", strerror(errno));
        return false;
    }
    char path[PATH_MAX];
    struct output output;
    if (!open_in(folder, SESSION_SETTINGS, path, &output))
        return false;
    fwrite(settings, sizeof *settings, 1, output.stream);
    return output_commit(&output);
}

static bool make_folder(char folder[PATH_MAX])
{
    const char *parent = getenv("TMPDIR");
    char *pattern = xformat("%s/frugal-XXXXXX", parent && *parent ? parent : P_tmpdir);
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

/* Returns a status as waitpid gives it. */
static int run_in(const char *folder, struct settings *settings, char **command)
{
    const int failure = W_EXITCODE(EXIT_LAUNCHER, 0);
    struct run run = {.settings = settings, .command = command, .folder = folder};
    clock_gettime(CLOCK_REALTIME, &run.began);
    if (!take_plan(settings, folder, command[0]) || !write_settings(settings, folder) ||
        !environment_insert_shim(folder))
        return failure;

    int status;
    if (!child_run(command, &status))
        return status;
    /* Past a file size limit, a failed write is reported and cleaned up. */
    signal(SIGXFSZ, SIG_IGN);
    switch (results_write(&run)) {
    case RESULTS_FAILED:
        return failure;
    case RESULTS_STOPPED:
        return W_EXITCODE(EXIT_YES, 0);
    default:
        return status;
    }
}

int launch(struct settings *settings, char **command)
{
    if (getenv(SESSION_VARIABLE)) {
        message("already running under frugal-profile or frugal-run; use one of them at a time");
        return EXIT_LAUNCHER;
    }
    char folder[PATH_MAX];
    if (!can_write(settings->profile) || !can_write(settings->report) || !make_folder(folder))
        return EXIT_LAUNCHER;
    int status = run_in(folder, settings, command);
    nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
    return child_exit_status(status);
}
