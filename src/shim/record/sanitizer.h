/* Patches each module through the Compute Sanitizer API, so that kernels mark what they touch.
 * Nothing here needs the lock. */
#ifndef FRUGAL_SHIM_RECORD_SANITIZER_H
#define FRUGAL_SHIM_RECORD_SANITIZER_H

#include <cuda.h>
#include <stdbool.h>

/* Call it once, before the driver is initialised. A failure, now or when a module loads, is
 * reported and marks the trace as lost. */
void sanitizer_start(void);

/* Kernels that the calling thread launches from now on mark the struct access_table at TABLE, or
 * nothing if it is 0. */
void sanitizer_direct(CUdeviceptr table);

#endif
