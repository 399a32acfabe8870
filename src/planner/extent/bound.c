#include "planner/extent/bound.h"

#include "base/size.h"
#include "format/bounds.h"
#include "planner/core/problem.h"
#include "planner/extent/placement.h"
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
        if (profile->uses[use].footprint)
            return true;
    return false;
}

struct minimum extent_minimum(const struct profile *profile, const struct planner_options *options)
{
    struct plan view = {.chunk = options->chunk ? options->chunk : problem_least_chunk(profile),
                        .footprints = profile_has_footprints(profile),
                        .profile = *profile};
    struct extents extents;
    struct timeline_fault fault;
    while (view.footprints && !extents_init(&extents, &view, extent_use_budget(profile), &fault)) {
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

double extent_least_ns(const struct extents *extents, uint32_t step)
{
    const struct profile *profile = &extents->plan->profile;
    double capacity = (double)placement_capacity(profile, extents->plan->limit);
    const double *traffic = extents->loads[step].traffic;
    return step_in_place_ns(profile, &profile->steps[step],
                            (double[]){traffic[TO_DEVICE] - capacity, traffic[TO_HOST] - capacity});
}

/* Relaxes the plan: chunks are single granules, and a step in place needs nothing on the device but
 * takes as long as the link does for the bytes that cannot be there. */
double extent_bound(const struct plan *plan, struct effort *effort)
{
    const struct profile *profile = &plan->profile;
    struct plan view = {.limit = plan->limit,
                        .chunk = plan->footprints ? profile->device.granularity : MAX_TOTAL_SIZE,
                        .footprints = plan->footprints,
                        .profile = *profile};
    struct extents extents;
    struct timeline_fault fault;
    if (view.chunk < problem_least_chunk(profile) ||
        !extents_init(&extents, &view, extent_use_budget(profile), &fault))
        return plan->predicted.baseline_ns;
    for (size_t i = 0; i < plan->in_place.count; i++) {
        uint32_t number = plan->in_place.items[i].before;
        extents.derived.profile.steps[number].ns = extent_least_ns(&extents, number);
        extents.derived.profile.steps[number].use_count = 0;
    }
    double bound = planner_bound(&extents.derived.profile, plan->order, plan->limit, effort);
    extents_free(&extents);
    return bound;
}
