/* A buffer of the running program, as src/match sees it. */
#ifndef FRUGAL_MATCH_LIVE_BUFFER_H
#define FRUGAL_MATCH_LIVE_BUFFER_H

#include "format/profile.h"

/* A buffer in one simulated timeline. */
struct buffer_clock {
    double ready;   /* when its last use or copy ends */
    uint64_t clean; /* bytes that the host has a current copy of */
};

/* The caller embeds it in its own record, sets the first two fields, and keeps it in place from
 * its allocation to its release. */
struct live_buffer {
    uint64_t bytes;
    const char *site; /* or NULL; it must outlive the follower */

    /* After a step that it was passed to: how the profile has that step use it, or NULL. */
    const struct use *use;
    bool written; /* the same as use->writes */

    /* The follower's. */
    bool used;
    bool corrected; /* the last step that it was passed to changed its binding */
    uint32_t bound; /* which buffer of the profile it is, or NONE */
    uint64_t serial, seen;

    /* The advisor's. */
    uint64_t growth; /* how far its writes have advanced past the steady state's footprints */
    bool holds_data;
    bool sampled;       /* the last step that it was passed to copied only a small part of it */
    uint32_t heap_slot; /* one more than its index among the eviction candidates, or 0 */
    uint64_t last_step, interval; /* its last use, and the steps between its last two */

    struct buffer_clock advised, on_demand;
    uint64_t lru_bytes; /* what paging on demand would have on the device */
    struct live_buffer *lru_prev, *lru_next;
};

/* The buffers that a launch, copy or memset is passed. */
struct arguments {
    struct live_buffer *const *buffers;
    size_t count;
};

struct launch_view {
    uint64_t signature;
    const char *name;
    struct arguments arguments;
    uint64_t bytes; /* copied or set; 0 for a kernel */
};

struct advice {
    struct live_buffer *buffer;
    uint32_t first, count; /* chunks of the plan's size; they may pass the buffer's end */
    enum direction direction;
    bool release; /* a prefetch that gives up the host's copy */
    bool now;     /* to be made before the step just given to follower_step is launched */
};

#endif
