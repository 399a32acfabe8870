/* The idle handles at one location, and how to make a chunk's backing from them.
 *
 * Creating and releasing a handle cost about as much as copying it. So a backing joins idle handles
 * of other sizes, and a handle is released only to make a smaller or larger one. Small handles end
 * up in chunks that stay, and more are split off. That would go on until all were small, so those
 * that are only ever joined are merged. */
#ifndef FRUGAL_SHIM_MEMORY_HANDLE_POOL_H
#define FRUGAL_SHIM_MEMORY_HANDLE_POOL_H

#include "shim/memory/vmm.h"

#define BACKING_MOST_HANDLES 128

/* All zeros is empty. */
struct handle_pool {
    struct handle **idle; /* smallest first */
    size_t count, capacity;
    uint64_t idle_bytes;
};

/* The next thing to do for a backing. It is valid until the pool changes. */
struct supply {
    enum { SUPPLY_WAIT, SUPPLY_TAKE, SUPPLY_CREATE, SUPPLY_RELEASE } action;
    uint64_t bytes;                       /* to create */
    uint32_t items[BACKING_MOST_HANDLES]; /* indexes into `idle`, descending: to take, or release */
    size_t count;
};

/* For a backing of SIZE, which may be 0, when the location's handles come to TOTAL and may come to
 * CEILING. Changes nothing. */
struct supply handle_pool_choose(const struct handle_pool *pool, uint64_t size, uint64_t total,
                                 uint64_t ceiling);

/* Removes SUPPLY's items, and returns them as a backing. */
struct handle *handle_pool_take(struct handle_pool *pool, const struct supply *supply);

/* Makes each handle of BACKING, which may be NULL, idle. Fails the shim if memory runs out. */
void handle_pool_give(struct handle_pool *pool, struct handle *backing);

/* Forgets the handles, which vmm_stop releases. */
void handle_pool_clear(struct handle_pool *pool);

#endif
