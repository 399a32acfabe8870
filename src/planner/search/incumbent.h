/* Prices candidate choices on the timeline and keeps the best plan. */
#ifndef FRUGAL_PLANNER_SEARCH_INCUMBENT_H
#define FRUGAL_PLANNER_SEARCH_INCUMBENT_H

#include "planner/schedule/list_scheduler.h"

struct candidate {
    uint64_t chunk;
    struct policy policy;
    struct choice *choices; /* malloc'd, by interval */
    double cost;            /* its time, and a little for each byte moved; INFINITY if no plan */
};

struct incumbent {
    const struct problem *problem;
    uint64_t host_limit;
    struct candidate best;
    struct moves moves; /* the best's */
    struct predicted predicted;
    double work;       /* steps, intervals and chunks handled so far: a clock that ignores load */
    struct plan trial; /* borrows the profile and the order */
};

/* PROBLEM must outlive INCUMBENT. HOST_LIMIT is UINT64_MAX for none. */
void incumbent_init(struct incumbent *incumbent, const struct problem *problem,
                    uint64_t host_limit);
void incumbent_free(struct incumbent *incumbent);

/* Schedules and prices CANDIDATE, under whose choices every step must fit. Sets its cost, and
 * lowers its choices to what did leave. */
void incumbent_try(struct incumbent *incumbent, struct candidate *candidate);

/* A candidate in which nothing leaves. */
struct candidate candidate_new(const struct problem *problem, uint64_t chunk);
void candidate_copy(const struct problem *problem, struct candidate *to,
                    const struct candidate *from);

#endif
