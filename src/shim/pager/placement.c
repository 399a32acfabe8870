#include "shim/pager/placement.h"

#include "shim/pager/budget.h"
#include "shim/pager/guess.h"
#include "shim/pager/pins.h"
#include "shim/pager/residency.h"
#include "shim/pager/reuse.h"

/* With no plan, a swap evicts a chunk more than it must, if the budget has this many. The next
 * fetch can then cross the link beside the eviction that makes up for it, and not after. */
#define CHUNKS_FOR_A_SPARE 8

/* What the call being placed wants on the device. */
static struct {
    uint64_t stamp;
    uint64_t wanted, missing; /* bytes, without those of non-evictable buffers */
    bool has_data;            /* some of the missing ones need a copy */
    struct chunk **chunks;    /* the missing ones */
    size_t count, capacity;
} demand;

static bool needs_copy(const struct chunk *chunk)
{
    return chunk->place != NOWHERE && !chunk->cleared;
}

static void tally_chunk(struct operand *operand, struct chunk *chunk)
{
    if (chunk->wanted_in == demand.stamp || chunk->left_in == demand.stamp)
        return;
    chunk->wanted_in = demand.stamp;
    if (chunk->place == IN_PLACE && chunk_is_pinned(chunk)) {
        operand->in_place += chunk_size(chunk);
        return;
    }
    demand.wanted += chunk->owner->non_evictable ? 0 : chunk_size(chunk);
    if (chunk->place != ON_DEVICE &&
        shim_have_memory(ARRAY_RESERVE(demand.chunks, demand.capacity, demand.count + 1))) {
        demand.chunks[demand.count++] = chunk;
        demand.missing += chunk_size(chunk);
        demand.has_data |= needs_copy(chunk);
        chunk->missing_in = demand.stamp;
    }
}

static void tally_in_place(const struct working_set *set, const struct part *part)
{
    PART_EACH_CHUNK (chunk, set, part) {
        if (chunk->left_in != demand.stamp && chunk->place != ON_DEVICE)
            part_operand(set, part)->in_place += chunk_size(chunk);
        chunk->left_in = demand.stamp;
        chunk->surplus_at = chunk->place == ON_DEVICE ? residency_now() + 1 : 0;
    }
}

static void tally(struct working_set *set)
{
    demand.stamp++;
    demand.wanted = demand.missing = demand.count = 0;
    demand.has_data = false;
    WORKING_SET_EACH (operand, set) {
        operand->in_place = 0;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (part->kind == PART_IN_PLACE)
            tally_in_place(set, part);
    }
    WORKING_SET_EACH (operand, set) {
        struct paged_buffer *buffer = operand->buffer;
        if (operand->reach != REACH_WHOLE)
            continue;
        if (buffer_is_on_device(buffer)) {
            demand.wanted += buffer->non_evictable ? 0 : buffer->size;
            continue;
        }
        BUFFER_EACH_CHUNK (chunk, buffer) {
            tally_chunk(operand, chunk);
        }
    }
    WORKING_SET_EACH_PART (part, set) {
        if (part_operand(set, part)->reach == REACH_WHOLE)
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            tally_chunk(part_operand(set, part), chunk);
        }
    }
}

static void fetch(struct chunk *chunk, const struct placement *placement)
{
    bool is_planned = chunk->surplus_at > residency_now();
    if (placement->cause == CAUSE_DEMAND && needs_copy(chunk) && !is_planned) {
        shim.stats->demand_fetches += chunk->owner->last_demand != residency_now() + 1;
        shim.stats->demand_bytes += chunk_size(chunk);
        shim.stats->last_demand_step = shim.stats->steps - 1;
        chunk->owner->last_demand = residency_now() + 1;
    }
    residency_fetch(chunk, placement->cause);
}

static enum placement_outcome fetch_all(const struct placement *placement)
{
    for (size_t i = 0; i < demand.count; i++)
        fetch(demand.chunks[i], placement);
    return PLACED;
}

static bool make_room_for_all(const struct working_set *set, const struct placement *placement)
{
    struct eviction eviction = placement->eviction;
    eviction.spared = set;
    bool keeps_spare = demand.has_data && !eviction.next_use &&
                       residency_stored() > demand.missing &&
                       residency_budget() >= CHUNKS_FOR_A_SPARE * shim.chunk;
    return eviction_make_room(demand.missing + (keeps_spare ? shim.chunk : 0), &eviction) ||
           residency_has_room(demand.missing);
}

/* Leaves room for the chunks of other calls to pass through. */
static bool fits_with_ease(uint64_t bytes)
{
    return budget_allows(bytes + bytes / 3);
}

/* What goes to the device in an oversized step even at the cost of its other chunks: the arrays
 * that it is passed from pools, and its small buffers. Kernels tend to write those, or to read them
 * many times. */
static void choose_favoured(const struct working_set *set, struct working_set *favoured)
{
    WORKING_SET_EACH (operand, set) {
        if (guess_applies(operand))
            guess_arrays(operand, favoured);
    }
    if (!fits_with_ease(working_set_bytes(favoured)))
        working_set_clear(favoured);
    WORKING_SET_EACH (operand, favoured) {
        operand->buffer->stays_mapped = true;
        residency_touch(operand->buffer);
    }

    uint64_t bytes = working_set_bytes(favoured);
    WORKING_SET_EACH (operand, set) {
        uint64_t size = operand->buffer->size;
        if (operand->reach == REACH_WHOLE && buffer_is_small(size, residency_budget()) &&
            fits_with_ease(bytes += size))
            working_set_add(favoured, operand->buffer, 0, size, false);
    }
}

