/* The movable memory that one call touches. While a buffer is listed it cannot be freed. */
#ifndef FRUGAL_SHIM_MEMORY_WORKING_SET_H
#define FRUGAL_SHIM_MEMORY_WORKING_SET_H

#include "shim/memory/buffer.h"

struct operand {
    struct paged_buffer *buffer;
    uint32_t first, count; /* chunks */
    bool writes;           /* for certain, as a copy's target */
};

/* It points into itself, so it must stay where working_set_init found it. */
struct working_set {
    struct operand *items;
    size_t count, capacity;
    struct operand first_few[16];
};

void working_set_init(struct working_set *working_set);

/* Leaves it empty, and fit for use. */
void working_set_clear(struct working_set *working_set);

/* Adds BYTES, at least one, from OFFSET. Each buffer is listed once. Fails the shim if memory runs
 * out. */
void working_set_add(struct working_set *working_set, struct paged_buffer *buffer, uint64_t offset,
                     uint64_t bytes, bool writes);

static inline void working_set_add_whole(struct working_set *working_set,
                                         struct paged_buffer *buffer)
{
    working_set_add(working_set, buffer, 0, buffer->size, false);
}

static inline bool operand_is_whole(const struct operand *operand)
{
    return operand->count == operand->buffer->chunk_count;
}

uint64_t working_set_bytes(const struct working_set *working_set);

#define WORKING_SET_EACH(operand, working_set)                                                     \
    for (const struct operand *(operand) = (working_set)->items;                                   \
         (operand) < (working_set)->items + (working_set)->count; (operand)++)

#define OPERAND_EACH_CHUNK(each, operand)                                                          \
    for (struct chunk * (each) = (operand)->buffer->chunks + (operand)->first;                     \
         (each) < (operand)->buffer->chunks + (operand)->first + (operand)->count; (each)++)

#endif
