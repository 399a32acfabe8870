/* Things put by for reuse, found by size or by age. All zeros is an empty shelf. */
#ifndef FRUGAL_SHIM_CORE_SIZE_CACHE_H
#define FRUGAL_SHIM_CORE_SIZE_CACHE_H

#include <stdint.h>

#include "shim/core/list.h"

struct shelved {
    uint64_t size;
    struct list_link by_age, by_size;
};

struct shelf {
    uint64_t bytes;
    struct list by_age; /* oldest first */
    struct list buckets[256];
};

#define SHELVED_RECORD(item, type) ((struct type *)((char *)(item)-offsetof(struct type, shelved)))

/* The list, linked by by_size, that has all items of SIZE and some others. */
static inline struct list *shelf_bucket(struct shelf *shelf, uint64_t size)
{
    return &shelf->buckets[size * 0x9e3779b97f4a7c15U >> 56];
}

static inline void shelf_put(struct shelf *shelf, struct shelved *item, uint64_t size)
{
    item->size = size;
    shelf->bytes += size;
    list_append(&shelf->by_age, &item->by_age);
    list_append(shelf_bucket(shelf, size), &item->by_size);
}

static inline void shelf_take(struct shelf *shelf, struct shelved *item)
{
    shelf->bytes -= item->size;
    list_remove(&shelf->by_age, &item->by_age);
    list_remove(shelf_bucket(shelf, item->size), &item->by_size);
}

static inline struct shelved *shelf_oldest(const struct shelf *shelf)
{
    return LIST_RECORD(shelf->by_age.first, shelved, by_age);
}

#endif
