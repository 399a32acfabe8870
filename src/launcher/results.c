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
    const struct stats *stats = subject;
    const struct {
        const char *key;
        uint64_t value;
        bool absent;
    } rows[] = {
        {"frugal-report", 1, false},
        {"limit", stats->limit, false},
        {"peak", stats->peak, false},
        {"fixed", stats->fixed, false},
        {"kept-resident", stats->kept, false},
        {"host", stats->host, false},
        {"to-device", stats->moved[TO_DEVICE], false},
        {"to-host", stats->moved[TO_HOST], false},
        {"dropped", stats->dropped, false},
        {"steps", stats->steps, false},
        {"matched", stats->matched, false},
        {"divergences", stats->divergences, false},
        {"first-divergence", stats->first_divergence, !stats->divergences},
        {"demand-fetches", stats->demand_fetches, false},
        {"last-demand-step", stats->last_demand_step, !stats->demand_fetches},
        {"over-limit-steps", stats->over_limit_steps, false},
        {"in-place-steps", stats->in_place_steps, false},
        {"in-place-bytes", stats->in_place_bytes, false},
        {"store", stats->store, false},
        {"demand-bytes", stats->demand_bytes, false},
        {"prefetched", stats->prefetched, false},
        {"wasted", stats->wasted, false},
        {"adapted-steps", stats->adapted_steps, false},
        {"unadvised-steps", stats->unadvised_steps, false},
        {"graphs-split", stats->graphs_split, false},
        {"graphs-whole", stats->graphs_whole, false},
        {"graphs-reordered", stats->graphs_reordered, false},
        {"graph-orders-repaired", stats->graph_orders_repaired, false},
    };
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++)
        if (!rows[i].absent)
            fprintf(stream, "%s: %" PRIu64 "\n", rows[i].key, rows[i].value);
    return true;
}

static void say_closing_line(const struct process *process)
{
    const struct stats *stats = &process->stats;
    char *steps = process->status.planned
                      ? xformat("%" PRIu64 " of %" PRIu64 " steps matched the plan", stats->matched,
                                stats->steps)
                      : xformat("%" PRIu64 " steps with no plan", stats->steps);
    char *diverged = xformat(", first diverged at step %" PRIu64 " (%s)", stats->first_divergence,
                             stats->first_divergence_name);
    message("peak %s of %s, moved %s in and %s out, %s, %" PRIu64 " fetches on demand%s",
            size_text(stats->peak).text, size_text(stats->limit).text,
            size_text(stats->moved[TO_DEVICE]).text, size_text(stats->moved[TO_HOST]).text, steps,
            stats->demand_fetches, stats->divergences ? diverged : "");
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

static bool save_profile(const struct run *run, const struct process *process, const char *stem)
{
    if (process->status.trace_lost)
        return false;
    char *trace = xformat("%s" SESSION_TRACE, stem), *path = NULL;
    struct profile profile = {0};
    if (assemble_profile(trace, process, &profile) && describe_run(run, &profile))
        path = write_own_file(run, process->status.profile, process->status.pid, write_profile,
                              &profile);
    bool saved = path;
    if (saved)
        message("wrote %s: %zu steps, %zu buffers%s", path, profile.step_count,
                profile.buffer_count, profile.cut_short ? ", cut short" : "");
    profile_free(&profile);
    free(trace);
    free(path);
    return saved;
}

static bool close_process(const struct run *run, const struct process *process, const char *stem)
{
    bool closed = !run->settings->record || save_profile(run, process, stem);
    if (*process->status.report) {
        char *path = write_own_file(run, process->status.report, process->status.pid, write_report,
                                    &process->stats);
        closed = closed && path;
        free(path);
    }
    say_closing_line(process);
    if (run->settings->strict && process->stats.divergences) {
        message("--strict: the program left the plan");
        return false;
    }
    return closed;
}

static bool read_process(const char *path, struct process *process)
{
    FILE *stream = fopen(path, "r");
    if (!stream)
        return false;
    bool whole = fread(process, sizeof *process, 1, stream) == 1;
    fclose(stream);
    if (whole && process->status.ended_early && !process->stats.divergences++) {
        process->stats.first_divergence = process->stats.steps;
        snprintf(process->stats.first_divergence_name, sizeof process->stats.first_divergence_name,
                 "the program ended early");
    }
    return whole;
}

static int is_process(const struct dirent *entry)
{
    return strstr(entry->d_name, SESSION_PROCESS) != NULL;
}

enum results results_write(const struct run *run)
{
    bool failed = false, stopped = false, managed = false;
    struct dirent **entries = NULL;
    int count = scandir(run->folder, &entries, is_process, versionsort);
    for (int i = 0; i < count; i++) {
        struct process process;
        char *path = xformat("%s/%s", run->folder, entries[i]->d_name);
        if (read_process(path, &process)) {
            *strrchr(path, '.') = '\0';
            failed |= (process.status.started && !close_process(run, &process, path)) ||
                      process.status.failed;
            stopped |= process.status.stopped;
            managed |= process.status.started;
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
