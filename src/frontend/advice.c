#include "frontend/advice.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/command.h"
#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "format/bounds.h"
#include "frontend/causes.h"
#include "frontend/stalls.h"
#include "frontend/summary.h"
#include "planner/extent/extent.h"
#include "timeline/facts.h"
#include "timeline/timeline.h"

/* What another limit would buy is planned only up to so many steps, since it delays the answer. */
#define PREVIEW_STEPS 50000
/* A host limit that is too low is raised by this fraction at a time. */
#define HOST_STEPS 8
/* A change is offered only if it divides a time or a limit by this much. */
#define NOTABLE_GAIN 1.02
/* --ranges takes another recording, so the kernels that it could help must lose this share of the
 * run. */
#define RANGES_SHARE 0.25
/* A kernel that can have touched less than this share of its buffers could use them in place. */
#define SPARSE_SHARE 0.125

/* The end of a line of advice, malloc'd: this command with OPTIONS, which it frees, in place of its
 * limit or slowdown. It is empty if that could not be pasted, as when the profile was a pipe. */
static char *plan_command(const struct request *request, char *options)
{
    struct stat file;
    bool whole = strcmp(request->profile, "-") != 0 && strncmp(request->profile, "/dev/", 5) != 0 &&
                 stat(request->profile, &file) == 0 && S_ISREG(file.st_mode) &&
                 command_line_is_printable(request->arguments);
    char *command =
        whole ? xformat(": frugal-plan %s%s", options, request->arguments) : xformat("%s", "");
    free(options);
    return command;
}

/* The command that records PROFILE again with --ranges, malloc'd; or if that would not be whole,
 * what to add to the user's own. */
static char *ranges_command(const struct profile *profile)
{
    char *command = causes_ranges_command(profile);
    bool had_options = profile->resident.count || profile->show_free || profile->store.present;
    if (profile->command.count && !profile->command_digest && !had_options &&
        command_line_is_printable(command))
        return command;
    free(command);
    return xformat("profile again, with --ranges added");
}

static bool may_preview(const struct profile *profile, const struct request *request)
{
    return profile->step_count <= PREVIEW_STEPS && request->effort.deadline <= 0;
}

/* A quick plan for LIMIT, to be cleared. Its time is 0 if there is none or it would take long to
 * find. */
static struct plan quick_plan(const struct profile *profile, uint64_t limit, bool with_loop,
                              const struct request *request)
{
    struct planner_options options = request->options;
    struct effort effort = request->effort;
    struct plan plan = {.profile = *profile};
    options.limit = limit;
    effort.scale *= QUICK_EFFORT;
    if (may_preview(profile, request) && extent_plan(&plan, &options, &effort) == PLANNER_PLANNED &&
        with_loop)
        extent_plan_loop(&plan, &options, &effort);
    return plan;
}

/* The run's time in quick_plan. */
static double preview(const struct profile *profile, uint64_t limit, const struct request *request)
{
    struct plan plan = quick_plan(profile, limit, false, request);
    double ns = plan.predicted.ns;
    plan_clear(&plan);
    return ns;
}

/* The time that matters most over its baseline: an iteration's, or with no loop the run's. */
static double slowdown_of(const struct plan *plan)
{
    return plan->loop.steps ? plan->loop.ns / summary_loop_baseline(plan)
                            : plan->predicted.ns / plan->predicted.baseline_ns;
}

/* Whether OTHER is notably faster than PLAN in an iteration or in the run, and slower in neither.
 */
static bool is_faster(const struct plan *other, const struct plan *plan)
{
    double run = plan->predicted.ns / other->predicted.ns;
    double iteration = slowdown_of(plan) / slowdown_of(other);
    return fmax(run, iteration) > NOTABLE_GAIN && fmin(run, iteration) > 1 - BOUND_ROUNDING;
}

/* Offers LIMIT if its time can be predicted and beats that of CURRENT, which may be NULL. Returns
 * whether it did. */
