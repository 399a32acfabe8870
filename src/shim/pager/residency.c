#include "shim/pager/residency.h"

#include "shim/memory/arena.h"
#include "shim/mover/mover.h"

/* How many of the least recently used buffers are weighed as victims, which keeps the cost flat. */
#define CANDIDATES 64

struct residency residency;

static struct list by_use; /* live buffers with chunks on the device, least recent first */
static struct shelf spares;

void residency_stop(void)
{
    memset(&residency, 0, sizeof residency);
    memset(&spares, 0, sizeof spares);
    by_use = (struct list){0};
}

void residency_touch(struct allocation *allocation)
{
    list_remove(&by_use, &allocation->by_use);
    if (allocation->on_device && !allocation->kept && !allocation->freed)
        list_append(&by_use, &allocation->by_use);
}

void residency_bring(struct chunk *chunk)
{
    bool with_data = chunk->place == ON_HOST;
    chunk->place = ON_DEVICE;
    chunk->owner->on_device++;
    residency.held += chunk_size(chunk);
    residency_touch(chunk->owner);
    mover_bring(chunk, with_data, max_u64(residency.budget, residency.held));
}

static void send(struct chunk *chunk, enum place place)
{
    chunk->place = place;
    chunk->gives_up_copy = false;
    if (!--chunk->owner->on_device)
        residency_touch(chunk->owner);
    residency.held -= chunk_size(chunk);
    mover_send(chunk, place == ON_HOST);
    if (residency.displaced && place == ON_HOST)
        needs_add(residency.displaced, chunk->owner, chunk_offset(chunk), 1, false);
}

static bool can_leave(const struct chunk *chunk)
{
    return chunk->place == ON_DEVICE && !chunk->claims && !chunk->owner->claims &&
           !chunk->owner->kept;
}

void residency_send(struct chunk *chunk, enum place place)
{
    if (can_leave(chunk))
        send(chunk, place);
}

static bool has_room(uint64_t bytes)
{
    return residency.held + bytes <= residency.budget;
}

static void discard(struct allocation *allocation)
{
    for (uint32_t i = 0; i < allocation->chunk_count; i++)
        if (allocation->chunks[i].place == ON_DEVICE)
            send(&allocation->chunks[i], NOWHERE);
    arena_retire(allocation);
}

static bool discard_oldest_spare(void)
{
    struct shelved *oldest = shelf_oldest(&spares);
    if (oldest) {
        shelf_take(&spares, oldest);
        discard(SHELVED_RECORD(oldest, allocation));
    }
    return oldest;
}

bool residency_reclaim(uint64_t bytes)
{
    /* Room that is still being copied out comes later than a spare's would. */
    uint64_t slow = mover_leaving();
    while (!has_room(bytes + slow) && discard_oldest_spare())
        continue;
    return has_room(bytes);
}

static struct chunk *first_to_leave(struct allocation *allocation)
{
    for (uint32_t i = 0; !allocation->claims && i < allocation->chunk_count; i++)
        if (can_leave(&allocation->chunks[i]))
            return &allocation->chunks[i];
    return NULL;
}

static bool users_have_finished(const struct allocation *allocation)
{
    for (size_t i = 0; i < allocation->users.count; i++)
        if (!mark_poll(allocation->users.items[i]))
            return false;
    return true;
}

/* Without a plan, one whose users have finished comes first: another's may be waiting for the very
 * step that wants the room. */
static struct allocation *choose_victim(void)
{
    struct allocation *best = NULL;
    uint64_t farthest = 0;
    unsigned weighed = 0;
    LIST_EACH (candidate, by_use, allocation, by_use) {
        if (!first_to_leave(candidate))
            continue;
        uint64_t distance = residency.next_use               ? residency.next_use(candidate)
                            : users_have_finished(candidate) ? UINT64_MAX
                                                             : 0;
        if (!best || distance > farthest) {
            best = candidate;
            farthest = distance;
        }
        if (farthest == UINT64_MAX || ++weighed == CANDIDATES)
            break;
    }
    return best;
}

bool residency_make_room(uint64_t bytes)
{
    residency_reclaim(bytes);
    for (struct allocation *victim; !has_room(bytes) && (victim = choose_victim());)
        for (uint32_t i = 0; i < victim->chunk_count && !has_room(bytes); i++)
            residency_send(&victim->chunks[i], ON_HOST);
    return has_room(bytes);
}

void residency_evict_all(void)
{
    residency_make_room(residency.budget + 1);
}

void residency_shelve(struct allocation *allocation)
{
    residency_touch(allocation);
    for (uint32_t i = 0; i < allocation->chunk_count; i++) {
        struct chunk *chunk = &allocation->chunks[i];
        if (chunk->place == ON_HOST)
            chunk->place = NOWHERE;
        mover_forget_copy(chunk);
    }
    /* A peer's right of access must not pass to the next owner. */
    if (allocation->on_device && !allocation->shared)
        shelf_put(&spares, &allocation->shelved, allocation->size);
    else
        discard(allocation);
}

struct allocation *residency_unshelve(uint64_t size, const struct lane *lane)
{
    LIST_EACH (item, *shelf_bucket(&spares, size), shelved, by_size) {
        struct allocation *spare = SHELVED_RECORD(item, allocation);
        if (item->size == size && (spare->freed_at.lane == lane || mark_poll(spare->freed_at))) {
            shelf_take(&spares, item);
            return spare;
        }
    }
    return NULL;
}
