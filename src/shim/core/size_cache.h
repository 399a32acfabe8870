/* Things kept for reuse, found by size or by age. All zeros is an empty cache. */
#ifndef FRUGAL_SHIM_CORE_SIZE_CACHE_H
#define FRUGAL_SHIM_CORE_SIZE_CACHE_H

#include <stddef.h>
#include <stdint.h>
#include <utlist.h>

struct cache_entry {
    uint64_t size;
    struct cache_entry *older, *newer; /* among all */
    struct cache_entry *prev, *next;   /* in its bucket */
};

struct size_cache {
    uint64_t bytes;
    struct cache_entry *oldest;
    struct cache_entry *buckets[256];
};

#define CACHED_RECORD(item, type)                                                                  \
    ((struct type *)((char *)(item)-offsetof(struct type, cache_entry)))

/* The list, linked by `next`, that has all items of SIZE and some others. */
static inline struct cache_entry **size_cache_bucket(struct size_cache *cache, uint64_t size)
{
    return &cache->buckets[size * 0x9e3779b97f4a7c15U >> 56];
}

static inline void size_cache_put(struct size_cache *cache, struct cache_entry *item, uint64_t size)
{
    struct cache_entry **bucket = size_cache_bucket(cache, size);
    item->size = size;
    cache->bytes += size;
    DL_APPEND2(cache->oldest, item, older, newer);
    DL_APPEND(*bucket, item);
}

static inline void size_cache_take(struct size_cache *cache, struct cache_entry *item)
{
    struct cache_entry **bucket = size_cache_bucket(cache, item->size);
    cache->bytes -= item->size;
    DL_DELETE2(cache->oldest, item, older, newer);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot tell that ITEM is listed */
    DL_DELETE(*bucket, item);
}

#endif