static bool offer_limit(const struct profile *profile, uint64_t limit, const struct plan *current,
                        const struct request *request)
{
    struct figure word = size_word(limit);
    size_parse(word.text, &limit);
    struct plan plan = quick_plan(profile, limit, true, request);
    bool good =
        plan.predicted.ns > 0 && !plan_is_guessed(&plan) && (!current || is_faster(&plan, current));
    char iteration[80] = "";
    if (good && plan.loop.steps)
        snprintf(iteration, sizeof iteration, "%s for each iteration and ",
                 summary_ratio(slowdown_of(&plan), 1).text);
    char *command = plan_command(request, xformat("--limit %s", word.text));
    if (good)
        message("try     --limit %s would give about %s%s for the run%s", word.text, iteration,
                summary_ratio(plan.predicted.ns, plan.predicted.baseline_ns).text, command);
    free(command);
    plan_clear(&plan);
    return good;
}

static uint64_t fitting_limit(const struct profile *profile, struct planner_options options)
{
    options.no_in_place = true;
    return extent_minimum(profile, &options).limit;
}

static void warn_of_store(const struct plan *plan)
{
    const struct store *store = &plan->profile.store;
    if (store->present && plan->predicted.host > store->capacity)
        message("warning: gpu:%" PRIu32
                " has room for %s of the %s to be stored; the rest goes to the host",
                store->device, size_text(store->capacity).text,
                size_text(plan->predicted.host).text);
}

static bool is_slow(const struct plan *plan)
{
    return plan->predicted.ns > NOTABLE_SLOWDOWN * plan->predicted.baseline_ns ||
           (plan->loop.steps && plan->loop.ns > NOTABLE_SLOWDOWN * summary_loop_baseline(plan));
}

/* The run's time under the easier rules of CHANGED, which borrows a valid plan's parts: the better
 * of those moves and of a new plan. */
static double time_if(const struct plan *changed, struct request request)
{
    struct predicted predicted = changed->predicted;
    struct timeline_fault fault;
    timeline_simulate(changed, NULL, &predicted, &fault);
    request.options.speculate = changed->speculate;
    bool stalls = predicted.ns > predicted.baseline_ns;
    double ns = stalls ? preview(&changed->profile, changed->limit, &request) : 0;
    return ns > 0 ? fmin(ns, predicted.ns) : predicted.ns;
}

static void report_unvouched(const struct plan *plan, const struct request *request)
{
    if (!facts_need_net(&plan->profile)) {
        stalls_report_unvouched(plan);
        return;
    }
    struct plan vouched = *plan;
    vouched.profile.device.maps_host = false;
    double ns = time_if(&vouched, *request);
    if (ns >= plan->predicted.ns)
        return;
    message("cause   nothing moves under a kernel that is not vouched for, which costs about %s: "
            "with all vouched for, the run would take %s",
            duration_text(plan->predicted.ns - ns).text,
            summary_ratio(ns, plan->predicted.baseline_ns).text);
    stalls_report_unvouched(plan);
}

static void offer_speculation(const struct plan *plan, const struct request *request)
{
    if (plan->speculate || !plan->profile.ranges ||
        plan->predicted.ns <= NOTABLE_SLOWDOWN * plan->predicted.baseline_ns)
        return;
    struct plan speculative = *plan;
    speculative.speculate = true;
    double ns = time_if(&speculative, *request);
    char *command = plan_command(request, xformat("--limit %" PRIu64 "B --speculate", plan->limit));
    if (plan->predicted.ns > NOTABLE_SLOWDOWN * ns)
        message("try     --speculate would give about %s for the run, but on other input a kernel "
                "faults if it writes a chunk that is being copied%s",
                summary_ratio(ns, plan->predicted.baseline_ns).text, command);
    free(command);
}

