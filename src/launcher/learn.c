#include "launcher/learn.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/output.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "format/plan.h"
#include "launcher/cache.h"
#include "launcher/outputs.h"
#include "launcher/planning.h"
#include "launcher/results.h"
#include "launcher/watch.h"

#define ENOUGH_ITERATIONS 4
/* A fast program does many more before the launcher looks, and they would only take time to plan.
 */
#define MOST_STEPS 2000
/* A loop that needs no paging may be part of a larger one that does. Each recording that ends in
 * such a loop makes the next look four times as far. */
#define FITTING_ITERATIONS 32
#define MOST_FRUITLESS 8

/* Returns whether the recording is worth a plan. Sets *MOST to the iterations that it needs, or 0
 * for all that there is. */
static bool await_loop(const struct run *run, struct watch *watch, uint32_t *most)
{
    const struct process *shared = watch->shared;
    uint64_t fitting = (uint64_t)FITTING_ITERATIONS
                       << 2 * min_u64(shared->learning.fruitless, MOST_FRUITLESS);
    *most = 0;
    for (struct iterations found; watch_look(run, watch, &found);) {
        if (!found.goes_on)
            continue;
        if (found.count >= ENOUGH_ITERATIONS &&
            found.used + shared->stats.fixed > shared->stats.limit) {
            *most = (uint32_t)max_u64(2UL * ENOUGH_ITERATIONS, MOST_STEPS / found.steps);
            return true;
        }
        if (found.count >= fitting && found.count * found.steps > found.first)
            return false;
    }
    return !shared->status.exit_failed &&
           stats_paged(&shared->stats) > shared->learning.paged_before;
}

static bool write_profile(const void *profile, FILE *stream)
{
    return profile_write(profile, stream);
}

static bool write_plan(const void *plan, FILE *stream)
{
    return plan_write(plan, stream);
}

/* Reading a profile is what checks and completes it. Its file takes the trace's place. */
static bool take_profile(const struct run *run, const struct watch *watch, uint32_t most,
                         struct profile *profile)
{
    const char *path = watch->member.trace;
    struct profile assembled = {0};
    struct output output;
    bool taken = iterations_assemble(path, watch->shared, run->settings, most, &assembled) &&
                 assembled.step_count;
    results_describe(run, watch->shared, &assembled);
    /* A few iterations do not show what later ones upload. */
    assembled.deep_uploads = true;
    taken = taken && output_open(path, &output) &&
            output_finish(&output, profile_write(&assembled, output.stream));
    profile_free(&assembled);
    taken = taken && profile_read(path, profile);
    unlink(path);
    return taken;
}

static void learn(const struct run *run, struct watch *watch)
{
    struct learning *learning = &watch->shared->learning;
    struct cache_place place = learning->place;
    uint32_t most;
    bool is_wanted = await_loop(run, watch, &most);
    learning->enough = watch->recording;
    struct profile profile = {0};
    if (is_wanted && take_profile(run, watch, most, &profile))
        planning_run(run->settings, watch, place, &profile);
    else
        unlink(watch->member.trace);
    profile_free(&profile);
}

static bool save_file(const struct run *run, const struct process *process, const char *suffix,
                      output_writer *write, const void *subject)
{
    const char *profile = process->status.profile;
    char *name = xformat("%.*s%s", (int)(strlen(profile) - strlen(SAVED_PROFILE)), profile, suffix);
    char *own = outputs_name(run, &process->status, run->settings->profile, name);
    char *path = outputs_write(run, own, &process->status, write, subject);
    bool saved = path;
    if (saved)
        message("wrote %s", path);
    free(path);
    free(own);
    free(name);
    return saved;
}

static bool save(const struct run *run, const struct member *member)
{
    const struct process *process = &member->process;
    const struct learning *learning = &process->learning;
    char *cached =
        xformat(CACHE_PLAN, run->settings->cache, learning->place.job, learning->followed);
    const char *source = access(member->plan, F_OK) == 0 ? member->plan : cached;
    struct plan plan = {0};
    bool saved = access(source, F_OK) != 0;
    if (saved)
        message("--save: the job had no plan, so there is nothing to save; frugal-profile records "
                "one that fits");
    else
        saved = plan_read(source, &plan) &&
                save_file(run, process, SAVED_PROFILE, write_profile, &plan.profile) &&
                save_file(run, process, SAVED_PLAN, write_plan, &plan);
    plan_free(&plan);
    free(cached);
    return saved;
}

static bool close_member(const struct run *run, const struct member *member)
{
    bool saved = !*run->settings->profile || save(run, member);
    cache_note_end(run->settings->cache, &member->process);
    return saved;
}

const struct learning_steps learn_steps = {learn, close_member};
