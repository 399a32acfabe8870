/* Choosing how to cut a profile: the chunk, whether to use its footprints, and the placement. */
#include "planner/extent/extent.h"

#include <math.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "format/bounds.h"
#include "planner/extent/placement.h"
#include "planner/extent/translate.h"
#include "timeline/facts.h"
#include "timeline/timeline.h"

/* By how much a cut must win: over whole buffers, which need no pauses; over keeping every kernel
 * on the device, which is as fast on input with other traffic; and over a larger chunk. */
#define WHOLE_MARGIN 1.01
#define IN_PLACE_MARGIN 1.02
#define CHUNK_MARGIN 1.002
/* Start-up counts for no more than this, since the run may be much longer than the profiled one. */
#define MOST_START_UP 0.02
/* The search starts at the largest chunk of which the device holds FEWEST_CHUNKS, but no larger
 * than USUAL_GRANULES unless it would hold more than MANY_CHUNKS. */
enum { FEWEST_CHUNKS = 4, USUAL_GRANULES = 128, MANY_CHUNKS = 256 };
/* It halves the chunk until that has failed to help so often, or the plan moves so many. */
enum { STRIKES = 2, MOST_MOVED_CHUNKS = 200000 };
enum { HOST_ATTEMPTS = 4 };
/* The share of the effort for choosing what stays in place, which may be done for each chunk,
 * and the least effort at which the first-order solver's answer is of use. */
#define PLACEMENT_EFFORT 0.25
#define LEAST_PLACEMENT_EFFORT 0.01

struct cut {
    uint64_t chunk; /* 0 for whole buffers, with the chunk left to the core */
    bool footprints;
};

struct search {
    const struct profile *profile;
    struct planner_options options;
    struct effort *effort;
    struct placement placement;
    bool planned; /* some cut fitted the limit, if not the host limit */
    struct cut best;
    struct plan quick; /* the best one's; its time is INFINITY until there is one */
    double best_ns;    /* its cautious_ns */
};

/* Sets PLAN->in_place. False if a step that does not fit has to, or the cut is too fine. */
static bool place(struct search *search, struct plan *plan)
{
    struct extents extents;
    struct timeline_fault fault;
    if (!derive_extents(&extents, plan, extent_use_budget(search->profile), &fault))
        return false;
    uint64_t capacity = placement_capacity(search->profile, plan->limit);
    bool kernels = !search->options.no_in_place, possible = true;
    for (size_t step = 0; step < search->profile->step_count; step++)
        if (extents.loads[step].bytes > capacity)
            possible = possible && step_may_exceed(search->profile, step, kernels);
    double scale = search->effort->scale;
    search->effort->scale = fmax(scale * PLACEMENT_EFFORT, LEAST_PLACEMENT_EFFORT);
    if (possible)
        plan->in_place = placement_choose(&search->placement, &extents, kernels,
                                          search->options.solver, search->effort);
    search->effort->scale = scale;
    extents_free(&extents);
    return possible;
}

/* Has the core plan the extents, and takes its plan into PLAN, which they are of. */
static bool plan_extents(struct plan *plan, struct extents *extents,
                         const struct planner_options *options, struct effort *effort)
{
    struct plan *derived = &extents->derived;
    if (planner_plan(derived, options, effort) != PLANNER_PLANNED)
        return false;
    free(plan->moves.items);
    free(plan->order);
    plan->moves = translate_moves_up(extents);
    plan->order = derived->order;
    derived->order = NULL;
    plan->chunk = derived->chunk;
    plan->solver = derived->solver;
    plan->predicted = derived->predicted;
    struct timeline_fault fault;
    if (!timeline_simulate(plan, NULL, &plan->predicted, &fault)) {
        message("warning: dropped a plan that the timeline refused: %s", fault.text);
        return false;
    }
    return true;
}

/* The core does not count what starts on the host, so it may need a lower host limit than the plan.
 */
static bool plan_within_host(struct plan *plan, struct extents *extents,
                             struct planner_options options, struct effort *effort)
{
    uint64_t host_limit = options.host_limit;
    for (int attempt = 0; attempt < HOST_ATTEMPTS && plan_extents(plan, extents, &options, effort);
         attempt++) {
        if (plan->predicted.host <= host_limit)
            return true;
        uint64_t used = extents->derived.predicted.host;
        options.host_limit = used - min_u64(used, plan->predicted.host - host_limit);
    }
    return false;
}

