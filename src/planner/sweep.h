/* Questions that take many plans to answer. */
#ifndef FRUGAL_PLANNER_SWEEP_H
#define FRUGAL_PLANNER_SWEEP_H

#include "planner/planner.h"

/* Plans for the least limit at which the run takes at most PERCENT longer than its baseline, found
 * to within a granule or a thousandth. OPTIONS->limit is ignored. Returns false if even the whole
 * peak costs more, as mapping can; PLAN is then the plan for the peak. */
bool sweep_least_memory(struct plan *plan, const struct planner_options *options, double percent,
                        struct effort *effort);

struct sweep_point {
    uint64_t limit;
    bool planned; /* false where the host limit is too low */
    struct predicted predicted;
};

/* The floor, the peak and every twentieth of the peak between them. */
#define SWEEP_POINTS 21

/* Fills POINTS from the least memory to the most, and returns how many. OPTIONS->limit is
 * ignored, and PLAN is used as scratch but for its profile. */
size_t sweep_limits(struct plan *plan, const struct planner_options *options, struct effort *effort,
                    struct sweep_point points[SWEEP_POINTS]);

#endif
