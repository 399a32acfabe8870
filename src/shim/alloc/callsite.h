/* Call sites: where in the program a buffer was allocated. */
#ifndef FRUGAL_SHIM_ALLOC_CALLSITE_H
#define FRUGAL_SHIM_ALLOC_CALLSITE_H

#include "shim/core/intern.h"

/* The calling thread's: its line in a Python script, or else its native frames. If the plan names
 * sites by their symbols, so does this. NULL if the shim has failed. */
struct name *callsite_here(void);

/* Whether a --resident selector, given now or stored in the plan, picks an allocation of BYTES at
 * the site that callsite_here has just returned. */
bool callsite_is_resident(uint64_t bytes);

#endif
