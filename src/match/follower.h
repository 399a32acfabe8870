/* The follower's insides, shared by follow.c, resync.c and recover.c. */
#ifndef FRUGAL_MATCH_FOLLOWER_H
#define FRUGAL_MATCH_FOLLOWER_H

#include "match/buffer_map.h"
#include "match/move_index.h"

/* A place in the walk, and whose moves are made there. */
struct position {
    uint32_t place; /* NONE for nowhere */
    bool steady;    /* the loop's, going round its one iteration; otherwise the profiled run's */
};

/* A step of the running program. */
struct launch {
    uint64_t signature;
    const char *name;
    struct naming naming;
};

struct ranked_advice {
    struct advice advice;
    uint64_t rank; /* lowest first */
    size_t serial;
};

struct follower {
    const struct plan *plan;
    struct outline outline;
    struct loop loop;
    struct buffer_map map;
    struct move_index schedules[2];      /* by position.steady */
    struct groups uses;                  /* by buffer: places */
    struct groups by_signature, by_name; /* by key modulo `buckets`: places */
    size_t buckets;
    uint32_t *becomes; /* by buffer: what it is once the loop has gone round, or NONE */
    uint32_t *carried; /* the buffers that become another, oldest first */
    uint32_t carried_count;

    struct position next;  /* expected; kept while lost, since the program may come back */
    struct position guess; /* where the likeliest match for the last stray step has led since */
    uint64_t guessed;      /* when that step was, in `steps` */
    uint32_t taken;        /* the place of the last step, or NONE if it strayed */
    uint64_t steps;
    uint64_t overrules, last_overrule; /* recent steps that fitted in all but their buffers */
    uint64_t search_paid;              /* when, in `steps`, the searches so far are paid off */
    uint64_t strays;                   /* steps since the last that had a place */

    struct span due; /* the moves of next's index that are still to be advised */
    struct ranked_advice *repairs;
    size_t repair_count, repair_capacity, repairs_given;
    bool repair_owed;
    uint64_t repair_debt; /* work done on repairs that steps have not yet paid off */
    uint8_t *fates;
};

enum likeness { UNLIKE, SAME_NAME, SAME_SIGNATURE };

/* A position for a launch, and how well it fits there. */
struct fit {
    struct position position;
    enum likeness likeness;
    struct agreement agreement;
    uint32_t
        turned_at; /* the place from which more or fewer turns of the loop lead here, or NONE */
};

enum likeness follower_likeness(const struct follower *follower, uint32_t place,
                                const struct launch *launch);

/* Where LAUNCH belongs; an UNLIKE fit if the follower cannot tell yet. GUESS is then the likeliest
 * position, which the next launch may confirm, or nowhere. */
struct fit follower_resync(struct follower *follower, const struct launch *launch,
                           struct position *guess);

/* Steps from POSITION to the next use of the profile's BUFFER, or UINT64_MAX. */
uint64_t follower_distance(const struct follower *follower, struct position position,
                           uint32_t buffer);

/* Queues the advice that brings residency to what the plan has as LAUNCH starts at POSITION. */
void follower_recover(struct follower *follower, struct position position,
                      const struct launch *launch);

/* Advice for COUNT chunks from FIRST of the profile's BUFFER, which must be bound. */
struct advice follower_advice(const struct follower *follower, uint32_t buffer, uint32_t first,
                              uint32_t count, enum direction direction);

#endif
