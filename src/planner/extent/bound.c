#include "planner/extent/bound.h"

#include <math.h>

#include "base/size.h"
#include "format/bounds.h"
#include "planner/core/problem.h"
#include "planner/extent/placement.h"
#include "planner/extent/translate.h"
#include "planner/loop/steady_state.h"
#include "timeline/facts.h"

#define LEAST_USE_BUDGET 300000
#define USE_BUDGET_FACTOR 4
/* What a step that may exceed the limit still needs on the device. */
#define LEAST_CHUNKS 2

size_t extent_use_budget(const struct profile *profile)
{
    return min_u64(max_u64(LEAST_USE_BUDGET, USE_BUDGET_FACTOR * profile->use_count),
                   EXTENTS_MAX_USES);
}

bool profile_has_footprints(const struct profile *profile)
{
    for (size_t use = 0; use < profile->use_count; use++)
        if (use_measured(profile, profile->uses[use]))
            return true;
    return false;
}

double footprints_spare(const struct profile *profile)
{
    double spared = 0;
    for (const struct use *use = profile->uses; use < profile->uses + profile->use_count; use++) {
        double rest = use->footprint ? (double)profile_size(profile, use->buffer) : 0;
        for (size_t i = 0; use->footprint && i < use->footprint->range_count; i++) {
            const struct byte_range *range = &use->footprint->ranges[i];
            if (range->writes == use->writes)
                rest -= (double)round_up(range->bytes * range->count, profile->device.granularity);
        }
        spared += fmax(rest, 0);
    }
    return spared;
}

struct minimum extent_minimum(const struct profile *profile, const struct planner_options *options)
{
    struct plan view = {.chunk = options->chunk ? options->chunk : problem_least_chunk(profile),
                        .footprints = profile_has_footprints(profile),
                        .profile = *profile};
    struct extents extents;
    struct timeline_fault fault;
    while (view.footprints &&
           !derive_extents(&extents, &view, extent_use_budget(profile), &fault)) {
        if (options->chunk || view.chunk > MAX_TOTAL_SIZE / 2)
            view.footprints = false;
        else
            view.chunk *= 2;
    }

    struct minimum minimum = {profile->fixed, NO_STEP, view.chunk};
    for (uint32_t step = 0; step < profile->step_count; step++) {
        uint64_t bytes =
            view.footprints ? extents.loads[step].bytes : facts_step_bytes(profile, step);
        if (step_may_exceed(profile, step, !options->no_in_place) &&
            view.chunk <= bytes / LEAST_CHUNKS)
            bytes = LEAST_CHUNKS * view.chunk;
        if (profile->fixed + bytes > minimum.limit)
            minimum = (struct minimum){profile->fixed + bytes, step, view.chunk};
    }
    if (view.footprints)
        extents_free(&extents);
    return minimum;
}

/* A problem that is no harder than a plan's: any use may stay that the planner could leave in
 * place, and pauses are free. What is first used by being read is clean, as it may be in a plan
 * that had it in a larger chunk before. */
struct relaxed {
    struct plan view;
    struct extents extents;
    bool has_choice; /* some kernel may work in place */
};

/* A copy in pieces can end with its buffer in the room that moves made meanwhile. The model has
 * that only if the buffer may stay at no cost, and be fetched during the step. */
static void relax_cut_copy(struct profile *profile, struct step *step)
{
    struct use *use = &profile->uses[step->first_use];
    for (uint32_t left = step->use_count; left-- && use->may_stay; use++) {
        use->traffic.bytes[TO_DEVICE] = use->traffic.bytes[TO_HOST] = 0;
        step->kind = STEP_COPY;
    }
}

/* False, with nothing to free, if CHUNK is too fine. */
static bool relax(struct relaxed *relaxed, const struct plan *plan, uint64_t chunk,
                  const struct planner_options *options)
{
    const struct profile *profile = &plan->profile;
    struct timeline_fault fault;
    relaxed->view = (struct plan){.limit = plan->limit,
                                  .chunk = plan->footprints ? chunk : MAX_TOTAL_SIZE,
                                  .order = plan->order,
                                  .footprints = plan->footprints,
                                  .speculate = plan->speculate,
                                  .profile = *profile};
    if (chunk < problem_least_chunk(profile) ||
        !translate_profile(&relaxed->extents, &relaxed->view, extent_use_budget(profile), &fault))
        return false;
    relaxed->has_choice = placement_allow(&relaxed->extents, !options->no_in_place);
    struct profile *derived = &relaxed->extents.derived.profile;
    for (size_t extent = 0; extent < derived->buffer_count; extent++)
        derived->buffers[extent].starts_clean = true;
    for (size_t step = 0; step < derived->step_count; step++)
        if (derived->steps[step].kind == STEP_TO_DEVICE ||
            derived->steps[step].kind == STEP_TO_HOST)
            relax_cut_copy(derived, &derived->steps[step]);
    return true;
}

bool extent_has_choice(const struct plan *plan, const struct planner_options *options)
{
    struct relaxed relaxed;
    if (!plan->profile.device.in_place || !relax(&relaxed, plan, plan->chunk, options))
        return false;
    extents_free(&relaxed.extents);
    return relaxed.has_choice;
}

double extent_bound(const struct plan *plan, const struct planner_options *options,
                    struct effort *effort)
{
    /* Traffic is spread over whole chunks, so what a byte costs in place depends on them. */
    bool own_chunk = plan->in_place.count || !plan->footprints || extent_has_choice(plan, options);
    struct relaxed relaxed;
    if (!relax(&relaxed, plan, own_chunk ? plan->chunk : plan->profile.device.granularity, options))
        return plan->predicted.baseline_ns;
    double bound = planner_bound(
        &relaxed.extents.derived.profile, plan->order, plan->limit,
        own_chunk || plan->solver == SOLVER_GLPK ? options->solver : SOLVER_FIRST_ORDER, effort);
    extents_free(&relaxed.extents);
    return bound;
}

double extent_loop_bound(const struct plan *plan, const struct planner_options *options,
                         struct effort *effort)
{
    struct relaxed relaxed;
    if (!relax(&relaxed, plan, plan->chunk, options))
        return 0;
    struct plan *derived = &relaxed.extents.derived;
    const struct profile *profile = &derived->profile;
    for (uint32_t step = 0; step < profile->step_count; step++) {
        bool in_place = plan_in_place_at(plan, step).count;
        for (uint32_t i = 0; i < profile->steps[step].use_count; i++)
            profile->uses[profile->steps[step].first_use + i].may_stay &= in_place;
    }
    derived->loop = (struct plan_loop){.first = plan->loop.first, .steps = plan->loop.steps};
    double bound = steady_bound(derived, options->solver, effort);
    extents_free(&relaxed.extents);
    return bound;
}