static bool find_room(const struct chunk *chunk, const struct placement *placement,
                      const struct paged_buffer *newcomer)
{
    struct eviction eviction = placement->eviction;
    eviction.newcomer = newcomer;
    return placement->mode < PLACE_IN_FREE_ROOM ? eviction_make_room(chunk_size(chunk), &eviction)
                                                : residency_reclaim(chunk_size(chunk));
}

static void fetch_favoured(const struct working_set *set, const struct placement *placement)
{
    struct working_set favoured;
    working_set_init(&favoured);
    choose_favoured(set, &favoured);
    pins_on_wanted(&favoured, +1);
    WORKING_SET_EACH_PART (part, &favoured) {
        PART_EACH_CHUNK (chunk, &favoured, part) {
            reuse_note_chunk(chunk, residency_now() + 1);
            if (chunk->missing_in == demand.stamp && chunk->place != ON_DEVICE &&
                find_room(chunk, placement, NULL))
                fetch(chunk, placement);
        }
    }
    pins_on_wanted(&favoured, -1);
    working_set_clear(&favoured);
}

static void fetch_what_fits(const struct working_set *set, const struct placement *placement)
{
    const struct paged_buffer *no_room_for = NULL;
    pins_on_wanted(set, +1);
    for (size_t i = 0; i < demand.count; i++) {
        struct chunk *chunk = demand.chunks[i];
        uint64_t size = chunk_size(chunk);
        if (chunk->owner == no_room_for ? residency_reclaim(size)
                                        : find_room(chunk, placement, chunk->owner))
            fetch(chunk, placement);
        else
            no_room_for = chunk->owner;
    }
    pins_on_wanted(set, -1);
}

static enum placement_outcome place_partly(struct working_set *set,
                                           const struct placement *placement)
{
    if (placement->mode != PLACE_WHERE_IT_IS) {
        fetch_favoured(set, placement);
        tally(set);
        fetch_what_fits(set, placement);
    }
    for (size_t i = 0; i < demand.count; i++) {
        struct chunk *chunk = demand.chunks[i];
        if (chunk->place == ON_DEVICE)
            continue;
        working_set_find(set, chunk->owner)->in_place += chunk_size(chunk);
        /* A buffer that can never be on the device whole is likely a pool that is filled later. */
        if (chunk->place != IN_PLACE)
            residency_map_in_place(chunk, chunk->owner->size > residency_budget(),
                                   placement->cause);
    }
    return PLACED;
}

/* Maps what the call does not want on the device but may reach. Managed memory is left to fault,
 * unless the recorder is about to scan all of it, which would push out what the call does want. */
static void map_the_rest(struct working_set *set)
{
    set->in_place = 0;
    WORKING_SET_EACH (operand, set) {
        set->in_place += operand->in_place;
        if (!operand_is_whole(operand) || buffer_is_mapped(operand->buffer))
            continue;
        BUFFER_EACH_CHUNK (chunk, operand->buffer) {
            bool unused = chunk->left_in != demand.stamp;
            bool may_fault = unused && chunk->owner->managed && !shim.records;
            if (!place_is_mapped(chunk->place) && !may_fault)
                residency_map_in_place(chunk, unused, CAUSE_DEMAND);
        }
    }
}

/* A kernel touches little of a pool, so evicting for all of one would move far more than it reads.
 */
static bool would_swap_a_pool(const struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (guess_applies(operand) && !buffer_is_on_device(operand->buffer))
            return !residency_reclaim(demand.missing);
    }
    return false;
}

/* Decides whether what the call lacks comes to the device, stays in place, or has to wait. */
static enum placement_outcome place_missing(struct working_set *set,
                                            const struct placement *placement)
{
    bool is_managed = set->count && set->items->buffer->managed;
    bool may_stay = is_managed || budget_allows_in_place() || placement->mode == PLACE_WHERE_IT_IS;
    bool wants_all = !may_stay || (placement->mode == PLACE_WHOLE && budget_allows(demand.wanted) &&
                                   !would_swap_a_pool(set));
    if (wants_all && placement->others_wait && !residency_reclaim(demand.missing))
        return PLACEMENT_BLOCKED;
    if (wants_all && make_room_for_all(set, placement))
        return fetch_all(placement);
    if (wants_all && placement->others_pin)
        return demand.missing ? PLACEMENT_BLOCKED : PLACED;
    if (may_stay)
        return place_partly(set, placement);
    return budget_exceed(set, demand.missing, placement->step) ? fetch_all(placement)
                                                               : PLACEMENT_REFUSED;
}

enum placement_outcome placement_arrange(struct working_set *set, const struct placement *placement)
{
    tally(set);
    bool over_limit = !shim.card->in_place && budget_is_overdrawn() && !placement->others_pin;
    enum placement_outcome outcome =
        demand.missing || over_limit ? place_missing(set, placement) : PLACED;
    if (outcome == PLACED)
        map_the_rest(set);
    return outcome;
}

uint64_t placement_missing(struct working_set *set)
{
    tally(set);
    return budget_allows(demand.wanted) && !would_swap_a_pool(set) ? demand.missing : 0;
}

bool placement_holds(const struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (operand_is_whole(operand) && !buffer_is_mapped(operand->buffer))
            return false;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (buffer_is_mapped(part_operand(set, part)->buffer))
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            if (!place_is_mapped(chunk->place))
                return false;
        }
    }
    return true;
}
