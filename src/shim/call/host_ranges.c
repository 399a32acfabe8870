#include "shim/call/host_ranges.h"

#include <string.h>

static struct host_range *ranges; /* sorted, and apart */
static size_t count, capacity;

static size_t first_ending_after(uintptr_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void remove_at(size_t at)
{
    memmove(ranges + at, ranges + at + 1, (--count - at) * sizeof *ranges);
}

void host_ranges_add(uintptr_t start, size_t bytes, bool readable)
{
    size_t at = first_ending_after(start);
    /* One that this overlaps went with its context. */
    while (at < count && ranges[at].start < start + bytes)
        remove_at(at);
    if (!shim_have_memory(ARRAY_RESERVE(ranges, capacity, count + 1)))
        return;
    memmove(ranges + at + 1, ranges + at, (count++ - at) * sizeof *ranges);
    ranges[at] = (struct host_range){start, start + bytes, readable};
}

const struct host_range *host_ranges_find(uintptr_t address)
{
    size_t at = first_ending_after(address);
    return at < count && ranges[at].start <= address ? &ranges[at] : NULL;
}

void host_ranges_remove(uintptr_t start)
{
    const struct host_range *range = host_ranges_find(start);
    if (range && range->start == start)
        remove_at((size_t)(range - ranges));
}

void host_ranges_distrust(void)
{
    for (size_t i = 0; i < count; i++)
        ranges[i].readable = false;
}