/* Gives PLAN, which has only its profile, CUT and what it leaves in place. */
static bool apply_cut(struct search *search, struct cut cut, struct plan *plan)
{
    plan->speculate = search->options.speculate;
    plan->limit = search->options.limit;
    plan->chunk = cut.chunk ? cut.chunk : MAX_TOTAL_SIZE;
    plan->footprints = cut.footprints;
    return !cut.chunk || place(search, plan);
}

/* Plans the moves of PLAN, which has CUT, and keeps what it is given even on failure. */
static bool plan_cut(struct search *search, struct cut cut, struct planner_options options,
                     struct plan *plan)
{
    options.chunk = cut.chunk ? cut.chunk : options.chunk;
    if (!cut.chunk && !search->profile->store.present) {
        search->planned = true;
        return planner_plan(plan, &options, search->effort) == PLANNER_PLANNED;
    }
    struct extents extents;
    struct timeline_fault fault;
    if (!translate_profile(&extents, plan, EXTENTS_MAX_USES, &fault))
        return false;
    search->planned = true;
    bool planned = plan_within_host(plan, &extents, options, search->effort);
    extents_free(&extents);
    return planned;
}

/* PLAN's time if what it has in place with no measured traffic crosses the link once more. So a cut
 * that leaves less there wins, even where the guess has it hidden by the kernel's own time. */
static double cautious_ns(const struct plan *plan)
{
    double bytes = 0;
    for (size_t i = 0; i < plan->in_place.count; i++) {
        const struct move *entry = &plan->in_place.items[i];
        if (plan_entry_is_unmeasured(plan, entry))
            bytes += (double)plan_chunk_bytes(plan, entry->buffer, entry->first, entry->count);
    }
    return plan->predicted.ns + 1e9 * bytes / plan->profile.link[TO_DEVICE].bytes_per_second;
}

/* Plans CUT quickly, and makes it the best if it beats that by the factor MARGIN. Returns its time.
 */
static double try_cut(struct search *search, struct cut cut, double margin)
{
    struct plan plan = {.profile = *search->profile};
    struct planner_options options = search->options;
    options.keep_order = true;
    /* Extents make large models, on which the simplex method may take long even to give up. */
    options.solver = options.solver == SOLVER_AUTO ? SOLVER_FIRST_ORDER : options.solver;
    bool placed = apply_cut(search, cut, &plan);
    double scale = search->effort->scale;
    search->effort->scale *= QUICK_EFFORT;
    double ns = placed && plan_cut(search, cut, options, &plan) ? cautious_ns(&plan) : INFINITY;
    search->effort->scale = scale;
    if (ns * margin < search->best_ns) {
        search->best_ns = ns;
        search->best = cut;
        plan_clear(&search->quick);
        search->quick = plan;
    } else {
        plan_clear(&plan);
    }
    return ns;
}

static bool may_halve(const struct search *search, uint64_t chunk, int strikes)
{
    const struct predicted *best = &search->quick.predicted;
    if (isinf(best->ns) || search->effort->too_fine)
        return !search->effort->too_fine;
    return strikes < STRIKES && search->best_ns > best->baseline_ns * CHUNK_MARGIN &&
           (best->moved[TO_DEVICE] + best->moved[TO_HOST]) / chunk <= MOST_MOVED_CHUNKS &&
           effort_allows(search->effort, "cutting the buffers", 0);
}

/* A finer chunk must also gain the time to create the store's additional handles at start-up. */
static double margin_for(const struct search *search, struct cut cut)
{
    const struct predicted *best = &search->quick.predicted;
    if (isinf(best->ns) || cut.chunk >= search->best.chunk)
        return CHUNK_MARGIN;
    uint64_t handles = best->host / cut.chunk - best->host / search->best.chunk;
    double ns = (double)handles * (search->profile->map_ns + search->profile->unmap_ns);
    return CHUNK_MARGIN + fmin(ns / best->ns, MOST_START_UP);
}

/* Tries CUT, and then with its chunk halved, down to FINEST. */
static void try_halving(struct search *search, struct cut cut, uint64_t finest)
{
    for (int strikes = 0; cut.chunk && cut.chunk >= finest && may_halve(search, cut.chunk, strikes);
         cut.chunk /= 2) {
        double best = search->best_ns, margin = margin_for(search, cut);
        double ns = try_cut(search, cut, margin);
        strikes = ns * margin < best || isinf(ns) ? 0 : strikes + 1;
        if (cut.chunk == finest)
            break;
    }
}