/* slowdown_of a quick plan for PROFILE at PLAN's limit, or INFINITY if none has PLAN's loop. */
static double quick_slowdown(const struct profile *profile, const struct plan *plan,
                             const struct request *request)
{
    struct plan other = quick_plan(profile, plan->limit, plan->loop.steps, request);
    bool comparable = other.predicted.ns > 0 && other.loop.steps == plan->loop.steps;
    double slowdown = comparable ? slowdown_of(&other) : INFINITY;
    plan_clear(&other);
    return slowdown;
}

/* With --ranges, nothing need be fetched for a kernel that touches very little. Returns the
 * slowdown if those that PLAN has on the device used nothing, or INFINITY if that gains little. */
static double slowdown_if_sparse(const struct plan *plan, const struct request *request)
{
    const struct profile *profile = &plan->profile;
    if (profile->ranges || !profile->device.in_place || request->options.no_in_place)
        return INFINITY;
    struct profile sparse = *profile;
    bool changed = false;
    sparse.steps = xcalloc(profile->step_count, sizeof *sparse.steps);
    for (uint32_t number = 0; number < profile->step_count; number++) {
        struct step *step = &sparse.steps[number];
        *step = profile->steps[number];
        if (step->kind == STEP_KERNEL && !plan_in_place_at(plan, number).count &&
            step_most_bytes(profile, step) <
                SPARSE_SHARE * (double)facts_step_bytes(profile, number)) {
            step->use_count = 0;
            changed = true;
        }
    }
    double slowdown = changed ? quick_slowdown(&sparse, plan, request) : INFINITY;
    free(sparse.steps);
    /* The gain is that between two plans made with the same effort. */
    bool gains = NOTABLE_SLOWDOWN * slowdown < slowdown_of(plan) &&
                 slowdown < (1 - RANGES_SHARE) * quick_slowdown(profile, plan, request);
    return gains ? slowdown : INFINITY;
}

/* Whether some kernel seems to touch only part of the managed buffers that it is passed. Nothing
 * but --ranges samples those, so what the other kernels touch is not known either. */
static bool touches_managed_in_part(const struct plan *plan)
{
    const struct profile *profile = &plan->profile;
    for (uint32_t step = 0; step < profile->step_count; step++)
        for (uint32_t i = 0; i < profile->steps[step].use_count; i++)
            if (profile->buffers[step_use(profile, step, i).buffer].managed &&
                causes_touches_part(profile, step, plan->limit))
                return true;
    return false;
}

static void offer_ranges(const struct plan *plan, const struct request *request)
{
    double lost = is_slow(plan) ? stalls_of_partial_kernels(plan) : 0;
    bool partial = lost > RANGES_SHARE * plan->predicted.ns;
    double sparse = is_slow(plan) && !partial ? slowdown_if_sparse(plan, request) : INFINITY;
    double slower = 1 - 1 / slowdown_of(plan);
    char *command = ranges_command(&plan->profile);
    if (partial)
        message("try     --ranges may save up to %.0f%% of the run, which is lost by kernels that "
                "seem to touch only part of their buffers: %s",
                ceil(100 * lost / plan->predicted.ns), command);
    else if (isfinite(sparse))
        message("try     --ranges may give about %s for %s, since buffers are fetched for kernels "
                "that seem to touch very little of them: %s",
                summary_ratio(sparse, 1).text, plan->loop.steps ? "each iteration" : "the run",
                command);
    else if (slower > RANGES_SHARE && touches_managed_in_part(plan))
        message(
            "try     --ranges may save up to %.0f%% of %s, since managed buffers are prefetched "
            "whole, and some kernels seem to touch only part of them: %s",
            ceil(100 * slower), plan->loop.steps ? "each iteration" : "the run", command);
    else if (stalls_unmeasured(plan).in_run)
        message("try     measuring what the kernels cost in place, for one figure and a proof: %s",
                command);
    free(command);
}

/* The least of these that is faster: the limit that every step fits, half way to the peak, and the
 * peak. */
