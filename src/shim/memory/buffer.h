/* A pageable buffer and its chunks. The pager decides where a chunk is to be and the mover follows,
 * so their fields agree only while the chunk has no jobs. */
#ifndef FRUGAL_SHIM_MEMORY_BUFFER_H
#define FRUGAL_SHIM_MEMORY_BUFFER_H

#include "match/live_buffer.h"
#include "shim/core/size_cache.h"
#include "shim/memory/contents.h"

struct digest {
    uint64_t words[2];
};

enum place {
    NOWHERE,   /* it holds no data, and nothing is mapped but perhaps read-only zeros */
    ON_DEVICE, /* mapped from device memory */
    IN_STORE,  /* evicted, and nothing is mapped */
    IN_PLACE,  /* in the store, and mapped from there */
};

/* A managed buffer's chunk, as far as the shim's own calls go: see mover/migrate.h. */
struct migration {
    struct fence last_work;   /* behind the last call that had it as a part of its buffer */
    struct fence after;       /* its queued move waits for this */
    enum direction direction; /* of that move */
    uint8_t moves;            /* queued, or under way */
    bool on_device, has_left;
    bool advised; /* to stay on the host */
};

struct chunk {
    struct paged_buffer *owner;

    /* The pager's. Times count the calls that have acquired memory. */
    enum place place;
    bool shows_zeros; /* it is NOWHERE, and they are mapped */
    uint32_t pins;
    uint64_t wanted_in;               /* the latest placement that wanted it on the device */
    uint64_t missing_in;              /* the latest that could fetch it */
    uint64_t left_in;                 /* the latest that was told to use it in place */
    uint64_t surplus_at;              /* see pager/eviction.c */
    uint64_t last_use;                /* by a call that had only parts of the buffer */
    uint64_t interval;                /* see pager/reuse.h */
    uint64_t prefetched_at;           /* 0 if it was fetched on demand */
    bool has_starts;                  /* see guess.h */
    uint64_t first_start, last_start; /* offsets in the buffer */

    /* The mover's. Memory is a list of handles: see backing.h. */
    struct job *jobs;      /* oldest first */
    struct handle *device; /* or NULL */
    struct handle *stored; /* its copy in the store, or NULL */
    struct handle *mapped; /* whichever of them is at its address, or vmm_zeros, or NULL */
    struct digest digest;  /* of the stored copy */
    bool has_digest;
    bool cleared; /* the stored copy began as zeros, and only stray writes can reach it */
    /* Among those on the device that have a stored copy too; if managed, those queued to move. */
    struct chunk *prev, *next;
    struct migration migration;
};

#define HISTORY_USES 16

struct past_use {
    const char *name;  /* of the step */
    uint64_t interval; /* since the use before */
};

struct address_range {
    CUdeviceptr start, end;
};

static inline bool range_contains(struct address_range range, CUdeviceptr address)
{
    return address >= range.start && address < range.end;
}

/* One cuMemAlloc or cuMemMap of the program's. */
struct allocation {
    CUdeviceptr address;
    uint64_t bytes;
    uint32_t id;
    const char *site;
};

/* What a buffer has besides if it is part of a segment: see segment.h. Its record outlasts its
 * frees, and it is live again whenever a tensor lies in it. */
struct piece {
    struct segment *segment; /* NULL for a buffer that is a whole allocation */
    enum {
        PIECE_PAGED,
        PIECE_VACANT,  /* the program has freed or unmapped it */
        PIECE_FOREIGN, /* a handle that never moves is mapped there; it is never live */
    } kind;
    struct allocation allocation;
    uint32_t tensors; /* the live ones that have bytes in it */
    bool held;        /* it stays live with none */
    bool recycled;    /* an earlier tensor's bytes would be there, so any may */
    struct crossing {
        struct address_range range;
        bool held;
    } * crossings; /* the tensors that have bytes in a neighbour too; some may have been freed */
    size_t crossing_count, crossing_capacity;
    struct paged_buffer *prev, *next;             /* in its segment, in no order */
    struct paged_buffer *prev_empty, *next_empty; /* see alloc/pieces.h */
};

