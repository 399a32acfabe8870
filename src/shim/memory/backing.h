/* A chunk's backing: a short list of handles at one location, linked by `rest`, whose sizes add up
 * to the chunk's. Joining idle handles saves creating one of the exact size.
 *
 * These apply the calls of vmm.h to each handle, and release the lock as those do. */
#ifndef FRUGAL_SHIM_MEMORY_BACKING_H
#define FRUGAL_SHIM_MEMORY_BACKING_H

#include "shim/memory/vmm.h"

bool backing_map(struct handle *backing, CUdeviceptr address);
bool backing_unmap(struct handle *backing);
bool backing_protect(const struct handle *backing);
bool backing_give_alias(struct handle *backing);
void backing_release(struct handle *backing);

/* Whether each handle is blank, and what makes it so or not. */
bool backing_is_blank(const struct handle *backing);
void backing_set_blank(struct handle *backing, bool blank);

/* The rest need the aliases. */

bool backing_copy(const struct handle *to, const struct handle *from, CUstream stream);

/* Queues a memset of a device backing to zeros. */
bool backing_queue_clear(const struct handle *backing, CUstream stream);

/* These two use the CPU, on a host backing, with the lock released. */
void backing_clear(const struct handle *backing);
bool backing_is_clear(const struct handle *backing);

#endif
