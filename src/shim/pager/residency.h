/* The pager's books: which chunks are to be on the device, within what budget, and which to evict.
 * Decisions take effect here at once and on the device when the mover gets to them. Nothing here
 * waits. */
#ifndef FRUGAL_SHIM_PAGER_RESIDENCY_H
#define FRUGAL_SHIM_PAGER_RESIDENCY_H

#include "shim/memory/working_set.h"

extern struct residency {
    uint64_t budget; /* the limit, less what never moves */
    uint64_t held;   /* of chunks placed on the device */
    /* If set: in how many steps a buffer is needed. Otherwise the least recently used leaves. */
    uint64_t (*next_use)(const struct paged_buffer *buffer);
    struct working_set *displaced; /* if set, it is told of each chunk that is sent to the host */
} residency;

void residency_stop(void);

/* Places CHUNK on the device, whether or not there is room. */
void residency_bring(struct chunk *chunk);

/* Sends CHUNK to PLACE, the host or nowhere, if it is on the device and nobody has pinned it. */
void residency_send(struct chunk *chunk, enum place place);

/* Notes a use, for the choice of victims. */
void residency_touch(struct paged_buffer *buffer);

/* Each tries to bring `held` and BYTES within the budget, and says whether they are. The first
 * takes memory only from freed buffers. */
bool residency_reclaim(uint64_t bytes);
bool residency_make_room(uint64_t bytes);

/* Unmaps all that nobody has pinned. */
void residency_evict_all(void);

/* Takes a freed buffer, and drops its data. Its range stays mapped for the next allocation of its
 * size until the memory is wanted. */
void residency_cache(struct paged_buffer *buffer);

/* Such a buffer of SIZE, or NULL. One freed in stream order serves only TRACKED (which may be NULL)
 * until the stream has passed the free. */
struct paged_buffer *residency_take_cached(uint64_t size, const struct tracked_stream *tracked);

#endif
