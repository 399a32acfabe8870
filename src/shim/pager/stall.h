/* How long a call waits for moves. They wait for the program's work, and that may be waiting in
 * turn for this very call, so a call gives up on them once nothing has happened for some time. */
#ifndef FRUGAL_SHIM_PAGER_STALL_H
#define FRUGAL_SHIM_PAGER_STALL_H

#include "shim/memory/step.h"

/* A call is stalled after this many of shim_wait_briefly's periods in which nothing happened. */
#define STALLED 3

/* One wait, which starts as all zeros. */
struct stall {
    unsigned idle; /* the periods in which nothing happened */
    time_t began;
};

void stall_start(void);

/* Waits as shim_wait does. STALL->idle reaches STALLED sooner if a stream is held up by the host,
 * and does so too if all that happens is other threads' later work. */
bool stall_wait(const char *what, struct stall *stall);

/* Waits for FENCE until the call is stalled, and returns whether it has passed. */
bool stall_wait_for(struct fence fence, const char *what);

/* The same for all the work so far. */
bool stall_wait_for_device(const char *what);

/* Whether STEP is a kernel that shares memory with the host, and so may wait for it. */
bool stall_note_step(const struct live_step *step);

/* Whether such a kernel, or a gate, may be pending. */
bool stall_may_wait_for_host(void);

#endif
