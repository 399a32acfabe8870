#include "launcher/results.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/output.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "launcher/assemble.h"
#include "launcher/environment.h"

typedef bool writer(const void *subject, FILE *stream);

static bool written_since(const char *path, struct timespec then)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 &&
           (file.st_mtim.tv_sec != then.tv_sec ? file.st_mtim.tv_sec > then.tv_sec
                                               : file.st_mtim.tv_nsec >= then.tv_nsec);
}

/* Writes NAME, or NAME.PID if another process has written NAME during this run, and returns the
 * name used (malloc'd) or NULL. The lock on the folder holds off the other ranks' launchers. */
static char *write_own_file(const struct run *run, const char *name, pid_t pid, writer *write,
                            const void *subject)
{
    char *path = xformat("%s", name);
    char *copy = xformat("%s", name);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY);
    free(copy);
    flock(folder, LOCK_EX);
    while (written_since(path, run->began)) {
        char *longer = xformat("%s.%d", path, pid);
        free(path);
        path = longer;
    }
    if (strcmp(path, name) != 0)
        message("another process has written %s, so this one writes %s; put %%p or %%q{VAR} in "
                "the name",
                name, path);

    struct output output;
    bool written = output_open(path, &output);
    if (written && !write(subject, output.stream)) {
        output_discard(&output);
        written = false;
    }
    if (written && output_commit(&output)) {
        /* The file system's own stamp is coarse, and may come from another machine's clock. */
        struct timespec now[2] = {{.tv_nsec = UTIME_OMIT}};
        clock_gettime(CLOCK_REALTIME, &now[1]);
        utimensat(AT_FDCWD, path, now, 0);
    } else {
        free(path);
        path = NULL;
    }
    close(folder);
    return path;
}

static bool write_report(const void *subject, FILE *stream)
{
    const struct ledger *ledger = subject;
    const struct {
        const char *key;
        uint64_t value;
        bool absent;
    } rows[] = {
        {"frugal-report", 1, false},
        {"limit", ledger->limit, false},
        {"peak", ledger->peak, false},
        {"fixed", ledger->fixed, false},
        {"kept-resident", ledger->kept, false},
        {"host", ledger->host, false},
        {"to-device", ledger->moved[TO_DEVICE], false},
        {"to-host", ledger->moved[TO_HOST], false},
        {"dropped", ledger->dropped, false},
        {"steps", ledger->steps, false},
        {"matched", ledger->matched, false},
        {"divergences", ledger->divergences, false},
        {"first-divergence", ledger->first_divergence, !ledger->divergences},
        {"demand-fetches", ledger->demand_fetches, false},
        {"last-demand-step", ledger->last_demand_step, !ledger->demand_fetches},
        {"over-limit-steps", ledger->over_limit_steps, false},
        {"graphs-split", ledger->graphs_split, false},
        {"graphs-whole", ledger->graphs_whole, false},
        {"graphs-reordered", ledger->graphs_reordered, false},
        {"graph-orders-repaired", ledger->graph_orders_repaired, false},
    };
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++)
        if (!rows[i].absent)
            fprintf(stream, "%s: %" PRIu64 "\n", rows[i].key, rows[i].value);
    return true;
}

static void say_closing_line(const struct ledger *ledger)
{
    char *steps = ledger->planned ? xformat("%" PRIu64 " of %" PRIu64 " steps matched the plan",
                                            ledger->matched, ledger->steps)
                                  : xformat("%" PRIu64 " steps with no plan", ledger->steps);
    char *diverged = xformat(", first diverged at step %" PRIu64 " (%s)", ledger->first_divergence,
                             ledger->first_divergence_name);
    message("peak %s of %s, moved %s in and %s out, %s, %" PRIu64 " fetches on demand%s",
            size_text(ledger->peak).text, size_text(ledger->limit).text,
            size_text(ledger->moved[TO_DEVICE]).text, size_text(ledger->moved[TO_HOST]).text, steps,
            ledger->demand_fetches, ledger->divergences ? diverged : "");
    free(steps);
    free(diverged);
}

static bool describe_run(const struct run *run, struct profile *profile)
{
    bool described = environment_record(profile);
    for (char **word = run->command; described && *word; word++)
        described = profile_add_string(profile, &profile->command, *word);
    for (const char *at = run->settings->selectors; described && *at; at += strlen(at) + 1)
        described = profile_add_string(profile, &profile->resident, at);
    return described;
}

static bool write_profile(const void *subject, FILE *stream)
{
    return profile_write(subject, stream);
}

static bool save_profile(const struct run *run, const struct ledger *ledger, const char *stem)
{
    if (ledger->journal_lost)
        return false;
    char *journal = xformat("%s" SESSION_JOURNAL, stem), *path = NULL;
    struct profile profile = {0};
    if (assemble_profile(journal, ledger, &profile) && describe_run(run, &profile))
        path = write_own_file(run, ledger->profile, ledger->pid, write_profile, &profile);
    bool saved = path;
    if (saved)
        message("wrote %s: %zu steps, %zu buffers%s", path, profile.step_count,
                profile.buffer_count, profile.cut_short ? ", cut short" : "");
    profile_free(&profile);
    free(journal);
    free(path);
    return saved;
}

static bool close_process(const struct run *run, const struct ledger *ledger, const char *stem)
{
    bool closed = !run->settings->record || save_profile(run, ledger, stem);
    if (*ledger->report) {
        char *path = write_own_file(run, ledger->report, ledger->pid, write_report, ledger);
        closed = closed && path;
        free(path);
    }
    say_closing_line(ledger);
    if (run->settings->strict && ledger->divergences) {
        message("--strict: the program left the plan");
        return false;
    }
    return closed;
}

static bool read_ledger(const char *path, struct ledger *ledger)
{
    FILE *stream = fopen(path, "r");
    if (!stream)
        return false;
    bool whole = fread(ledger, sizeof *ledger, 1, stream) == 1;
    fclose(stream);
    if (whole && ledger->ended_early && !ledger->divergences++) {
        ledger->first_divergence = ledger->steps;
        snprintf(ledger->first_divergence_name, sizeof ledger->first_divergence_name,
                 "the program ended early");
    }
    return whole;
}

static int is_ledger(const struct dirent *entry)
{
    return strstr(entry->d_name, SESSION_LEDGER) != NULL;
}

enum results results_write(const struct run *run)
{
    bool failed = false, stopped = false, managed = false;
    struct dirent **entries = NULL;
    int count = scandir(run->folder, &entries, is_ledger, versionsort);
    for (int i = 0; i < count; i++) {
        struct ledger ledger;
        char *path = xformat("%s/%s", run->folder, entries[i]->d_name);
        if (read_ledger(path, &ledger)) {
            *strrchr(path, '.') = '\0';
            failed |= (ledger.started && !close_process(run, &ledger, path)) || ledger.failed;
            stopped |= ledger.stopped;
            managed |= ledger.started;
        } else {
            failed = true;
        }
        free(path);
        free(entries[i]);
    }
    free(entries);

    if (!managed && !failed) {
        message("%s%s", count > 0 ? "saw no CUDA call that allocates" : "saw no CUDA call",
                run->settings->record ? ", so there is no profile" : "");
        failed = run->settings->strict;
    }
    return failed ? RESULTS_FAILED : stopped ? RESULTS_STOPPED : RESULTS_WRITTEN;
}
