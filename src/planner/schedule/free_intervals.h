/* What the steps scheduled so far have left unused: device memory, and time on the engine that
 * fetches. A fetch that fits in here delays none of them. */
#ifndef FRUGAL_PLANNER_SCHEDULE_FREE_INTERVALS_H
#define FRUGAL_PLANNER_SCHEDULE_FREE_INTERVALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENGINE_HOLES 64

struct free_bytes {
    double since;
    uint64_t bytes;
};

struct engine_hole {
    double from, to;
};

/* All zeros is no memory and an engine that has done nothing. */
struct free_intervals {
    /* Bytes by the time since which they have been free without a break, oldest first. */
    struct free_bytes *items; /* malloc'd */
    size_t first, end, capacity;
    uint64_t total;

    struct engine_hole holes[ENGINE_HOLES]; /* when the engine was idle, oldest first */
    size_t hole_count;
    double engine; /* it has been idle since */
};

/* TIME is no earlier than in any call before. */
void free_intervals_give(struct free_intervals *unused, double time, uint64_t bytes);

/* The earliest time since which BYTES have been free. UNUSED holds at least as many. */
double free_intervals_since(const struct free_intervals *unused, uint64_t bytes);

/* Holds BYTES from TIME on, which is no earlier than free_intervals_since. */
void free_intervals_take(struct free_intervals *unused, double time, uint64_t bytes);

/* Reserves the engine for NS at the earliest time from FROM, and returns that time. */
double free_intervals_reserve_engine(struct free_intervals *unused, double from, double ns);

#endif
