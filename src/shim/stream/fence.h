/* Streams as the shim follows them, and marks: places in a stream that work can be known to have
 * passed. A mark is two words with nothing to free, and is valid while the context is managed. */
#ifndef FRUGAL_SHIM_STREAM_FENCE_H
#define FRUGAL_SHIM_STREAM_FENCE_H

#include "shim/core/list.h"
#include "shim/core/state.h"
#include "shim/core/table.h"

/* About as many launches as the driver queues. An older mark stands for the oldest event left. */
#define LANE_EVENTS 1024

struct lane {
    struct entry entry;
    struct list_link link;
    CUstream stream;
    CUcontext context;
    uint32_t number;
    uint64_t issued, finished; /* marks, counted from 1 */
    uint64_t visible;          /* the last mark behind work that the host can observe */
    uint64_t barrier, epoch;   /* see streams_barrier */
    bool destroyed;

    CUevent events[LANE_EVENTS];
    bool watched[LANE_EVENTS];
    uint64_t watched_until;
    bool has_watcher, stopping;
    pthread_t watcher;
    pthread_cond_t wanted;
};

/* All zeros is a mark that has been passed. */
struct mark {
    struct lane *lane;
    uint64_t sequence;
};

/* The latest mark of each of several lanes. */
struct marks {
    struct mark *items;
    size_t count, capacity;
};

/* Called, with the lock held, whenever a lane is found to have moved on. */
extern void (*lane_on_progress)(void);

/* A lane on a new non-blocking stream of the shim's own. Fails the shim and gives NULL. */
struct lane *lane_create(bool urgent);

/* Waits for its watcher to end, and frees it. Its stream and events go with their context. */
void lane_free(struct lane *lane);

/* Marks the end of what has been issued. On failure the shim has failed. */
struct mark lane_mark(struct lane *lane);

static inline struct mark lane_latest(struct lane *lane)
{
    return (struct mark){lane, lane->issued};
}

/* As far as is known, without asking the driver. */
static inline bool mark_passed(struct mark mark)
{
    return !mark.lane || mark.lane->finished >= mark.sequence;
}

/* Asks the driver. */
bool mark_poll(struct mark mark);

/* Has a thread wait for MARK, so that mark_passed comes true. */
void mark_watch(struct mark mark);

/* Waits. False if the shim has failed. */
bool mark_wait(struct mark mark, const char *what);

/* Makes what is issued to LANE from now on wait for MARK, on the device. */
void lane_follow(struct lane *lane, struct mark mark);

/* Fails the shim if memory runs out. */
void marks_add(struct marks *marks, struct mark mark);
bool marks_passed(const struct marks *marks);

#endif
