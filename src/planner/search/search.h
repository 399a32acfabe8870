/* The search for the best plan in one order. */
#ifndef FRUGAL_PLANNER_SEARCH_SEARCH_H
#define FRUGAL_PLANNER_SEARCH_SEARCH_H

#include "planner/search/incumbent.h"

/* Enters candidates in CONTEST, with chunks of CHUNK or, if that is 0, of many sizes. Only the
 * host limit, never the deadline, can leave it without a plan. Returns a time that no plan can
 * beat. */
double search_plans(struct contest *contest, uint64_t chunk, struct budget *budget);

#endif
