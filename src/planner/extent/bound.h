/* Limits and lower bounds for plans with footprints or work in place. Exits if memory runs out. */
#ifndef FRUGAL_PLANNER_EXTENT_BOUND_H
#define FRUGAL_PLANNER_EXTENT_BOUND_H

#include "planner/planner.h"
#include "timeline/extents.h"

/* The most uses of extents that are worth planning for PROFILE. */
size_t extent_use_budget(const struct profile *profile);

bool profile_has_footprints(const struct profile *profile);

/* The bytes that they leave out of their buffers, over all the steps. */
double footprints_spare(const struct profile *profile);

struct minimum {
    uint64_t limit; /* the least that can be planned */
    uint32_t step;  /* the first that needs all of it, or NO_STEP */
    uint64_t chunk; /* with this chunk, the finest that can be */
};

/* OPTIONS gives the chunk, if there is one, and `no_in_place`. */
struct minimum extent_minimum(const struct profile *profile, const struct planner_options *options);

/* Whether a kernel could work in place with PLAN's limit, chunk and footprints: it does not fit, or
 * its measured traffic is low. */
bool extent_has_choice(const struct plan *plan, const struct planner_options *options);

/* A time that no plan can beat with PLAN's limit and order, if only such kernels work in place.
 * With both footprints and work in place, it holds for PLAN's chunk. */
double extent_bound(const struct plan *plan, const struct planner_options *options,
                    struct effort *effort);

/* The same for an iteration of PLAN's loop, with PLAN's chunk and in place in no other steps than
 * PLAN's; or 0 if none is proven. */
double extent_loop_bound(const struct plan *plan, const struct planner_options *options,
                         struct effort *effort);

#endif
