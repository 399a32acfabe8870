/* Call sites: labels for where a buffer was allocated, the same in every run of one build. */
#ifndef FRUGAL_SHIM_ALLOC_CALLSITE_H
#define FRUGAL_SHIM_ALLOC_CALLSITE_H

#include "shim/core/intern.h"

/* The calling thread's, as "solver:make_tile+0x2c/main+0x11a". NULL if the shim has failed. */
struct name *callsite_here(void);

/* Whether a --resident selector, given now or stored in the plan, picks this allocation. */
bool callsite_is_resident(const char *site, uint64_t bytes);

#endif
