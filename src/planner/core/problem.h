/* A profile as the planner sees it, for one order and one limit: steps by their place in the
 * walk, and the intervals in which a buffer may leave the device. */
#ifndef FRUGAL_PLANNER_CORE_PROBLEM_H
#define FRUGAL_PLANNER_CORE_PROBLEM_H

#include "format/plan.h"

#define NO_INTERVAL UINT32_MAX

/* The places between two uses of a buffer, or from its last use to its free or the end. */
struct interval {
    uint64_t size;
    uint32_t buffer;
    uint32_t open, close; /* the first place in it, and the first after it */
    uint32_t
        previous; /* the buffer's interval before it if no write came between, or NO_INTERVAL */
    bool fetches; /* it ends in a use */
};

struct stage {
    double ns, idle_ns;
    int64_t spare;        /* free bytes if nothing moved; negative where something must */
    uint64_t fresh;       /* bytes used for the first time */
    bool takes_engine[2]; /* a copy of the program's own, by enum direction */
};

struct problem {
    const struct profile *profile;
    const uint32_t *order;
    uint64_t limit;
    uint64_t capacity; /* the limit less `fixed`, in whole granules */
    double baseline_ns;
    struct stage *stages;       /* by place, and an empty one after them */
    struct interval *intervals; /* by `open`; those in which leaving cannot help are left out */
    uint32_t stage_count, interval_count;
};

/* PROFILE and ORDER (NULL for as recorded) must outlive PROBLEM. LIMIT is at least the floor. */
void problem_init(struct problem *problem, const struct profile *profile, const uint32_t *order,
                  uint64_t limit);
void problem_free(struct problem *problem);

/* What the work on a problem grows with. */
static inline double problem_size(const struct problem *problem)
{
    return (double)problem->stage_count + problem->interval_count;
}

/* The smallest chunk that keeps the number of chunks in bounds. */
uint64_t problem_least_chunk(const struct profile *profile);

/* The link's time for each byte of SIZE when it moves in pieces of CHUNK, each with its latency
 * and mapping. With CHUNK 0, for each byte at the link's bare rate. */
double problem_byte_ns(const struct problem *problem, enum direction direction, uint64_t size,
                       uint64_t chunk);

#endif
