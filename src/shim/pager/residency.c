#include "shim/pager/residency.h"

#include "shim/memory/arena.h"
#include "shim/mover/mover.h"

/* How many of the least recently used buffers are weighed as victims, which keeps the cost flat. */
#define CANDIDATES 64

struct residency residency;

static struct list by_use; /* live buffers with chunks on the device, least recent first */
static struct size_cache cache;

void residency_stop(void)
{
    memset(&residency, 0, sizeof residency);
    memset(&cache, 0, sizeof cache);
    by_use = (struct list){0};
}

void residency_touch(struct paged_buffer *buffer)
{
    list_remove(&by_use, &buffer->by_use);
    if (buffer->on_device && !buffer->kept && !buffer->freed)
        list_append(&by_use, &buffer->by_use);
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
        working_set_add(residency.displaced, chunk->owner, chunk_offset(chunk), 1, false);
}

static bool can_leave(const struct chunk *chunk)
{
    return chunk->place == ON_DEVICE && !chunk->pins && !chunk->owner->pins && !chunk->owner->kept;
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

static void discard(struct paged_buffer *buffer)
{
    for (uint32_t i = 0; i < buffer->chunk_count; i++)
        if (buffer->chunks[i].place == ON_DEVICE)
            send(&buffer->chunks[i], NOWHERE);
    arena_retire(buffer);
}

static bool discard_oldest_cached(void)
{
    struct cache_entry *oldest = size_cache_oldest(&cache);
    if (oldest) {
        size_cache_take(&cache, oldest);
        discard(CACHED_RECORD(oldest, paged_buffer));
    }
    return oldest;
}

bool residency_reclaim(uint64_t bytes)
{
    /* Room that is still being copied out comes later than a spare's would. */
    uint64_t slow = mover_leaving();
    while (!has_room(bytes + slow) && discard_oldest_cached())
        continue;
    return has_room(bytes);
}

static struct chunk *first_to_leave(struct paged_buffer *buffer)
{
    for (uint32_t i = 0; !buffer->pins && i < buffer->chunk_count; i++)
        if (can_leave(&buffer->chunks[i]))
            return &buffer->chunks[i];
    return NULL;
}

static bool users_have_finished(const struct paged_buffer *buffer)
{
    for (size_t i = 0; i < buffer->users.count; i++)
        if (!fence_poll(buffer->users.items[i]))
            return false;
    return true;
}

/* Without a plan, one whose users have finished comes first: another's may be waiting for the very
 * step that wants the room. */
static struct paged_buffer *choose_victim(void)
{
    struct paged_buffer *best = NULL;
    uint64_t farthest = 0;
    unsigned weighed = 0;
    LIST_EACH (candidate, by_use, paged_buffer, by_use) {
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
    for (struct paged_buffer *victim; !has_room(bytes) && (victim = choose_victim());)
        for (uint32_t i = 0; i < victim->chunk_count && !has_room(bytes); i++)
            residency_send(&victim->chunks[i], ON_HOST);
    return has_room(bytes);
}

void residency_evict_all(void)
{
    residency_make_room(residency.budget + 1);
}

void residency_cache(struct paged_buffer *buffer)
{
    residency_touch(buffer);
    for (uint32_t i = 0; i < buffer->chunk_count; i++) {
        struct chunk *chunk = &buffer->chunks[i];
        if (chunk->place == ON_HOST)
            chunk->place = NOWHERE;
        mover_forget_copy(chunk);
    }
    /* A peer's right of access must not pass to the next owner. */
    if (buffer->on_device && !buffer->shared)
        size_cache_put(&cache, &buffer->cache_entry, buffer->size);
    else
        discard(buffer);
}

struct paged_buffer *residency_take_cached(uint64_t size, const struct tracked_stream *tracked)
{
    LIST_EACH (item, *size_cache_bucket(&cache, size), cache_entry, by_size) {
        struct paged_buffer *cached = CACHED_RECORD(item, paged_buffer);
        if (item->size == size &&
            (cached->freed_at.tracked == tracked || fence_poll(cached->freed_at))) {
            size_cache_take(&cache, item);
            return cached;
        }
    }
    return NULL;
}