static void offer_more_memory(const struct plan *plan, uint64_t peak, const struct request *request)
{
    uint64_t fitting = plan->in_place.count ? fitting_limit(&plan->profile, request->options) : 0;
    uint64_t half = plan->limit + (peak - plan->limit + 1) / 2;
    uint64_t limits[] = {min_u64(fitting, half), max_u64(fitting, half), peak};
    uint64_t tried = plan->limit;
    for (size_t i = 0; i < ARRAY_COUNT(limits); i++) {
        if (limits[i] > tried && offer_limit(&plan->profile, limits[i], plan, request))
            return;
        tried = max_u64(tried, limits[i]);
    }
}

void advise_on_iteration(const struct profile *profile, uint64_t limit,
                         const struct request *request)
{
    struct planner_options options = request->options;
    struct effort effort = request->effort;
    struct plan plan = {.profile = *profile};
    options.per_iteration = true;
    effort.scale *= QUICK_EFFORT;
    if (may_preview(profile, request) &&
        sweep_least_memory(&plan, &options, request->slowdown, &effort) && plan.loop.steps &&
        NOTABLE_GAIN * (double)plan.limit < (double)limit) {
        double locking = stalls_of_locking(&plan);
        char reason[80] = "";
        if (locking > 0)
            snprintf(reason, sizeof reason, ", %s of it to page-lock host memory",
                     duration_text(locking).text);
        char *command =
            plan_command(request, xformat("--slowdown %g --per-iteration", request->slowdown));
        message("try     --per-iteration would need about %s, which suits a long job; the profiled "
                "run would take %s%s%s",
                size_text_up(plan.limit).text,
                summary_ratio(plan.predicted.ns, plan.predicted.baseline_ns).text, reason, command);
        free(command);
    }
    plan_clear(&plan);
}

/* Returns the step that is most to blame, or NO_STEP. */
static uint32_t report_causes(const struct plan *plan, bool slow, const struct request *request)
{
    /* That takes many simulations, and a time limit leaves no room for them. */
    if (slow && request->effort.deadline <= 0 && !plan_needs_ranges(plan))
        stalls_report_link(plan);
    uint32_t in_place = stalls_report_in_place(plan);
    uint32_t waiting = slow && !plan_needs_ranges(plan) ? stalls_report_waits(plan) : NO_STEP;
    double locking = slow ? stalls_of_locking(plan) : 0;
    if (locking > (NOTABLE_SLOWDOWN - 1) * plan->predicted.ns)
        message("cause   page-locking host memory, which takes %s once in a run",
                duration_text(locking).text);
    report_unvouched(plan, request);
    return in_place != NO_STEP ? in_place : waiting;
}

void advise_on_plan(const struct plan *plan, const struct request *request)
{
    const struct profile *profile = &plan->profile;
    uint64_t peak = facts_of(profile, NULL).peak;
    bool slow = is_slow(plan) && plan->limit < peak;
    if (*request->hint.text && plan->limit < peak && plan->in_place.count)
        message("note    the limit is %s%s", size_text(plan->limit).text, request->hint.text);
    if (profile->failed)
        message("warning: the profile is of a run that failed");
    warn_of_store(plan);
    uint32_t step = report_causes(plan, slow, request);

    if (plan->moves.count && facts_lack_kernel_list(profile))
        message("try     profiling again: the profile has no 'kernels', so a run of this plan "
                "vouches for nothing and copies will not overlap kernels as predicted");
    if (step != NO_STEP)
        causes_advise(profile, step, plan->limit);
    offer_ranges(plan, request);
    offer_speculation(plan, request);
    if (request->mode == MODE_LIMIT && slow)
        offer_more_memory(plan, peak, request);
    if (request->mode == MODE_SLOWDOWN && plan->loop.steps && !request->options.per_iteration)
        advise_on_iteration(profile, plan->limit, request);
}

/* A quick plan may meet a host limit that the one asked for misses, so both are made. */
static bool meets_host_limit(const struct profile *profile, struct request request)
{
    if (preview(profile, request.options.limit, &request) <= 0)
        return false;
    request.effort.scale /= QUICK_EFFORT;
    return preview(profile, request.options.limit, &request) > 0;
}