struct paged_buffer {
    struct live_buffer live; /* first, so that the follower's pointers convert back */
    CUdeviceptr address;
    uint64_t size;   /* rounded to the granularity */
    uint32_t serial; /* counts allocations */
    uint32_t id;     /* in the latest recording, or UINT32_MAX */
    bool freed;
    bool managed;                                 /* see alloc/managed.h */
    bool is_slab;                                 /* see alloc/slab.h */
    struct paged_buffer *arena_prev, *arena_next; /* among the live, or the dying */
    struct paged_buffer *all_prev, *all_next;
    uint32_t references; /* by working sets, which a free waits for */
    size_t listed_at;    /* its index in the last working set that it was added to */
    bool subdivided;     /* kernels are passed pointers into its middle, as for a pool */

    struct piece piece;
    struct tensor_map *tensor_maps;
    struct pointer_table *table; /* the pointers that it holds, or NULL */
    struct contents contents;
    bool digested; /* the recorder knows what it holds */

    /* The pager's. */
    struct fences users;
    struct fence last_work; /* if it is managed: behind the last call that had it whole */
    struct fence freed_at;  /* in stream order; passed after a plain free */
    uint32_t pins;          /* on all its chunks at once */
    uint64_t device_bytes, in_place_bytes;
    struct paged_buffer *exposed_prev,
        *exposed_next;                              /* among those that may have unmapped chunks */
    uint64_t last_use, last_whole_use, last_demand; /* 0 for never */
    uint64_t use_count;
    struct past_use history[HISTORY_USES]; /* a ring: see pager/reuse.h */
    bool stays_mapped;  /* its last kernel got only parts, so evicted chunks are mapped in place */
    bool cached;        /* freed, and its range is kept for the next allocation */
    bool non_evictable; /* see pager/resident.h */
    uint64_t shared;    /* a bit for each device on which another context uses it */
    struct paged_buffer *lru_prev, *lru_next;
    struct cache_entry cache_entry;

    /* The mover's. */
    uint32_t jobs, stored_chunks;
    uint32_t blocking_jobs;    /* those that even an overlapping kernel must wait for */
    uint32_t evicting_jobs;    /* those that will free device memory */
    uint32_t launching;        /* overlapping kernels that are on their way to the driver */
    struct fences overlapping; /* behind the kernels that were launched beside its jobs */

    uint32_t chunk_count;
    struct chunk chunks[];
};

#define BUFFER_EACH_CHUNK(each, buffer)                                                            \
    for (struct chunk * (each) = (buffer)->chunks;                                                 \
         (each) < (buffer)->chunks + (buffer)->chunk_count; (each)++)

/* A record with no chunk anywhere, or NULL. */
static inline struct paged_buffer *buffer_new(CUdeviceptr address, uint64_t size)
{
    uint32_t count = (uint32_t)((size + shim.chunk - 1) / shim.chunk);
    struct paged_buffer *buffer = calloc(1, sizeof *buffer + count * sizeof(struct chunk));
    if (!buffer)
        return NULL;
    buffer->address = address;
    buffer->size = size;
    buffer->chunk_count = count;
    for (uint32_t i = 0; i < count; i++)
        buffer->chunks[i].owner = buffer;
    return buffer;
}

static inline struct address_range buffer_range(const struct paged_buffer *buffer)
{
    return (struct address_range){buffer->address, buffer->address + buffer->size};
}

static inline struct allocation buffer_allocation(const struct paged_buffer *buffer)
{
    return buffer->piece.segment ? buffer->piece.allocation
                                 : (struct allocation){buffer->address, buffer->live.bytes,
                                                       buffer->serial, buffer->live.site};
}

static inline bool buffer_is_on_device(const struct paged_buffer *buffer)
{
    return buffer->device_bytes == buffer->size;
}

/* On the device or in place, once its jobs are done. */
static inline bool buffer_is_mapped(const struct paged_buffer *buffer)
{
    return buffer->device_bytes + buffer->in_place_bytes == buffer->size;
}

static inline bool place_is_mapped(enum place place)
{
    return place == ON_DEVICE || place == IN_PLACE;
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
