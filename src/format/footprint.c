#include "format/footprint.h"

#include "base/array.h"

static bool extend(struct byte_range *last, uint64_t start, uint64_t bytes)
{
    uint64_t end = byte_range_end(last);
    if (last->count == 1 && start == end) {
        last->bytes += bytes;
        return true;
    }
    if (start < end || bytes != last->bytes || last->count == UINT32_MAX)
        return false;
    if (last->count == 1)
        last->stride = start - last->start;
    else if (start != last->start + last->count * last->stride)
        return false;
    last->count++;
    return true;
}

bool byte_ranges_add(struct byte_ranges *list, uint64_t start, uint64_t bytes, bool writes)
{
    if (!ARRAY_RESERVE(list->items, list->capacity, list->count + 1))
        return false;
    struct byte_range *next = &list->items[list->count];
    if (list->count && next[-1].writes == writes && extend(next - 1, start, bytes))
        return true;
    *next = (struct byte_range){start, bytes, 0, 1, writes};
    list->count++;
    return true;
}

bool chunk_cursor_next(struct chunk_cursor *cursor)
{
    const struct byte_range *range = cursor->range;
    uint64_t chunk = cursor->chunk;
    if (cursor->run == range->count)
        return false;
    uint64_t start = range->start + cursor->run * range->stride;
    cursor->first = start / chunk;
    /* Where no whole chunk fits between two runs, they all touch one stretch. */
    if (range->stride < range->bytes + chunk) {
        cursor->run = range->count;
        cursor->end = (byte_range_end(range) - 1) / chunk + 1;
        return true;
    }
    do {
        cursor->end = (start + range->bytes - 1) / chunk + 1;
        start += range->stride;
    } while (++cursor->run < range->count && start / chunk <= cursor->end);
    return true;
}

bool footprint_writes(const struct footprint *footprint)
{
    for (size_t at = 0; at < footprint->range_count; at++)
        if (footprint->ranges[at].writes)
            return true;
    return false;
}
