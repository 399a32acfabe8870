/* The program's streams, each with a tracked stream, and the waits that concern them all. */
#ifndef FRUGAL_SHIM_STREAM_STREAMS_H
#define FRUGAL_SHIM_STREAM_STREAMS_H

#include "shim/stream/fence.h"

/* STREAM's tracked stream for the calling thread; a default stream is spelled CU_STREAM_LEGACY or
 * CU_STREAM_PER_THREAD. Sets *TRACKED to NULL if the stream is not in the managed context, and
 * *CONTEXT to the one it is in. */
CUresult streams_find(CUstream stream, struct tracked_stream **tracked, CUcontext *context);

/* These two are called whether or not a context is managed. */
void streams_note_created(CUstream stream);
void streams_note_destroyed(CUstream stream);

/* The driver's cuMemFree waits for the whole device, and programs rely on it. This has that effect
 * at less cost: it waits only for work that the host can observe, and puts later work on each
 * stream behind earlier work on all the others. False if the shim has failed. */
bool streams_barrier(void);

/* Call before issuing work to TRACKED. */
void streams_honour_barrier(struct tracked_stream *tracked);

/* The same for work that is not followed: waits on the host. False if the shim has failed. */
bool streams_await_barrier(void);

/* Adds the end of all the work that the shim has followed. */
void streams_add_latest(struct fences *fences);

/* Asks how far that work has got, which also brings a fault in it to light. */
void streams_poll(void);

/* Waits for that work. False if the shim has failed. */
bool streams_wait(void);

/* Waits for all the program's work, followed or not, but for none of the shim's. Returns false,
 * having waited for nothing, if it cannot be sure of that; then only the driver can. */
bool streams_synchronize(void);

/* A context that is not managed has gone, or may have. */
void streams_forget_others(void);

/* The managed context has gone. */
void streams_stop(void);

#endif
