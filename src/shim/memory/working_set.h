/* The movable memory that one call touches. While a buffer is listed it cannot be freed. */
#ifndef FRUGAL_SHIM_MEMORY_WORKING_SET_H
#define FRUGAL_SHIM_MEMORY_WORKING_SET_H

#include "shim/memory/buffer.h"

struct need {
    struct allocation *allocation;
    uint32_t first, count; /* chunks */
    bool writes;           /* for certain, as a copy's target */
};

/* It points into itself, so it must stay where needs_init found it. */
struct needs {
    struct need *items;
    size_t count, capacity;
    struct need first_few[16];
};

void needs_init(struct needs *needs);

/* Leaves it empty, and fit for use. */
void needs_clear(struct needs *needs);

/* Adds BYTES, at least one, from OFFSET. Each buffer is listed once. Fails the shim if memory runs
 * out. */
void needs_add(struct needs *needs, struct allocation *allocation, uint64_t offset, uint64_t bytes,
               bool writes);

static inline void needs_add_whole(struct needs *needs, struct allocation *allocation)
{
    needs_add(needs, allocation, 0, allocation->size, false);
}

static inline bool need_is_whole(const struct need *need)
{
    return need->count == need->allocation->chunk_count;
}

uint64_t needs_bytes(const struct needs *needs);

#define NEEDS_EACH(need, needs)                                                                    \
    for (const struct need *(need) = (needs)->items; (need) < (needs)->items + (needs)->count;     \
         (need)++)

#define NEED_EACH_CHUNK(each, need)                                                                \
    for (struct chunk * (each) = (need)->allocation->chunks + (need)->first;                       \
         (each) < (need)->allocation->chunks + (need)->first + (need)->count; (each)++)

#endif
