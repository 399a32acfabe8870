#include "match/move_index.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* Copies MOVES into the index from index AT on, sorted by place. KEYS is scratch. */
static bool sort_moves(struct move_index *index, const struct moves *moves, uint32_t at,
                       uint32_t *keys)
{
    const struct plan *plan = index->plan;
    uint32_t length = index->places.end - index->places.start;
    uint32_t *offsets = reallocarray(NULL, plan->profile.step_count + 1, sizeof *offsets);
    if (!offsets)
        return false;
    memset(offsets, 0xff, (plan->profile.step_count + 1) * sizeof *offsets);
    for (uint32_t offset = 0; offset < length; offset++)
        offsets[plan_step_at(plan, index->places.start + offset)] = offset;
    for (size_t i = 0; i < moves->count; i++)
        keys[i] = offsets[moves->items[i].before];
    free(offsets);

    struct groups by_place;
    bool ok = groups_build(&by_place, length, keys, NULL, moves->count);
    for (uint32_t offset = 0; ok && offset < length; offset++) {
        index->starts[offset] = at;
        struct group group = groups_at(&by_place, offset);
        for (uint32_t i = 0; i < group.count; i++)
            index->moves[at++] = moves->items[group.items[i]];
    }
    index->starts[length] = index->starts[length + 1] = at;
    groups_free(&by_place);
    return ok;
}

bool move_index_init(struct move_index *index, const struct plan *plan, struct span places,
                     const struct moves *evicted, const struct moves *moves)
{
    size_t most = evicted->count + moves->count + 1;
    *index = (struct move_index){
        .plan = plan,
        .places = places,
        .moves = calloc(most, sizeof *index->moves),
        .starts = calloc((size_t)(places.end - places.start) + 2, sizeof *index->starts),
    };
    uint32_t *keys = calloc(most, sizeof *keys);
    bool ok = index->moves && index->starts && keys &&
              sort_moves(index, moves, (uint32_t)evicted->count, keys);
    if (ok) {
        for (size_t i = 0; i < evicted->count; i++)
            index->moves[i] = evicted->items[i];
        uint32_t count = move_index_before(index, places.end).end;
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = index->moves[i].buffer;
            index->most_chunks =
                (uint32_t)max_u64(index->most_chunks, plan_chunk_count(plan, keys[i]));
        }
        ok = groups_build(&index->by_buffer, plan->profile.buffer_count, keys, NULL, count);
    }
    free(keys);
    return ok;
}

void move_index_free(struct move_index *index)
{
    free(index->moves);
    free(index->starts);
    groups_free(&index->by_buffer);
}

bool move_index_fates(const struct move_index *index, uint32_t buffer, struct group uses,
                      uint32_t place, uint8_t *fates)
{
    /* Where a use needs the whole buffer, only the moves between the nearest two matter. */
    bool whole = !index->plan->footprints && !index->plan->in_place.count;
    uint32_t next = group_rank(uses, place);
    uint32_t from = 0, until = NONE;
    if (whole && next > 0 && uses.items[next - 1] >= index->places.start)
        from = move_index_before(index, uses.items[next - 1]).end;
    if (next < uses.count && uses.items[next] < index->places.end)
        until = move_index_before(index, uses.items[next]).end;
    struct group moves = groups_at(&index->by_buffer, buffer);
    uint32_t i = group_rank(moves, from), end = group_rank(moves, until);
    if (i == end)
        return false;

    uint32_t made = move_index_before(index, place).end;
    memset(fates, CHUNK_STAYS, plan_chunk_count(index->plan, buffer));
    for (; i < end; i++) {
        const struct move *move = &index->moves[moves.items[i]];
        uint8_t *fate = fates + move->first;
        if (moves.items[i] < made)
            memset(fate, move->direction == TO_HOST ? CHUNK_EVICTED : CHUNK_STAYS, move->count);
        else if (move->direction == TO_HOST)
            for (uint32_t chunk = 0; chunk < move->count; chunk++)
                fate[chunk] = fate[chunk] == CHUNK_EVICTED ? CHUNK_EVICTED : CHUNK_LEAVES;
    }
    return true;
}
