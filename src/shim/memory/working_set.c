#include "shim/memory/working_set.h"

void working_set_init(struct working_set *working_set)
{
    working_set->items = working_set->first_few;
    working_set->capacity = ARRAY_COUNT(working_set->first_few);
    working_set->count = 0;
}

void working_set_clear(struct working_set *working_set)
{
    WORKING_SET_EACH(operand, working_set)
    {
        if (!--operand->buffer->references && operand->buffer->freed)
            shim_wake();
    }
    if (working_set->items != working_set->first_few)
        free(working_set->items);
    working_set_init(working_set);
}

static bool make_room(struct working_set *working_set)
{
    if (working_set->count < working_set->capacity)
        return true;
    struct operand *items = calloc(2 * working_set->count + 1, sizeof *items);
    if (!items)
        return shim_have_memory(false);
    memcpy(items, working_set->items, working_set->count * sizeof *items);
    if (working_set->items != working_set->first_few)
        free(working_set->items);
    working_set->items = items;
    working_set->capacity = 2 * working_set->count + 1;
    return true;
}

/* Sets noted_at. Only a buffer that is in some other list too takes a search. */
static bool is_listed(const struct working_set *working_set, struct paged_buffer *buffer)
{
    if (!buffer->references)
        return false;
    if (buffer->noted_at < working_set->count &&
        working_set->items[buffer->noted_at].buffer == buffer)
        return true;
    for (buffer->noted_at = 0; buffer->noted_at < working_set->count; buffer->noted_at++)
        if (working_set->items[buffer->noted_at].buffer == buffer)
            return true;
    return false;
}

void working_set_add(struct working_set *working_set, struct paged_buffer *buffer, uint64_t offset,
                     uint64_t bytes, bool writes)
{
    uint64_t first = offset / shim.chunk, end = (offset + bytes - 1) / shim.chunk + 1;

    if (is_listed(working_set, buffer)) {
        const struct operand *listed = &working_set->items[buffer->noted_at];
        first = min_u64(first, listed->first);
        end = max_u64(end, (uint64_t)listed->first + listed->count);
        writes |= listed->writes;
    } else if (make_room(working_set)) {
        buffer->noted_at = working_set->count++;
        buffer->references++;
    } else {
        return;
    }
    working_set->items[buffer->noted_at] =
        (struct operand){buffer, (uint32_t)first, (uint32_t)(end - first), writes};
}

uint64_t working_set_bytes(const struct working_set *working_set)
{
    uint64_t bytes = 0;
    WORKING_SET_EACH(operand, working_set)
    {
        bytes += min_u64(operand->count * shim.chunk,
                         operand->buffer->size - operand->first * shim.chunk);
    }
    return bytes;
}
