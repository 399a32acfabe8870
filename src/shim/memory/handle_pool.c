#include "shim/memory/handle_pool.h"

#define FEW_HANDLES 48
/* Each join costs a handle a mapping. Merging it, and the split that may undo that, cost about
 * four. */
#define MOST_JOINS 16

/* How many of the first COUNT idle handles have at most SIZE bytes. */
static size_t count_up_to(const struct handle_pool *pool, size_t count, uint64_t size)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (pool->idle[middle]->size <= size)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* Each handle of a backing costs its own mapping calls, which take as long as copying a granule. */
static size_t most_handles(uint64_t size)
{
    return min_u64(max_u64(FEW_HANDLES, size / shim.granularity / 2), BACKING_MOST_HANDLES);
}

/* Picks the largest handles that fit in SIZE. `bytes` is what they leave. */
static struct supply join(const struct handle_pool *pool, uint64_t size)
{
    struct supply supply = {.action = SUPPLY_TAKE, .bytes = size};
    size_t below = pool->count;
    while (supply.count < most_handles(size) && (below = count_up_to(pool, below, supply.bytes))) {
        supply.items[supply.count++] = (uint32_t)--below;
        supply.bytes -= pool->idle[below]->size;
    }
    return supply;
}

static bool can_release(const struct handle_pool *pool, size_t index, const struct supply *spared)
{
    for (size_t i = 0; i < spared->count; i++)
        if (spared->items[i] == index)
            return false;
    return fence_passed(pool->idle[index]->digested);
}

/* The smallest handle that frees EXCESS, or else the largest. */
static struct supply release(const struct handle_pool *pool, uint64_t excess,
                             const struct supply *spared)
{
    size_t enough = count_up_to(pool, pool->count, excess - 1);
    for (size_t i = 0; i < pool->count; i++) {
        size_t index = enough + i < pool->count ? enough + i : pool->count - 1 - i;
        if (can_release(pool, index, spared))
            return (struct supply){
                .action = SUPPLY_RELEASE, .items = {(uint32_t)index}, .count = 1};
    }
    return (struct supply){.action = SUPPLY_WAIT};
}

/* Releases those of JOINED's handles that have long been of use only in joins, if there are
 * several. A host handle takes far longer to create than to map. */
static struct supply merge(const struct handle_pool *pool, const struct supply *joined)
{
    struct supply merged = {.action = SUPPLY_RELEASE};
    for (size_t i = 0; i < joined->count; i++) {
        const struct handle *handle = pool->idle[joined->items[i]];
        if (handle->location == AT_DEVICE && handle->joins >= MOST_JOINS &&
            fence_passed(handle->digested))
            merged.items[merged.count++] = joined->items[i];
    }
    return merged.count > 1 ? merged : *joined;
}

struct supply handle_pool_choose(const struct handle_pool *pool, uint64_t size, uint64_t total,
                                 uint64_t ceiling)
{
    /* Releasing too few to make room would only cost handles that the next chunks could reuse. */
    if (total - pool->idle_bytes + size > ceiling)
        return (struct supply){.action = SUPPLY_WAIT};

    struct supply joined = join(pool, size);
    /* Where there are too many to join, only the smallest are merged. One large handle would soon
     * be split again. */
    if (joined.bytes && total + size <= ceiling)
        joined = (struct supply){.bytes = size};
    else if (joined.bytes && joined.count == most_handles(size))
        joined.bytes += pool->idle[joined.items[--joined.count]]->size;
    if (total + joined.bytes > ceiling)
        return release(pool, total + joined.bytes - ceiling, &joined);
    if (joined.bytes)
        return (struct supply){.action = SUPPLY_CREATE, .bytes = joined.bytes};
    return merge(pool, &joined);
}

struct handle *handle_pool_take(struct handle_pool *pool, const struct supply *supply)
{
    struct handle *backing = NULL;
    for (size_t i = 0; i < supply->count; i++) {
        size_t index = supply->items[i];
        struct handle *handle = pool->idle[index];
        memmove(pool->idle + index, pool->idle + index + 1,
                (--pool->count - index) * sizeof *pool->idle);
        pool->idle_bytes -= handle->size;
        handle->joins = supply->count > 1 ? handle->joins + 1 : 0;
        handle->rest = backing;
        backing = handle;
    }
    return backing;
}

void handle_pool_give(struct handle_pool *pool, struct handle *backing)
{
    for (; backing && shim_have_memory(ARRAY_RESERVE(pool->idle, pool->capacity, pool->count + 1));
         backing = backing->rest) {
        size_t index = count_up_to(pool, pool->count, backing->size);
        memmove(pool->idle + index + 1, pool->idle + index,
                (pool->count++ - index) * sizeof *pool->idle);
        pool->idle[index] = backing;
        pool->idle_bytes += backing->size;
    }
}

void handle_pool_clear(struct handle_pool *pool)
{
    free(pool->idle);
    *pool = (struct handle_pool){0};
}
