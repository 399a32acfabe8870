/* The program's page-locked and managed memory: what a kernel writes there, the host can see. */
#ifndef FRUGAL_SHIM_CALL_HOST_RANGES_H
#define FRUGAL_SHIM_CALL_HOST_RANGES_H

#include "shim/core/state.h"

struct host_range {
    uintptr_t start, end;
    bool readable; /* by the shim, at any time: not so for managed or registered memory */
};

/* These work whether or not a context is managed. */
void host_ranges_add(uintptr_t start, size_t bytes, bool readable);
void host_ranges_remove(uintptr_t start);

/* Valid until the next change; or NULL. */
const struct host_range *host_ranges_find(uintptr_t address);

/* After a context has gone, some of the ranges may be unmapped. They are never read again. */
void host_ranges_distrust(void);

#endif
