#include "shim/pager/residency.h"

#include "shim/memory/arena.h"
#include "shim/memory/vmm.h"
#include "shim/mover/mover.h"

/* Cached allocations and idle handles may add this share to the most that live buffers have held.
 */
#define CACHE_SHARE 8

static struct {
    uint64_t budget, held, cached, now;
    uint64_t stored;                 /* the bytes of chunks placed in the store */
    uint64_t most_live, most_stored; /* on the device, and in the store */
    struct paged_buffer *candidates;
    struct size_cache cache;
} table;

void residency_start(uint64_t expected)
{
    table.most_live = expected;
}

void residency_stop(void)
{
    memset(&table, 0, sizeof table);
}

uint64_t residency_budget(void)
{
    return table.budget;
}

void residency_set_budget(uint64_t budget)
{
    table.budget = budget;
}

uint64_t residency_held(void)
{
    return table.held;
}

uint64_t residency_cached(void)
{
    return table.cached;
}

uint64_t residency_now(void)
{
    return table.now;
}

void residency_tick(void)
{
    table.now++;
}

struct paged_buffer *residency_candidates(void)
{
    return table.candidates;
}

void residency_touch(struct paged_buffer *buffer)
{
    if (buffer->lru_prev)
        DL_DELETE2(table.candidates, buffer, lru_prev, lru_next);
    buffer->lru_prev = NULL;
    if (!buffer->device_bytes || buffer->kept || buffer->freed)
        return;
    if (buffer->stays_mapped)
        DL_PREPEND2(table.candidates, buffer, lru_prev, lru_next);
    else
        DL_APPEND2(table.candidates, buffer, lru_prev, lru_next);
}

static void count(const struct chunk *chunk, int sign)
{
    struct paged_buffer *buffer = chunk->owner;
    uint64_t change = (uint64_t)sign * chunk_size(chunk);
    if (chunk->place == ON_DEVICE) {
        buffer->device_bytes += change;
        table.held += change;
        table.cached += buffer->cached ? change : 0;
    } else if (chunk->place != NOWHERE) {
        buffer->in_place_bytes += chunk->place == IN_PLACE ? change : 0;
        table.stored += change;
    }
}

static void set_place(struct chunk *chunk, enum place place)
{
    if (chunk->prefetched_at > chunk->owner->last_use)
        shim.stats->wasted += chunk_size(chunk);
    chunk->prefetched_at = 0;
    count(chunk, -1);
    chunk->place = place;
    count(chunk, +1);
    if (place == ON_DEVICE || !chunk->owner->device_bytes)
        residency_touch(chunk->owner);
}

/* What live buffers, cached allocations and idle handles may come to, however large the budget. */
static uint64_t cache_ceiling(void)
{
    return table.most_live + max_u64(table.most_live / CACHE_SHARE, 2 * shim.chunk);
}

/* A fetch waits for the memory of freed buffers before it takes more from the driver, but never for
 * a copy while the budget has room. */
static uint64_t device_ceiling(void)
{
    table.most_live = max_u64(table.most_live, table.held - table.cached);
    uint64_t wanted = max_u64(cache_ceiling() + mover_saving(), vmm_bytes(AT_DEVICE));
    return max_u64(min_u64(wanted, table.budget), table.held);
}

/* Copies that only spare later evictions may take as much again as the evicted chunks. */
static uint64_t store_ceiling(void)
{
    return max_u64(2 * table.most_stored, table.stored);
}

static void move(struct chunk *chunk, struct move_request request)
{
    request.from = chunk->place;
    request.overlaps &= place_is_mapped(request.from) && place_is_mapped(request.to);
    set_place(chunk, request.to);
    if (request.to == ON_DEVICE)
        table.most_stored = max_u64(table.most_stored, table.stored);
    request.ceiling = request.to == ON_DEVICE ? device_ceiling() : store_ceiling();
    mover_request(chunk, &request);
}

void residency_fetch(struct chunk *chunk)
{
    move(chunk, (struct move_request){.to = ON_DEVICE});
}

void residency_prefetch(struct chunk *chunk, bool release)
{
    move(chunk, (struct move_request){.to = ON_DEVICE,
                                      .overlaps = chunk->owner->stays_mapped,
                                      .releases_copy = release});
    chunk->prefetched_at = chunk->last_use = table.now + 1;
}

void residency_evict(struct chunk *chunk)
{
    enum place place = chunk->owner->stays_mapped ? IN_PLACE : IN_STORE;
    move(chunk, (struct move_request){.to = place, .overlaps = true});
}

void residency_drop(struct chunk *chunk)
{
    if (place_is_mapped(chunk->place) || chunk->jobs) {
        move(chunk, (struct move_request){.to = NOWHERE});
        return;
    }
    set_place(chunk, NOWHERE);
    mover_forget_copy(chunk);
}

void residency_map_in_place(struct chunk *chunk, bool unused)
{
    move(chunk, (struct move_request){.to = IN_PLACE, .clears = unused && chunk->place == NOWHERE});
}

void residency_correct(struct chunk *chunk)
{
    enum place place = mover_place(chunk);
    if (place != chunk->place)
        set_place(chunk, place);
}

static void discard(struct paged_buffer *buffer)
{
    BUFFER_EACH_CHUNK (chunk, buffer) {
        if (chunk->place != NOWHERE)
            residency_drop(chunk);
    }
    arena_retire(buffer);
}

static void uncache(struct paged_buffer *buffer)
{
    size_cache_take(&table.cache, &buffer->cache_entry);
    table.cached -= buffer->device_bytes;
    buffer->cached = false;
}

bool residency_reclaim(uint64_t bytes)
{
    /* Room that is still being copied out comes later than a cached allocation's would. */
    uint64_t slow = mover_leaving();
    uint64_t live = min_u64(table.held - table.cached + bytes, table.budget);
    table.most_live = max_u64(table.most_live, live);
    while (table.cache.oldest &&
           (!residency_has_room(bytes + slow) || table.held + bytes > cache_ceiling())) {
        struct paged_buffer *oldest = CACHED_RECORD(table.cache.oldest, paged_buffer);
        uncache(oldest);
        discard(oldest);
    }
    return residency_has_room(bytes);
}

void residency_cache(struct paged_buffer *buffer)
{
    residency_touch(buffer);
    BUFFER_EACH_CHUNK (chunk, buffer) {
        chunk->has_starts = false;
        if (chunk->place == ON_DEVICE) {
            set_place(chunk, ON_DEVICE);
            mover_forget_copy(chunk);
        } else if (chunk->place != NOWHERE) {
            residency_drop(chunk);
        }
    }
    /* A peer's right of access must not pass to the next owner. */
    if (!buffer->device_bytes || buffer->shared) {
        discard(buffer);
        return;
    }
    size_cache_put(&table.cache, &buffer->cache_entry, buffer->size);
    table.cached += buffer->device_bytes;
    buffer->cached = true;
}

struct paged_buffer *residency_take_cached(uint64_t size, const struct tracked_stream *tracked)
{
    for (struct cache_entry *item = *size_cache_bucket(&table.cache, size); item;
         item = item->next) {
        struct paged_buffer *buffer = CACHED_RECORD(item, paged_buffer);
        if (item->size == size &&
            (buffer->freed_at.tracked == tracked || fence_poll(buffer->freed_at))) {
            uncache(buffer);
            buffer->last_use = buffer->last_whole_use = buffer->last_oversized_use = 0;
            buffer->stays_mapped = buffer->subdivided = false;
            return buffer;
        }
    }
    return NULL;
}
