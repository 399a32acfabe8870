#include "planner/schedule/host_limit.h"

#include <stdlib.h>

#include "base/xalloc.h"
#include "planner/schedule/list_scheduler.h"
#include "timeline/facts.h"
#include "timeline/walk.h"

#define NONE SIZE_MAX

/* A move of one chunk. */
struct hop {
    struct move move;
    size_t previous, next; /* the same chunk's */
    bool done, struck;
};

struct fitter {
    struct walk walk;
    uint64_t limit;
    struct hop *hops;
    size_t *sequence; /* hops, as they were done */
    size_t hop_count, done_count;
    size_t waiting[2], issued; /* by direction, the first hop that may be waiting; and the end */
    struct heap clean;         /* prefetches that left a clean copy, the last needed first */
};

static void list_hops(struct fitter *fitter, const struct plan *plan)
{
    for (size_t index = 0; index < plan->moves.count; index++)
        fitter->hop_count += plan->moves.items[index].count;
    fitter->hops = xcalloc(fitter->hop_count, sizeof *fitter->hops);
    fitter->sequence = xcalloc(fitter->hop_count, sizeof *fitter->sequence);

    size_t **latest = xcalloc(plan->profile.buffer_count, sizeof *latest); /* counted from 1 */
    size_t count = 0;
    for (size_t index = 0; index < plan->moves.count; index++) {
        struct move move = plan->moves.items[index];
        if (!latest[move.buffer])
            latest[move.buffer] = xcalloc(plan_chunk_count(plan, move.buffer), sizeof **latest);
        uint32_t end = move.first + move.count;
        for (move.count = 1; move.first < end; move.first++) {
            size_t previous = latest[move.buffer][move.first] - 1;
            if (previous != NONE)
                fitter->hops[previous].next = count;
            fitter->hops[count++] = (struct hop){.move = move, .previous = previous, .next = NONE};
            latest[move.buffer][move.first] = count;
        }
    }
    for (size_t buffer = 0; buffer < plan->profile.buffer_count; buffer++)
        free(latest[buffer]);
    free(latest);
}

/* Whether the chunk that HOP fetched is still on the device, with its copy on the host. */
static bool holds_copy(const struct fitter *fitter, const struct hop *hop)
{
    size_t next = hop->next;
    while (next != NONE && fitter->hops[next].struck)
        next = fitter->hops[next].next;
    return (next == NONE || !fitter->hops[next].done) &&
           walk_is_clean(&fitter->walk, hop->move.buffer, hop->move.first);
}

static bool make_host_room(struct fitter *fitter, uint64_t bytes)
{
    while (fitter->walk.host + bytes > fitter->limit) {
        if (!fitter->clean.count)
            return false;
        struct hop *hop = &fitter->hops[heap_pop(&fitter->clean).value];
        if (holds_copy(fitter, hop)) {
            hop->move.release = true;
            walk_release(&fitter->walk, hop->move.buffer, hop->move.first);
        }
    }
    return true;
}

/* Does the next waiting hop in DIRECTION. Returns false if there is none or no room for it. */
static bool do_next(struct fitter *fitter, enum direction direction)
{
    struct walk *walk = &fitter->walk;
    size_t *at = &fitter->waiting[direction];
    struct hop *hop = NULL;
    for (; !hop && *at < fitter->issued; *at += !hop) {
        hop = &fitter->hops[*at];
        if (hop->move.direction != direction || hop->done || hop->struck ||
            walk->buffers[hop->move.buffer].freed)
            hop = NULL;
    }
    if (!hop)
        return false;

    uint32_t buffer = hop->move.buffer, chunk = hop->move.first;
    uint64_t bytes = walk_chunk_bytes(walk, buffer, chunk);
    if (direction == TO_HOST) {
        if (!walk_is_clean(walk, buffer, chunk) && !make_host_room(fitter, bytes))
            return false;
        walk_offload(walk, buffer, chunk);
    } else {
        if (bytes > walk->free)
            return false;
        walk_prefetch(walk, buffer, chunk);
        heap_push(&fitter->clean, -(double)hop->next, *at);
    }
    hop->done = true;
    hop->move.before = order_step_at(walk->order, walk->place);
    fitter->sequence[fitter->done_count++] = *at;
    return true;
}

static bool fit_step(struct fitter *fitter, uint32_t step)
{
    while (do_next(fitter, TO_HOST))
        continue;
    while (fitter->issued < fitter->hop_count && fitter->hops[fitter->issued].move.before == step) {
        struct hop *hop = &fitter->hops[fitter->issued++];
        /* A chunk that is wanted back before it could leave stays. */
        if (hop->move.direction == TO_DEVICE && !fitter->hops[hop->previous].done)
            hop->struck = fitter->hops[hop->previous].struck = true;
        while (do_next(fitter, TO_HOST))
            continue;
    }
    while (do_next(fitter, TO_HOST) || do_next(fitter, TO_DEVICE))
        continue;
    return fitter->waiting[TO_DEVICE] == fitter->issued && walk_step(&fitter->walk) == WALK_OK;
}

bool host_fit(struct plan *plan, uint64_t limit)
{
    struct fitter fitter = {.limit = limit};
    list_hops(&fitter, plan);
    walk_begin(&fitter.walk, plan, NULL);
    bool fits = true;
    for (size_t place = 0; fits && place < plan->profile.step_count; place++)
        fits = fit_step(&fitter, plan_step_at(plan, place));
    if (fits) {
        plan->moves.count = 0;
        for (size_t index = 0; index < fitter.done_count; index++)
            moves_append(&plan->moves, fitter.hops[fitter.sequence[index]].move);
    }
    walk_end(&fitter.walk);
    free(fitter.hops);
    free(fitter.sequence);
    free(fitter.clean.items);
    return fits;
}
