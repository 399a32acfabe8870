/* The search for the best plan in one order. */
#ifndef FRUGAL_PLANNER_SEARCH_SEARCH_H
#define FRUGAL_PLANNER_SEARCH_SEARCH_H

#include "planner/search/incumbent.h"

/* Enters candidates in INCUMBENT, with chunks of CHUNK or, if that is 0, of many sizes. Only the
 * host limit, never the deadline, can leave it without a plan. Returns a time that no plan can
 * beat. */
double search_plans(struct incumbent *incumbent, uint64_t chunk, struct effort *effort);

/* A time that no plan for PROBLEM can beat, from the relaxation alone. */
double search_bound(const struct problem *problem, struct effort *effort);

#endif
