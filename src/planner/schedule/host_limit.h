/* Keeping a plan within a limit on page-locked host memory. */
#ifndef FRUGAL_PLANNER_SCHEDULE_HOST_LIMIT_H
#define FRUGAL_PLANNER_SCHEDULE_HOST_LIMIT_H

#include "format/plan.h"

/* Rewrites PLAN's moves, which are valid and sorted by place, to hold at most LIMIT on
 * the host. It gives up the clean copies that are needed last, and where that is not enough holds
 * offloads back until fetches have made room. That succeeds if LIMIT is two chunks more than the
 * run's peak exceeds the device's limit. Returns false, with the moves unchanged, if it fails. */
bool host_limit_fit(struct plan *plan, uint64_t limit);

#endif