/* The core's figure is for whole buffers on the device. Extents may need more, in larger chunks and
 * behind those that are untouched, so for them it is raised until a plan is found. */
static uint64_t host_needed(const struct profile *profile, struct request request)
{
    struct facts facts = facts_of(profile, NULL);
    uint64_t *needed = &request.options.host_limit, limit = request.options.limit;
    *needed = planner_host_needed(profile, &request.options);
    while (limit < facts.minimum && *needed < MAX_TOTAL_SIZE && may_preview(profile, &request) &&
           !meets_host_limit(profile, request))
        *needed = round_up(*needed + *needed / HOST_STEPS + 1, profile->device.granularity);
    return *needed;
}

static void refuse_host_limit(const struct profile *profile, const struct request *request)
{
    const struct planner_options *options = &request->options;
    struct facts facts = facts_of(profile, NULL);
    uint64_t needed = host_needed(profile, *request);
    message("a host limit of %s is too little: %s of the peak does not fit the device%s",
            size_text(options->host_limit).text,
            size_text(facts.peak - min_u64(facts.peak, options->limit)).text,
            facts_need_net(profile)
                ? ", and a kernel that is not vouched for needs even unused buffers mapped"
                : "");
    message("with no clean copies kept, the host needs %s (%" PRIu64
            " bytes): add --host-limit %s, or raise --limit",
            size_text_up(needed).text, needed, size_word(needed).text);
}

static void say_fixed(const struct profile *profile, const char *opening, const char *hint)
{
    char *kept = profile->kept ? xformat(", of which %s is buffers that were kept resident",
                                         size_text(profile->kept).text)
                               : NULL;
    message("%s %s never moves%s%s", opening, size_text(profile->fixed).text, kept ? kept : "",
            hint);
    free(kept);
}

void advise_on_refusal(const struct profile *profile, enum planner_result result,
                       const struct request *request)
{
    const struct planner_options *options = &request->options;
    if (result == PLANNER_BELOW_HOST && request->effort.too_fine) {
        message("the plan has too many chunks to schedule within the time limit: give a larger "
                "--chunk%s, or a longer --time-limit",
                options->chunk ? " or none" : "");
        return;
    }
    if (result == PLANNER_BELOW_HOST) {
        refuse_host_limit(profile, request);
        return;
    }
    struct minimum least = extent_minimum(profile, options);
    bool in_place = profile->device.in_place && !options->no_in_place;
    char *opening = xformat("%s is too little:", size_text(options->limit).text);
    if (least.step == NO_STEP || (in_place && options->limit < profile->fixed)) {
        say_fixed(profile, opening, request->hint.text);
    } else {
        char *step = cause_step(profile, least.step);
        message("%s %s uses %s at once%s%s", opening, step,
                size_text(least.limit - profile->fixed).text, in_place ? ", even in place" : "",
                request->hint.text);
        causes_list(profile, least.step, 2);
        if (profile->fixed)
            say_fixed(profile, "another", "");
        free(step);
    }
    free(opening);
    message("the smallest limit that fits is %s (%" PRIu64 " bytes)",
            size_text_up(least.limit).text, least.limit);
    if (*request->hint.text)
        return;
    if (least.step != NO_STEP && !in_place) {
        char *command = ranges_command(profile);
        causes_advise(profile, least.step, options->limit);
        if (causes_touches_part(profile, least.step, options->limit))
            message("try     --ranges may lower that limit, since the step seems to touch only "
                    "part of its buffers: %s",
                    command);
        free(command);
    }
    if (least.step != NO_STEP && !in_place && options->limit > profile->fixed)
        message("%s", profile->device.in_place
                          ? "without --no-in-place, the step would run with the rest of its "
                            "buffers on the host"
                          : "no step can run with buffers on the host: the profile does not say "
                            "that the device can work in place");
    offer_limit(profile, fitting_limit(profile, *options), NULL, request);
}
