/* Unpaged allocations: those that never move, being small or picked by --resident. They are the
 * driver's own, so all that it allows with them works. Small ones are cleared and kept for reuse
 * when freed, since the driver's free waits for the whole device, the mover's copies included. */
#ifndef FRUGAL_SHIM_ALLOC_UNPAGED_H
#define FRUGAL_SHIM_ALLOC_UNPAGED_H

#include "shim/core/size_cache.h"
#include "shim/stream/fence.h"

struct unpaged {
    struct entry entry; /* its key is the address */
    uint64_t bytes;
    uint32_t id; /* the driver's stays the same when it is reused */
    bool freed;
    bool exported;         /* another process may know it, so it is not reused */
    struct fence freed_at; /* behind its clearing */
    struct cache_entry cache_entry;
};

/* TRACKED is the stream that orders the allocation, or NULL. May wait. With MAY_REFUSE, it gives
 * CUDA_ERROR_NOT_READY where it would have to wait for room or pass the limit. */
CUresult unpaged_allocate(uint64_t bytes, const struct tracked_stream *tracked, bool may_refuse,
                          CUdeviceptr *address);

/* Whether a small allocation of BYTES may still be unpaged. The second is told of the frees of
 * those that could not. */
bool unpaged_has_quota(uint64_t bytes);
void unpaged_note_freed(uint64_t bytes);

/* The allocation that starts at ADDRESS, freed or not; or NULL. */
struct unpaged *unpaged_find(CUdeviceptr address);

/* The same for the one that ADDRESS points into. May ask the driver. */
struct unpaged *unpaged_containing(CUdeviceptr address);

/* TRACKED is the stream that orders the free. Waits only if it is NULL, when the memory's users
 * must have finished. */
CUresult unpaged_free(struct unpaged *unpaged, struct tracked_stream *tracked);

/* Gives back those that are kept for reuse, as far as their work has ended. Never waits. */
void unpaged_trim(void);

/* The memory goes with the context. */
void unpaged_stop(void);

#endif
