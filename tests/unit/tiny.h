/* Tiny random profiles, a second timeline that shares no code with the first, and an exhaustive
 * search on it. Memory is followed a granule at a time. */
#ifndef FRUGAL_TESTS_TINY_H
#define FRUGAL_TESTS_TINY_H

#include "format/plan.h"

#define TINY_GRANULES 5
#define TINY_STEPS 6

/* A profile with unequal link rates, and a limit from its minimum to just under its peak. */
void tiny_generate(uint64_t seed, struct plan *plan);

/* Gives each direction of PLAN's link a duplex penalty, which is often 1. It mostly shortens the
 * steps too, so that the link is busy. */
void tiny_add_penalties(uint64_t seed, struct plan *plan);

/* PLAN's time, or INFINITY if it is invalid. Its moves are sorted by place. */
double tiny_simulate(const struct plan *plan);

/* The least time of any plan for PLAN's profile and limit, if that is less than KNOWN_NS; or
 * else KNOWN_NS. With penalties, it tries only plans whose offloads come first before each step. */
double tiny_optimum(const struct plan *plan, double known_ns);

#endif
