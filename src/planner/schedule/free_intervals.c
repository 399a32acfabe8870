#include "planner/schedule/free_intervals.h"

#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/simulation.h"

/* Past this many entries the oldest are merged, which loses only a little free memory in the
 * distant past. */
#define MOST_ENTRIES 4096

void free_intervals_give(struct free_intervals *unused, double time, uint64_t bytes)
{
    if (!bytes)
        return;
    unused->total += bytes;
    if (unused->end > unused->first && unused->items[unused->end - 1].since >= time) {
        unused->items[unused->end - 1].bytes += bytes;
        return;
    }
    if (unused->end - unused->first == MOST_ENTRIES) {
        unused->items[unused->first + 1].bytes += unused->items[unused->first].bytes;
        unused->first++;
    }
    if (unused->end == unused->capacity && unused->first > unused->end / 2) {
        unused->end -= unused->first;
        memmove(unused->items, unused->items + unused->first, unused->end * sizeof *unused->items);
        unused->first = 0;
    }
    XRESERVE(unused->items, unused->capacity, unused->end + 1);
    unused->items[unused->end++] = (struct free_bytes){time, bytes};
}

double free_intervals_since(const struct free_intervals *unused, uint64_t bytes)
{
    const struct free_bytes *item = &unused->items[unused->first];
    for (; item->bytes < bytes; item++)
        bytes -= item->bytes;
    return item->since;
}

void free_intervals_take(struct free_intervals *unused, double time, uint64_t bytes)
{
    size_t after = unused->first;
    for (size_t high = unused->end; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (unused->items[middle].since <= time)
            after = middle + 1;
        else
            high = middle;
    }
    /* Take the most recently freed bytes that qualify, since older ones suit more fetches. */
    unused->total -= bytes;
    size_t kept = after;
    while (bytes) {
        struct free_bytes *item = &unused->items[kept - 1];
        uint64_t taken = min_u64(bytes, item->bytes);
        bytes -= taken;
        item->bytes -= taken;
        kept -= !item->bytes;
    }
    size_t emptied = after - kept, older = kept - unused->first, newer = unused->end - after;
    if (emptied && older < newer) {
        memmove(unused->items + unused->first + emptied, unused->items + unused->first,
                older * sizeof *unused->items);
        unused->first += emptied;
    } else if (emptied) {
        memmove(unused->items + kept, unused->items + after, newer * sizeof *unused->items);
        unused->end -= emptied;
    }
}

static void remove_hole(struct free_intervals *unused, size_t at)
{
    memmove(unused->holes + at, unused->holes + at + 1,
            (--unused->hole_count - at) * sizeof *unused->holes);
}

static void add_hole(struct free_intervals *unused, size_t at, double from, double to)
{
    /* Without free memory a hole is of no use, and memory is never freed in the past. */
    if (to <= from || !unused->total || to <= unused->items[unused->first].since)
        return;
    if (unused->hole_count == ENGINE_HOLES) {
        if (!at--)
            return;
        remove_hole(unused, 0);
    }
    memmove(unused->holes + at + 1, unused->holes + at,
            (unused->hole_count++ - at) * sizeof *unused->holes);
    unused->holes[at] = (struct engine_hole){from, to};
}

double free_intervals_reserve_engine(struct free_intervals *unused, double from, double ns)
{
    while (unused->hole_count && unused->total &&
           unused->holes[0].to <= unused->items[unused->first].since)
        remove_hole(unused, 0);
    for (size_t at = 0; at < unused->hole_count; at++) {
        struct engine_hole hole = unused->holes[at];
        double start = later(from, hole.from);
        if (start + ns <= hole.to) {
            unused->holes[at].from = start + ns;
            add_hole(unused, at, hole.from, start);
            return start;
        }
    }
    double start = later(from, unused->engine);
    add_hole(unused, unused->hole_count, unused->engine, start);
    unused->engine = start + ns;
    return start;
}
