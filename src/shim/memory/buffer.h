/* A buffer that can move, and its chunks. The pager decides where a chunk is to be and the mover
 * follows, so the two agree only while the chunk has no jobs. */
#ifndef FRUGAL_SHIM_MEMORY_BUFFER_H
#define FRUGAL_SHIM_MEMORY_BUFFER_H

#include "match/follow.h"
#include "shim/core/size_cache.h"
#include "shim/stream/fence.h"

struct digest {
    uint64_t words[2];
};

enum place {
    NOWHERE, /* it holds no data */
    ON_DEVICE,
    ON_HOST,
};

struct chunk {
    struct paged_buffer *owner;

    /* The pager's. */
    enum place place;
    uint32_t pins;
    bool borrowed;
    enum place borrowed_from;
    bool gives_up_copy; /* once it has arrived */

    /* The mover's. */
    uint32_t jobs_issued, jobs_done;
    struct handle *handle; /* mapped at the chunk's address */
    char **pages;          /* its copy on the host, a granule each; or NULL */
    struct digest digest;  /* of that copy */
    bool has_digest;
    struct list_link redundant; /* while it is mapped and has a copy too */
};

struct paged_buffer {
    struct live_buffer live; /* first, so that the follower's pointers convert back */
    CUdeviceptr address;
    uint64_t size; /* rounded to the granularity */
    uint32_t id;
    bool freed;
    struct list_link in_arena; /* among the live, or the dying */
    uint32_t references;       /* by calls under way, which a free waits for */
    size_t noted_at;           /* its place in the last list of needs that it was added to */
    struct tensor_map *tensor_maps;
    struct pointer_table *table; /* the pointers that it holds, or NULL */
    bool digested;               /* the recorder knows what it holds */

    /* The pager's. */
    struct fences users;
    struct fence freed_at; /* in stream order; passed after a plain free */
    uint32_t pins;         /* on all its chunks at once */
    uint32_t on_device;    /* chunks */
    bool kept;
    uint64_t shared; /* a bit for each device on which another context uses it */
    struct list_link by_use;
    struct cache_entry cache_entry;

    /* The mover's. */
    uint32_t jobs, copies;

    uint32_t chunk_count;
    struct chunk chunks[];
};

static inline bool buffer_is_on_device(const struct paged_buffer *buffer)
{
    return buffer->on_device == buffer->chunk_count;
}

/* Whether all of it is mapped on the device, with no move under way. */
static inline bool buffer_is_settled(const struct paged_buffer *buffer)
{
    return buffer_is_on_device(buffer) && !buffer->jobs;
}

static inline uint64_t chunk_offset(const struct chunk *chunk)
{
    return (uint64_t)(chunk - chunk->owner->chunks) * shim.chunk;
}

static inline CUdeviceptr chunk_address(const struct chunk *chunk)
{
    return chunk->owner->address + chunk_offset(chunk);
}

static inline uint64_t chunk_size(const struct chunk *chunk)
{
    return min_u64(shim.chunk, chunk->owner->size - chunk_offset(chunk));
}

#endif
