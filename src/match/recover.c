/* Advice after a jump. Nothing is known then of where chunks are, so it states the whole of the
 * residency that the plan expects. */
#include <stdlib.h>

#include "base/array.h"
#include "match/follower.h"

/* A repair visits every buffer. So that a program which strays at every other step stays cheap,
 * each step pays for a few visits, and repairs wait while too many are unpaid. */
enum { REPAIRS_ON_CREDIT = 8, VISITS_ON_CREDIT = 4096 };

enum { RANK_OFFLOAD, RANK_NAMED, RANK_LATER };

static void queue(struct follower *follower, struct advice advice, uint64_t rank)
{
    /* Without memory the advice is lost, and the pager fetches on demand. */
    size_t count = follower->repair_count;
    if (!ARRAY_RESERVE(follower->repairs, follower->repair_capacity, count + 1))
        return;
    advice.now = rank < RANK_LATER;
    follower->repairs[follower->repair_count++] = (struct ranked_advice){advice, rank, count};
}

static void repair_run(struct follower *follower, uint32_t buffer, struct span chunks,
                       enum chunk_fate fate, uint64_t distance)
{
    uint32_t count = chunks.end - chunks.start;
    if (fate == CHUNK_AWAY)
        queue(follower, follower_advice(follower, buffer, chunks.start, count, TO_HOST),
              RANK_OFFLOAD);
    else if (fate == CHUNK_STAYS && distance != UINT64_MAX)
        queue(follower, follower_advice(follower, buffer, chunks.start, count, TO_DEVICE),
              RANK_LATER + distance);
}

static void repair_buffer(struct follower *follower, struct position position, uint32_t buffer)
{
    uint64_t distance = follower_distance(follower, position, buffer);
    uint32_t count = plan_chunk_count(follower->plan, buffer);
    uint8_t *fates = follower->fates;
    if (!move_index_fates(&follower->schedules[position.steady], buffer,
                          groups_at(&follower->uses, buffer), position.place, fates)) {
        repair_run(follower, buffer, (struct span){0, count}, CHUNK_STAYS, distance);
        return;
    }
    for (uint32_t start = 0, end = 1; end <= count; end++) {
        if (end == count || fates[end] != fates[start]) {
            repair_run(follower, buffer, (struct span){start, end}, fates[start], distance);
            start = end;
        }
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked_advice *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}

void follower_recover(struct follower *follower, struct position position,
                      const struct launch *launch)
{
    struct buffer_map *map = &follower->map;
    if (follower->repair_debt > (uint64_t)map->bound_count * REPAIRS_ON_CREDIT + VISITS_ON_CREDIT)
        return;
    follower->repair_debt += map->bound_count;
    follower->repair_owed = false;

    uint64_t now = map->comparisons += 2, chunk = follower->plan->chunk;
    for (size_t i = 0; i < launch->naming.count; i++) {
        struct live_buffer *live = launch->naming.buffers[i];
        uint32_t count = (uint32_t)((live->bytes + chunk - 1) / chunk);
        if (live->used && live->seen != now)
            queue(follower, (struct advice){live, 0, count, TO_DEVICE, false, true}, RANK_NAMED);
        live->seen = now;
    }
    for (uint32_t i = 0; i < map->bound_count; i++) {
        const struct live_buffer *live = map->bindings[map->bound[i]].live;
        if (live->used && live->seen != now)
            repair_buffer(follower, position, map->bound[i]);
    }
    if (follower->repair_count)
        qsort(follower->repairs, follower->repair_count, sizeof *follower->repairs, by_rank);
}
