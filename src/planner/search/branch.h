/* Improves a incumbent's best plan by branch and bound: on the whole model if it is small, and
 * otherwise in windows, where the plan stalls most. */
#ifndef FRUGAL_PLANNER_SEARCH_BRANCH_H
#define FRUGAL_PLANNER_SEARCH_BRANCH_H

#include "planner/search/incumbent.h"

/* INCUMBENT has a plan. May raise *BOUND_NS. */
void branch(struct incumbent *incumbent, struct effort *effort, double *bound_ns);

#endif
