/* What evicting costs in the model. Both solvers, the exported program and the scheduler's
 * estimates take their figures from here. docs/planner.md states the model. */
#ifndef FRUGAL_PLANNER_CORE_COSTS_H
#define FRUGAL_PLANNER_CORE_COSTS_H

#include "planner/core/problem.h"

/* A solver's answer for one interval, in bytes. */
struct share {
    double evicted;
    double clean; /* with a valid host copy afterwards */
    double stays; /* of those evicted: used in place by the step before */
};

/* With all zeros, copies run at the link's bare rate. */
struct cost_terms {
    uint64_t chunk;  /* each chunk of this size pays its latency and mapping */
    uint64_t margin; /* bytes to leave free, for the chunks in flight */
    /* Have GLPK forgo gains that are small beside the bytes moved for them. Whole chunks often lose
     * such gains again. */
    bool penalises_copies;
    /* Charge nothing that some plan could avoid, so that the optimum is a lower bound for every
     * chunk size. Then the margin is 0, and a buffer pays one latency: in full if it is at least as
     * large as `chunk`, and otherwise in proportion. */
    bool bounding;
};

struct costs {
    const struct problem *problem;
    double rate[2];       /* nanoseconds a byte, by enum direction */
    double duplex;        /* the share of a copy's time that it takes from the other direction */
    float (*slowness)[2]; /* by interval and direction: its bytes' time, as a multiple of that */
    double *slack;        /* by place: the stage's `slack`, less the margin */
};

/* PROBLEM must outlive COSTS. Call costs_set before use. */
void costs_init(struct costs *costs, const struct problem *problem);
void costs_free(struct costs *costs);
void costs_set(struct costs *costs, struct cost_terms terms);

/* The link's time for each byte of SIZE when it moves in chunks of CHUNK, each with its latency
 * and mapping. With CHUNK 0, at the link's bare rate. */
double costs_byte_ns(const struct profile *profile, enum direction direction, uint64_t size,
                     uint64_t chunk);

/* What the intervals that open or close at one place add there. */
struct load {
    double ns[2];   /* by enum direction: fetches due before the step, offloads that may begin */
    double evicted; /* the change in the bytes evicted */
    double in_place_ns[2]; /* the link's time for what stays during the step */
};

/* Adds to LOADS, by place, that interval INDEX evicts EVICTED bytes, of which COPIED are dirty. */
static inline void costs_add_load(const struct costs *costs, uint32_t index, double evicted,
                                  double copied, struct load *loads)
{
    const struct interval *interval = &costs->problem->intervals[index];
    struct load *open = &loads[interval->open];
    struct load *close = &loads[problem_wrap(costs->problem, interval->close)];
    open->evicted += evicted;
    open->ns[TO_HOST] += copied * costs->rate[TO_HOST] * costs->slowness[index][TO_HOST];
    close->evicted -= evicted;
    close->ns[TO_DEVICE] += evicted * costs->rate[TO_DEVICE] * costs->slowness[index][TO_DEVICE];
}

/* The copy in DIRECTION that a byte is spared by staying at the use before interval INDEX, as a
 * multiple of the rate. One that was clean already would not have been copied out. */
static inline double costs_spared(const struct costs *costs, uint32_t index,
                                  enum direction direction)
{
    const struct problem *problem = costs->problem;
    if (direction == TO_HOST)
        return problem->intervals[index].previous == NO_INTERVAL ? costs->slowness[index][TO_HOST]
                                                                 : 0;
    uint32_t before = problem->stays[index].before;
    return before == NO_INTERVAL ? 0 : costs->slowness[before][TO_DEVICE];
}

/* Adds to LOADS that BYTES, which the intervals on both sides evict, stay at that use. */
static inline void costs_add_stay(const struct costs *costs, uint32_t index, double bytes,
                                  struct load *loads)
{
    const struct stay *stay = &costs->problem->stays[index];
    struct load *step = &loads[stay->place];
    struct load *after = &loads[costs->problem->intervals[index].open];
    step->evicted += bytes;
    after->evicted -= bytes;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        step->in_place_ns[direction] += bytes * stay->byte_ns[direction];
        (direction == TO_DEVICE ? step : after)->ns[direction] -=
            bytes * costs->rate[direction] * costs_spared(costs, index, direction);
    }
}

#endif
