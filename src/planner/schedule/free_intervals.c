#include "planner/schedule/free_intervals.h"

#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/walk.h"

/* Past this many entries the oldest are merged, which only forgets a little slack long gone. */
#define MOST_ENTRIES 4096

void slack_give(struct slack *slack, double time, uint64_t bytes)
{
    if (!bytes)
        return;
    slack->total += bytes;
    if (slack->end > slack->first && slack->items[slack->end - 1].since >= time) {
        slack->items[slack->end - 1].bytes += bytes;
        return;
    }
    if (slack->end - slack->first == MOST_ENTRIES) {
        slack->items[slack->first + 1].bytes += slack->items[slack->first].bytes;
        slack->first++;
    }
    if (slack->end == slack->capacity && slack->first > slack->end / 2) {
        slack->end -= slack->first;
        memmove(slack->items, slack->items + slack->first, slack->end * sizeof *slack->items);
        slack->first = 0;
    }
    XRESERVE(slack->items, slack->capacity, slack->end + 1);
    slack->items[slack->end++] = (struct slack_bytes){time, bytes};
}

double slack_free_since(const struct slack *slack, uint64_t bytes)
{
    const struct slack_bytes *item = &slack->items[slack->first];
    for (; item->bytes < bytes; item++)
        bytes -= item->bytes;
    return item->since;
}

void slack_take(struct slack *slack, double time, uint64_t bytes)
{
    size_t after = slack->first;
    for (size_t high = slack->end; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (slack->items[middle].since <= time)
            after = middle + 1;
        else
            high = middle;
    }
    /* The newest bytes that will do, since older ones can serve more. */
    slack->total -= bytes;
    size_t kept = after;
    while (bytes) {
        struct slack_bytes *item = &slack->items[kept - 1];
        uint64_t taken = min_u64(bytes, item->bytes);
        bytes -= taken;
        item->bytes -= taken;
        kept -= !item->bytes;
    }
    size_t emptied = after - kept, older = kept - slack->first, newer = slack->end - after;
    if (emptied && older < newer) {
        memmove(slack->items + slack->first + emptied, slack->items + slack->first,
                older * sizeof *slack->items);
        slack->first += emptied;
    } else if (emptied) {
        memmove(slack->items + kept, slack->items + after, newer * sizeof *slack->items);
        slack->end -= emptied;
    }
}

static void remove_hole(struct slack *slack, size_t at)
{
    memmove(slack->holes + at, slack->holes + at + 1,
            (--slack->hole_count - at) * sizeof *slack->holes);
}

static void add_hole(struct slack *slack, size_t at, double from, double to)
{
    /* Without free memory a hole is of no use, and memory is never freed in the past. */
    if (to <= from || !slack->total || to <= slack->items[slack->first].since)
        return;
    if (slack->hole_count == SLACK_HOLES) {
        if (!at--)
            return;
        remove_hole(slack, 0);
    }
    memmove(slack->holes + at + 1, slack->holes + at,
            (slack->hole_count++ - at) * sizeof *slack->holes);
    slack->holes[at] = (struct slack_hole){from, to};
}

double slack_book(struct slack *slack, double from, double ns)
{
    while (slack->hole_count && slack->total &&
           slack->holes[0].to <= slack->items[slack->first].since)
        remove_hole(slack, 0);
    for (size_t at = 0; at < slack->hole_count; at++) {
        struct slack_hole hole = slack->holes[at];
        double start = later(from, hole.from);
        if (start + ns <= hole.to) {
            slack->holes[at].from = start + ns;
            add_hole(slack, at, hole.from, start);
            return start;
        }
    }
    double start = later(from, slack->engine);
    add_hole(slack, slack->hole_count, slack->engine, start);
    slack->engine = start + ns;
    return start;
}
