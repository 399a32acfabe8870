#include "report/page/occupancy.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"

struct occupant {
    int64_t held;
    bool born;
    /* By chunk, for a buffer that comes in parts: whether it is anywhere yet. */
    bool *placed;
};

struct occupancy {
    const struct analysis *analysis;
    struct occupant *buffers;
    struct changes changes;
    double *ends; /* by place */
};

static void append(struct changes *changes, struct change change)
{
    if (!change.bytes)
        return;
    XRESERVE(changes->items, changes->capacity, changes->count + 1);
    changes->items[changes->count++] = change;
}

static void hold(struct occupancy *occupancy, double ns, uint32_t buffer, int64_t bytes)
{
    occupancy->buffers[buffer].held += bytes;
    append(&occupancy->changes, (struct change){round(ns), bytes, buffer});
}

/* Returns whether the chunk was nowhere before. */
static bool place_chunk(struct occupancy *occupancy, uint32_t buffer, uint64_t chunk)
{
    struct occupant *occupant = &occupancy->buffers[buffer];
    if (!occupant->placed)
        occupant->placed =
            xcalloc(plan_chunk_count(&occupancy->analysis->plan, buffer), sizeof(bool));
    bool is_new = !occupant->placed[chunk];
    occupant->placed[chunk] = true;
    return is_new;
}

static uint64_t place_chunks(struct occupancy *occupancy, uint32_t buffer, uint64_t first,
                             uint64_t end)
{
    uint64_t bytes = 0;
    for (uint64_t chunk = first; chunk < end; chunk++)
        if (place_chunk(occupancy, buffer, chunk))
            bytes += plan_chunk_bytes(&occupancy->analysis->plan, buffer, (uint32_t)chunk, 1);
    return bytes;
}

/* The bytes that USE is the first to need on the device. */
static uint64_t new_bytes(struct occupancy *occupancy, struct use use)
{
    const struct plan *plan = &occupancy->analysis->plan;
    struct occupant *occupant = &occupancy->buffers[use.buffer];
    if (occupant->born)
        return 0;
    occupant->born = !plan->footprints || !use.footprint;
    if (occupant->born)
        return occupant->placed
                   ? place_chunks(occupancy, use.buffer, 0, plan_chunk_count(plan, use.buffer))
                   : profile_size(&plan->profile, use.buffer);
    uint64_t bytes = 0;
    for (size_t at = 0; at < use.footprint->range_count; at++) {
        struct chunk_cursor cursor = {.range = &use.footprint->ranges[at], .chunk = plan->chunk};
        while (cursor.range->writes && chunk_cursor_next(&cursor))
            bytes += place_chunks(occupancy, use.buffer, cursor.first, cursor.end);
    }
    return bytes;
}

static void note_step(void *context, const struct step_event *event)
{
    struct occupancy *occupancy = context;
    const struct profile *profile = &occupancy->analysis->plan.profile;
    struct moves in_place = plan_in_place_at(&occupancy->analysis->plan, event->step);
    for (size_t at = 0; at < in_place.count; at++) {
        struct move use = in_place.items[at];
        place_chunks(occupancy, use.buffer, use.first, use.first + use.count);
    }
    for (size_t at = 0; at < profile->steps[event->step].use_count; at++) {
        struct use use = step_use(profile, event->step, at);
        hold(occupancy, event->start, use.buffer, (int64_t)new_bytes(occupancy, use));
    }
    occupancy->ends[event->place] = event->end;
}

static void note_copy(void *context, const struct copy_event *event)
{
    struct occupancy *occupancy = context;
    bool is_new = !occupancy->buffers[event->buffer].born &&
                  place_chunk(occupancy, event->buffer, event->chunk);
    if (event->direction == TO_DEVICE)
        hold(occupancy, event->start, event->buffer, (int64_t)event->bytes);
    else if (!is_new)
        hold(occupancy, event->end, event->buffer, -(int64_t)event->bytes);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->ns != b->ns)
        return a->ns < b->ns ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? -1 : 1;
    return (a->buffer > b->buffer) - (a->buffer < b->buffer);
}

/* Appends the net effect on each buffer of the changes from FIRST to LAST, at the time of LAST.
 * SUMS, by buffer, is zero before and after. */
static void append_net(struct changes *merged, const struct change *first,
                       const struct change *last, int64_t *sums)
{
    for (const struct change *at = first; at <= last; at++)
        sums[at->buffer] += at->bytes;
    for (const struct change *at = first; at <= last; at++) {
        append(merged, (struct change){last->ns, sums[at->buffer], at->buffer});
        sums[at->buffer] = 0;
    }
}

static struct changes keep_fullest(const struct changes *all, double slot_ns, size_t buffer_count)
{
    struct changes merged = {0};
    int64_t *sums = xcalloc(buffer_count, sizeof *sums), total = 0;
    const struct change *unmerged = all->items, *end = all->items + all->count;
    for (const struct change *at = all->items; at < end;) {
        const struct change *fullest = at;
        int64_t most = INT64_MIN;
        double slot = floor(at->ns / slot_ns);
        for (; at < end && floor(at->ns / slot_ns) == slot; at++) {
            total += at->bytes;
            fullest = total > most ? at : fullest;
            most = total > most ? total : most;
        }
        append_net(&merged, unmerged, fullest, sums);
        unmerged = fullest + 1;
        /* What the slot leaves lasts until the next change, which may be far off. */
        if (unmerged < at && (at == end || floor(at->ns / slot_ns) > slot + 1)) {
            append_net(&merged, unmerged, at - 1, sums);
            unmerged = at;
        }
    }
    free(sums);
    return merged;
}

struct changes occupancy_of(const struct analysis *analysis, size_t slots)
{
    const struct profile *profile = &analysis->plan.profile;
    struct occupancy occupancy = {.analysis = analysis,
                                  .buffers =
                                      xcalloc(profile->buffer_count, sizeof(struct occupant)),
                                  .ends = xcalloc(profile->step_count, sizeof(double))};
    analysis_observe(analysis, &(struct timeline_observer){note_step, note_copy, &occupancy});
    for (uint32_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        uint32_t freed = analysis->lives[buffer].freed;
        if (freed != NO_STEP)
            hold(&occupancy, occupancy.ends[freed], buffer, -occupancy.buffers[buffer].held);
        free(occupancy.buffers[buffer].placed);
    }
    free(occupancy.buffers);
    free(occupancy.ends);

    struct changes all = occupancy.changes;
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_changes);
    if (all.count <= slots)
        return all;
    struct changes merged =
        keep_fullest(&all, fmax(analysis->predicted.ns, 1) / (double)slots, profile->buffer_count);
    free(all.items);
    return merged;
}
