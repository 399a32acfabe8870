/* Plans the steady state of one given iteration: the loop as an objective for the search. */
#ifndef FRUGAL_PLANNER_LOOP_CYCLE_H
#define FRUGAL_PLANNER_LOOP_CYCLE_H

#include "planner/core/effort.h"
#include "planner/core/options.h"
#include "planner/loop/unroll.h"

/* The result has no steps if the host limit allows no steady state. Its moves are the caller's. */
struct plan_loop cycle_search(const struct iteration *iteration,
                              const struct planner_options *options, struct effort *effort);

/* Frees LOOP's moves, and zeroes it. */
void cycle_clear(struct plan_loop *loop);

#endif
