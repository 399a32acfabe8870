#include "shim/memory/working_set.h"

void needs_init(struct needs *needs)
{
    needs->items = needs->first_few;
    needs->capacity = ARRAY_COUNT(needs->first_few);
    needs->count = 0;
}

void needs_clear(struct needs *needs)
{
    NEEDS_EACH (need, needs) {
        if (!--need->allocation->references && need->allocation->freed)
            shim_wake();
    }
    if (needs->items != needs->first_few)
        free(needs->items);
    needs_init(needs);
}

static bool make_room(struct needs *needs)
{
    if (needs->count < needs->capacity)
        return true;
    struct need *items = calloc(2 * needs->count + 1, sizeof *items);
    if (!items)
        return shim_have_memory(false);
    memcpy(items, needs->items, needs->count * sizeof *items);
    if (needs->items != needs->first_few)
        free(needs->items);
    needs->items = items;
    needs->capacity = 2 * needs->count + 1;
    return true;
}

/* Sets noted_at. Only a buffer that is in some other list too takes a search. */
static bool is_listed(const struct needs *needs, struct allocation *allocation)
{
    if (!allocation->references)
        return false;
    if (allocation->noted_at < needs->count &&
        needs->items[allocation->noted_at].allocation == allocation)
        return true;
    for (allocation->noted_at = 0; allocation->noted_at < needs->count; allocation->noted_at++)
        if (needs->items[allocation->noted_at].allocation == allocation)
            return true;
    return false;
}

void needs_add(struct needs *needs, struct allocation *allocation, uint64_t offset, uint64_t bytes,
               bool writes)
{
    uint64_t first = offset / shim.chunk, end = (offset + bytes - 1) / shim.chunk + 1;

    if (is_listed(needs, allocation)) {
        const struct need *listed = &needs->items[allocation->noted_at];
        first = min_u64(first, listed->first);
        end = max_u64(end, (uint64_t)listed->first + listed->count);
        writes |= listed->writes;
    } else if (make_room(needs)) {
        allocation->noted_at = needs->count++;
        allocation->references++;
    } else {
        return;
    }
    needs->items[allocation->noted_at] =
        (struct need){allocation, (uint32_t)first, (uint32_t)(end - first), writes};
}

uint64_t needs_bytes(const struct needs *needs)
{
    uint64_t bytes = 0;
    NEEDS_EACH (need, needs) {
        bytes +=
            min_u64(need->count * shim.chunk, need->allocation->size - need->first * shim.chunk);
    }
    return bytes;
}