static void try_chunks(struct search *search, uint64_t finest, bool footprints)
{
    uint64_t capacity = placement_capacity(search->profile, search->options.limit), chunk = finest;
    while (!search->options.chunk && chunk <= capacity / FEWEST_CHUNKS / 2 &&
           (chunk / search->profile->device.granularity < USUAL_GRANULES ||
            capacity / chunk > MANY_CHUNKS))
        chunk *= 2;
    try_halving(search, (struct cut){chunk, footprints}, finest);
}

/* Whether the bytes that footprints leave out would take the link long enough to matter. */
static bool footprints_matter(const struct profile *profile, double baseline_ns)
{
    return footprints_spare(profile) * 1e9 / profile->link[TO_DEVICE].bytes_per_second >
           baseline_ns * (WHOLE_MARGIN - 1);
}

/* False if no cut can be planned. */
static bool choose_cut(struct search *search)
{
    const struct profile *profile = search->profile;
    const struct planner_options *options = &search->options;
    struct facts facts = facts_of(profile, NULL);
    bool whole_fits = options->no_in_place && facts.minimum <= options->limit;
    if (whole_fits &&
        (facts.peak <= options->limit || !footprints_matter(profile, facts.baseline_ns)))
        return true;

    struct minimum minimum = extent_minimum(profile, options);
    if (minimum.limit <= options->limit)
        try_chunks(search, minimum.chunk, profile_has_footprints(profile));
    if (whole_fits && !isinf(search->quick.predicted.ns))
        try_cut(search, (struct cut){0}, 1 / WHOLE_MARGIN);
    return whole_fits || !isinf(search->quick.predicted.ns);
}

/* Plans the best cut in full, into RESULT, which has only its profile. */
static bool finish(struct search *search, struct plan *result)
{
    if (isinf(search->quick.predicted.ns))
        return apply_cut(search, search->best, result) &&
               plan_cut(search, search->best, search->options, result);
    *result = search->quick;
    result->moves = (struct moves){0};
    result->in_place.items =
        xcalloc(result->in_place.capacity = result->in_place.count, sizeof(struct move));
    for (size_t i = 0; i < result->in_place.count; i++)
        result->in_place.items[i] = search->quick.in_place.items[i];
    /* The core does not see all the host memory of extents, so its best plan may miss a host limit
     * that its quick one met. */
    if (!plan_cut(search, search->best, search->options, result)) {
        plan_clear(result);
        *result = search->quick;
        search->quick = (struct plan){0};
    }
    return true;
}

/* Replaces BEST, whose time may be INFINITY, if OPTIONS give a plan that beats it by MARGIN.
 * Returns whether any cut fitted the limit, if not the host limit. */
static bool improve(struct plan *best, struct planner_options options, double margin,
                    struct effort *effort)
{
    struct search search = {.profile = &best->profile,
                            .options = options,
                            .effort = effort,
                            .quick.predicted.ns = INFINITY,
                            .best_ns = INFINITY};
    struct plan result = {.profile = best->profile};
    double to_beat = best->predicted.ns / margin;
    if (choose_cut(&search) && (isinf(to_beat) || search.quick.predicted.ns < best->predicted.ns) &&
        finish(&search, &result) && result.predicted.ns < to_beat) {
        plan_clear(best);
        *best = result;
    } else {
        plan_clear(&result);
    }
    plan_clear(&search.quick);
    placement_free(&search.placement);
    return search.planned;
}

enum planner_result extent_plan(struct plan *plan, const struct planner_options *options,
                                struct effort *effort)
{
    struct plan best = {.profile = plan->profile, .predicted.ns = INFINITY};
    struct planner_options fitting = *options;
    fitting.no_in_place = true;
    bool fits = improve(&best, fitting, 1, effort);
    bool has_choice = isinf(best.predicted.ns)
                          ? plan->profile.device.in_place && !options->no_in_place
                          : best.moves.count && extent_has_choice(&best, options);
    if (has_choice && best.predicted.ns > IN_PLACE_MARGIN * best.predicted.baseline_ns)
        fits |= improve(&best, *options, IN_PLACE_MARGIN, effort);
    bool planned = !isinf(best.predicted.ns);
    if (planned && plan_is_guessed(&best))
        best.predicted.bound_ns = best.predicted.baseline_ns;
    else if (planned && (has_choice || best.footprints || best.in_place.count))
        best.predicted.bound_ns = extent_bound(&best, options, effort);
    effort_hide_progress(effort);
    if (!planned)
        return fits ? PLANNER_BELOW_HOST : PLANNER_BELOW_MINIMUM;
    plan_clear(plan);
    *plan = best;
    return PLANNER_PLANNED;
}
