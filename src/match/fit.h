/* How well a launch fits a place in the plan, and the search for the place that it fits best. */
#ifndef FRUGAL_MATCH_FIT_H
#define FRUGAL_MATCH_FIT_H

#include "match/buffer_map.h"
#include "match/plan_index.h"

enum { HISTORY_STEPS = 8 };

/* Where the program is in the plan, as far as is known. */
struct cursor {
    const struct plan_index *index;
    struct buffer_map *map;
    struct position next;            /* expected; kept while lost, since the program may return */
    uint64_t steps;                  /* launches before the present one */
    uint64_t history[HISTORY_STEPS]; /* by launch, as a ring: name_key of the latest */
};

enum likeness { UNLIKE, SAME_NAME, SAME_SIGNATURE };

struct fit {
    struct position position;
    enum likeness likeness;
    struct agreement agreement;
    /* The place from which more or fewer turns of the plan's loop lead here, or NONE. */
    uint32_t turned_at;
};

#define NO_FIT ((struct fit){.position = NOWHERE_IN_PLAN, .turned_at = NONE})

enum likeness fit_likeness(const struct cursor *cursor, uint32_t place,
                           const struct launch_view *launch);

struct fit fit_at(const struct cursor *cursor, struct position position,
                  const struct launch_view *launch, uint32_t turned_at);

bool fit_is_better(const struct fit *a, const struct fit *b);

/* How many of the latest launches had the names of the steps just before PLACE. */
uint32_t fit_context(const struct cursor *cursor, uint32_t place);

/* The best fit among a bounded number of places: those nearest to where the program was, to the
 * start of the steady state and to the end of the loop, that have the launch's kernel. */
struct fit fit_search(const struct cursor *cursor, const struct launch_view *launch);

#endif
