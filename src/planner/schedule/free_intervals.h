/* What the steps scheduled so far have left unused: device memory, and time on the engine that
 * fetches. A fetch that fits in here delays none of them. */
#ifndef FRUGAL_PLANNER_SCHEDULE_FREE_INTERVALS_H
#define FRUGAL_PLANNER_SCHEDULE_FREE_INTERVALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SLACK_HOLES 64

struct slack_bytes {
    double since;
    uint64_t bytes;
};

struct slack_hole {
    double from, to;
};

/* All zeros is no memory and an engine that has done nothing. */
struct slack {
    /* Bytes by the time since which they have been free without a break, oldest first. */
    struct slack_bytes *items; /* malloc'd */
    size_t first, end, capacity;
    uint64_t total;

    struct slack_hole holes[SLACK_HOLES]; /* when the engine was idle, oldest first */
    size_t hole_count;
    double engine; /* it has been idle since */
};

/* TIME is no earlier than in any call before. */
void slack_give(struct slack *slack, double time, uint64_t bytes);

/* The earliest time since which BYTES have been free. SLACK holds at least as many. */
double slack_free_since(const struct slack *slack, uint64_t bytes);

/* Holds BYTES from TIME on, which is no earlier than slack_free_since. */
void slack_take(struct slack *slack, double time, uint64_t bytes);

/* Books the engine for NS at the earliest time from FROM, and returns that time. */
double slack_book(struct slack *slack, double from, double ns);

#endif
