#include "launcher/launcher.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/wait.h>

#include "base/command.h"
#include "base/message.h"
#include "launcher/environment.h"
#include "launcher/folder.h"
#include "launcher/job.h"
#include "launcher/line_server.h"
#include "launcher/outputs.h"
#include "launcher/plan_input.h"
#include "launcher/progress.h"
#include "launcher/ranges.h"
#include "launcher/relay.h"
#include "launcher/results.h"
#include "launcher/stopping.h"
#include "launcher/watch.h"

#define FAILURE W_EXITCODE(EXIT_LAUNCHER, 0)

static void tick(void *context)
{
    struct run *run = context;
    relay_messages();
    if (run->settings->launcher_stops)
        stopping_tick(run);
    if (run->learning || run->settings->stop_iterations)
        watches_tick(run);
    if (run->settings->ranges)
        progress_show(run);
}

static void orphan_tick(void *context)
{
    relay_messages();
    watches_abandon(context);
}

/* Closes the processes that outlived the program or the launcher. */
static void finish(void *context, bool killed)
{
    const struct run *run = context;
    if (!killed) {
        relay_messages();
        results_write(run);
    }
    folder_remove(run->folder);
}

/* Returns a status as waitpid gives it. */
static int run_job(struct run *run, struct job *job)
{
    job->orphan_tick = run->learning ? orphan_tick : NULL;
    job->finish = finish;
    bool started = job_run(job);
    progress_clear();
    run->program_failed = job->status != 0;
    watches_end(run->learning && !run->program_failed && !job->interrupted);
    enum results results = started ? results_write(run) : RESULTS_WRITTEN;
    relay_messages();
    job_release(job);
    return results_status(results, job->status);
}

static bool read_log_level(struct settings *settings)
{
    const char *level = getenv("FRUGAL_LOG");
    settings->debug = level && strcasecmp(level, "debug") == 0;
    if (!level || !*level || settings->debug)
        return true;
    message("FRUGAL_LOG is '%s', but the only level is debug", level);
    return false;
}

int launch(struct run *run)
{
    run->rank = rank_find();
    rank_speak_as(run->rank);
    if (getenv(SESSION_VARIABLE)) {
        message("already running under frugal, frugal-profile or frugal-run; use one of them at a "
                "time");
        return EXIT_LAUNCHER;
    }
    if (!read_log_level(run->settings))
        return EXIT_LAUNCHER;
    run->settings->check = getenv("FRUGAL_CHECK");
    run->settings->launcher_stops =
        session_stops(run->settings) && rank_has_others(run->rank) && !run->settings->ranges;
    job_prepare();
    clock_gettime(CLOCK_REALTIME, &run->began);
    outputs_note_existing(run);
    if (!outputs_check(run) || !folder_create(run->folder))
        return EXIT_LAUNCHER;

    struct job job = {.command = run->command, .tick = tick, .context = run, .status = FAILURE};
    if (plan_input_take(run) && relay_start(run->folder) && environment_insert_shim(run->folder) &&
        line_server_open(run->folder, &job.line_server) &&
        (run->settings->ranges ? ranges_measure(run, &job)
                               : folder_write_settings(run->folder, run->settings)))
        return job_exit_status(run_job(run, &job));
    folder_remove(run->folder);
    return job_exit_status(job.status);
}
