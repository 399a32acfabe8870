/* The residency table: where each chunk is to be, and how much of the budget that takes. Decisions
 * take effect here at once and on the device when the mover gets to them. Nothing here waits. */
#ifndef FRUGAL_SHIM_PAGER_RESIDENCY_H
#define FRUGAL_SHIM_PAGER_RESIDENCY_H

#include "shim/memory/buffer.h"

/* EXPECTED is the device memory that the live buffers are known to reach, or 0. */
void residency_start(uint64_t expected);
void residency_stop(void);

/* The limit, less what never moves. */
uint64_t residency_budget(void);
void residency_set_budget(uint64_t budget);

/* The bytes of the chunks that are placed on the device: all, and those of cached allocations. */
uint64_t residency_held(void);
uint64_t residency_cached(void);

static inline bool residency_has_room(uint64_t bytes)
{
    return residency_held() + bytes <= residency_budget();
}

/* Whether CHUNK must stay where it is. */
static inline bool chunk_is_pinned(const struct chunk *chunk)
{
    return chunk->pins || chunk->owner->pins || chunk->owner->kept;
}

/* Place CHUNK on the device, whether or not there is room: for a call that waits for it, or ahead
 * of need. RELEASE gives up its stored copy afterwards. */
void residency_fetch(struct chunk *chunk);
void residency_prefetch(struct chunk *chunk, bool release);

/* Take CHUNK off the device, saving its data or not. */
void residency_evict(struct chunk *chunk);
void residency_drop(struct chunk *chunk);

/* Maps an unmapped CHUNK from the store. UNUSED says that no kernel is expected to touch it. */
void residency_map_in_place(struct chunk *chunk, bool unused);

/* The mover refused a request for CHUNK, which has no jobs left. Records where it really is. */
void residency_correct(struct chunk *chunk);

/* The time: a count of the calls that have used memory. */
uint64_t residency_now(void);
void residency_tick(void);

/* Puts BUFFER in its place among the candidates for eviction, after a use or a change of state. */
void residency_touch(struct paged_buffer *buffer);

/* Those candidates, linked by lru_next: buffers that kernels use in part, whose chunks differ in
 * age, and then the others, least recently used first. */
struct paged_buffer *residency_candidates(void);

/* Makes room for BYTES from cached allocations alone, and says whether there is room. */
bool residency_reclaim(uint64_t bytes);

/* Takes a freed buffer, and drops its data. Its range stays mapped for the next allocation of its
 * size until the memory is wanted. */
void residency_cache(struct paged_buffer *buffer);

/* Such a buffer of SIZE, or NULL. One freed in stream order serves only TRACKED (which may be NULL)
 * until the stream has passed the free. */
struct paged_buffer *residency_take_cached(uint64_t size, const struct tracked_stream *tracked);

#endif
