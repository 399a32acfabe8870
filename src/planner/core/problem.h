/* A profile as the planner sees it, for one order and one limit: the steps by their place in that
 * order, and the idle intervals during which a buffer may be evicted. */
#ifndef FRUGAL_PLANNER_CORE_PROBLEM_H
#define FRUGAL_PLANNER_CORE_PROBLEM_H

#include "format/plan.h"

#define NO_INTERVAL UINT32_MAX

/* The places between two uses of a buffer, or from its last use to its free or the end. */
struct interval {
    uint64_t size;
    uint32_t buffer;
    uint32_t use;         /* the one before it, in the profile's `uses` */
    uint32_t open, close; /* the first place in it, and the first after it */
    uint32_t previous;    /* the buffer's last interval if no write came between, or NO_INTERVAL */
    bool fetches;         /* it ends in a use */
    bool never_dirty;     /* its bytes are clean whatever was evicted before */
};

/* The use before an interval, if its bytes may stay on the host while the step runs. They are then
 * not fetched for it, and need no copy after it. */
struct stay {
    bool allowed;
    uint32_t place;
    uint32_t before;  /* the interval that ends in the use; NO_INTERVAL at a buffer's first */
    uint32_t like;    /* GLPK leaves as many bytes as in this one: itself, or an earlier one */
    float byte_ns[2]; /* by enum direction: the link's time for each byte that stays */
};

/* A step, at its place. */
struct stage {
    double ns, idle_ns;
    int64_t slack;        /* free bytes if nothing moved; negative where something must */
    uint64_t evictable;   /* the sizes of the intervals that are open */
    uint64_t fresh;       /* bytes used for the first time */
    bool takes_engine[2]; /* by enum direction: no move runs that way during it */
    bool stops_link;      /* the link has ended all moves before it, and has none during it */
    bool may_stay;        /* some of its uses may */
    float dearest_ns;     /* the most that a byte of those takes the link */
};

struct problem {
    const struct profile *profile;
    const uint32_t *order;
    uint64_t limit;
    uint64_t capacity; /* the limit less `fixed`, in whole granules */
    double baseline_ns;
    struct stage *stages;       /* by place, and an empty one after them */
    struct interval *intervals; /* by `open`; those in which evicting cannot help are left out */
    struct stay *stays;         /* by interval; NULL if no use may stay */
    uint32_t stage_count, interval_count;
    /* The steps repeat for ever, and the stage after them is the first again. An interval may close
     * in a later iteration, and its `previous` may be listed after it. */
    bool periodic;
};

/* One iteration of a loop as a periodic problem, and how it maps to the unrolled loop's problem. */
struct periodic_model {
    struct problem problem;
    uint32_t *images; /* by unrolled interval: the periodic one that it repeats, or NO_INTERVAL */
    uint32_t *originals; /* by periodic interval: its unrolled one in the middle iteration */
};

/* PROFILE and ORDER (NULL for as recorded) must outlive PROBLEM. Within LIMIT, every step fits
 * once all that may stay does. */
void problem_init(struct problem *problem, const struct profile *profile, const uint32_t *order,
                  uint64_t limit);
void problem_free(struct problem *problem);

/* That of interval INDEX, or NULL if its use needs all of the buffer on the device. */
static inline const struct stay *problem_stay(const struct problem *problem, uint32_t index)
{
    return problem->stays && problem->stays[index].allowed ? &problem->stays[index] : NULL;
}

/* The time of STAGE that neither direction of the link has for moves, apart from work in place. */
static inline double stage_stopped_ns(const struct stage *stage)
{
    return stage->stops_link && !stage->may_stay ? stage->ns : 0;
}

/* What the work on a problem grows with. */
static inline double problem_size(const struct problem *problem)
{
    return (double)problem->stage_count + problem->interval_count;
}

/* How many iterations later PLACE is, and where in its iteration. */
static inline uint32_t problem_wraps(const struct problem *problem, uint32_t place)
{
    return problem->periodic ? place / problem->stage_count : 0;
}

static inline uint32_t problem_wrap(const struct problem *problem, uint32_t place)
{
    return problem->periodic ? place % problem->stage_count : place;
}

/* The smallest chunk that keeps the number of chunks in bounds. */
uint64_t problem_least_chunk(const struct profile *profile);

#endif
