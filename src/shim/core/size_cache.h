/* Things put by for reuse, found by size or by age. All zeros is an empty cache. */
#ifndef FRUGAL_SHIM_CORE_SIZE_CACHE_H
#define FRUGAL_SHIM_CORE_SIZE_CACHE_H

#include <stdint.h>

#include "shim/core/list.h"

struct cache_entry {
    uint64_t size;
    struct list_link by_age, by_size;
};

struct size_cache {
    uint64_t bytes;
    struct list by_age; /* oldest first */
    struct list buckets[256];
};

#define CACHED_RECORD(item, type)                                                                  \
    ((struct type *)((char *)(item)-offsetof(struct type, cache_entry)))

/* The list, linked by by_size, that has all items of SIZE and some others. */
static inline struct list *size_cache_bucket(struct size_cache *size_cache, uint64_t size)
{
    return &size_cache->buckets[size * 0x9e3779b97f4a7c15U >> 56];
}

static inline void size_cache_put(struct size_cache *size_cache, struct cache_entry *item,
                                  uint64_t size)
{
    item->size = size;
    size_cache->bytes += size;
    list_append(&size_cache->by_age, &item->by_age);
    list_append(size_cache_bucket(size_cache, size), &item->by_size);
}

static inline void size_cache_take(struct size_cache *size_cache, struct cache_entry *item)
{
    size_cache->bytes -= item->size;
    list_remove(&size_cache->by_age, &item->by_age);
    list_remove(size_cache_bucket(size_cache, item->size), &item->by_size);
}

static inline struct cache_entry *size_cache_oldest(const struct size_cache *size_cache)
{
    return LIST_RECORD(size_cache->by_age.first, cache_entry, by_age);
}

#endif
