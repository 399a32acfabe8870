#include "launcher/planning.h"

#include <unistd.h>

#include "base/message.h"
#include "base/output.h"
#include "frontend/host.h"
#include "frontend/summary.h"
#include "frontend/validate.h"
#include "launcher/cache.h"
#include "planner/core/problem.h"
#include "planner/extent/extent.h"

/* The search then ends with the best plan so far. */
#define PLANNING_SECONDS 120
/* What a later plan must gain to replace the best so far. */
#define LEAST_GAIN 1.005

/* Returns why there is no plan, or NULL. */
static const char *make_plan(struct plan *plan, struct planner_options options,
                             struct effort effort)
{
    plan_clear(plan);
    if (options.chunk && options.chunk < problem_least_chunk(&plan->profile))
        return "its chunks are too many to plan for; give a larger --chunk";
    bool planned = extent_plan(plan, &options, &effort) == PLANNER_PLANNED;
    if (planned) {
        extent_plan_loop(plan, &options, &effort);
        host_economise(plan, options, false, &effort);
    }
    effort_hide_progress(&effort);
    if (!planned || !validate_plan(plan, "the new plan", &options))
        return "no plan fits these limits";
    if (plan_needs_ranges(plan))
        return "a plan must know which parts of its pools each kernel needs, which takes "
               "frugal-profile --ranges";
    if (plan->loop.steps)
        plan->loop.baseline_ns = summary_loop_baseline(plan);
    return NULL;
}

/* An iteration, or with no steps the whole run. */
struct pace {
    uint32_t steps;
    double ns, baseline_ns;
};

struct planning {
    const struct watch *watch;
    const char *cache;
    struct cache_place place;
    struct planner_options options;
    struct effort effort;
    struct plan plan; /* the latest */
    struct pace best;
};

static struct pace pace_of(const struct plan *plan)
{
    if (plan->loop.steps)
        return (struct pace){plan->loop.steps, plan->loop.ns, plan->loop.baseline_ns};
    return (struct pace){0, plan->predicted.ns, plan->predicted.baseline_ns};
}

static bool hand_over(const struct planning *planning)
{
    struct output output;
    return output_open(planning->watch->member.plan, &output) &&
           output_finish(&output, plan_write(&planning->plan, output.stream));
}

static void keep(struct planning *planning)
{
    planning->best = pace_of(&planning->plan);
    cache_store(planning->cache, planning->place.job, planning->place.entry, &planning->plan);
}

/* No plan beats the baseline, so near that there is nothing to search for. */
static bool improves(struct planning *planning)
{
    if (planning->best.baseline_ns * LEAST_GAIN > planning->best.ns ||
        make_plan(&planning->plan, planning->options, planning->effort) ||
        pace_of(&planning->plan).steps != planning->best.steps ||
        pace_of(&planning->plan).ns * LEAST_GAIN > planning->best.ns)
        return false;
    keep(planning);
    return true;
}

/* The job pages on demand until it has a plan, so a quick one comes first. It cannot change its
 * chunk, but the next run can. */
static void make_plans(struct planning *planning)
{
    const struct watch *watch = planning->watch;
    struct learning *learning = &watch->shared->learning;
    const char *obstacle = make_plan(&planning->plan, planning->options, planning->effort);
    if (obstacle)
        message("the job goes on as it was: %s", obstacle);
    if (obstacle || !hand_over(planning))
        return;
    learning->answered = watch->recording;
    keep(planning);
    if (!planning->best.steps && *planning->cache)
        message("the job has no loop, so its plan is for the next run");

    planning->effort.scale = 1;
    bool may_join = planning->best.steps && !watch->shared->status.ended;
    if ((may_join || (*planning->cache && !planning->place.chooses_chunk)) && improves(planning) &&
        learning->place.entry == planning->place.entry && hand_over(planning))
        learning->improved = watch->recording;
    planning->options.chunk = 0;
    if (*planning->cache && planning->place.chooses_chunk)
        improves(planning);
}

void planning_run(const struct settings *settings, const struct watch *watch,
                  struct cache_place place, const struct profile *profile)
{
    struct planning planning = {
        .watch = watch,
        .cache = settings->cache,
        .place = place,
        .options = {.limit = watch->shared->stats.limit,
                    .host_limit = settings->host_limit ? settings->host_limit : NO_HOST_LIMIT,
                    .chunk = watch->shared->learning.chunk,
                    .no_in_place = settings->no_in_place},
        .effort = {.scale = QUICK_EFFORT,
                   .deadline = effort_clock() + PLANNING_SECONDS,
                   .progress = isatty(STDERR_FILENO)},
        .plan.profile = *profile};
    make_plans(&planning);
    plan_clear(&planning.plan);
}
