/* Memory pools. They keep nothing: freed memory goes back to the device, whatever the threshold. */
#ifndef FRUGAL_SOFTGPU_POOL_H
#define FRUGAL_SOFTGPU_POOL_H

#include <cuda.h>
#include <stdint.h>

/* The pool that cuMemAllocAsync uses. */
CUmemoryPool pool_current(int device);

/* Adds BYTES to what POOL has in use. It may be NULL or destroyed. */
void pool_count(CUmemoryPool pool, int64_t bytes);

#endif
