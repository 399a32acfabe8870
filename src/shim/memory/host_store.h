/* Page-locked host memory for the chunks' copies. It is handed out by the granule, adjacent where
 * it can be, so that no byte of a limit is lost to fragments. */
#ifndef FRUGAL_SHIM_MEMORY_HOST_STORE_H
#define FRUGAL_SHIM_MEMORY_HOST_STORE_H

#include "shim/core/state.h"

/* Locks EXPECTED bytes now, since locking is slow. Fails the shim if it cannot. */
bool host_store_start(uint64_t expected);

/* The memory itself goes with the context. */
void host_store_stop(void);

/* The most that it may hold, and in *SOURCE what says so. */
uint64_t host_store_limit(const char **source);

/* A malloc'd list of the pages for SIZE bytes, or NULL if too few are free. */
char **host_store_take(uint64_t size);

/* Frees the list too. */
void host_store_give(char **pages, uint64_t size);

/* How many of the pages from FIRST on, of COUNT, one copy can reach. */
size_t host_store_run(char *const *pages, size_t first, size_t count);

/* Locks more, if the limit and the system allow, and waits for that. One thread at a time. */
bool host_store_grow(void);

#endif
