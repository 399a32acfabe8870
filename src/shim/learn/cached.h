/* This process's plans in the cache, which the launcher fills. */
#ifndef FRUGAL_SHIM_LEARN_CACHED_H
#define FRUGAL_SHIM_LEARN_CACHED_H

#include "shim/core/state.h"

/* Whether an earlier run of this job faulted under a plan, which it then reports. */
bool cached_bars_plans(void);

/* The chunk of the job's first plan, if it has one that this limit can hold; or 0. */
uint64_t cached_chunk(void);

/* Makes the place of the job's plan for its PHASE, under the present limit, the current entry.
 * Reads the plan there, if there is one that suits. */
bool cached_read(uint32_t phase, struct plan *plan);

/* Removes the plan that was last followed. */
void cached_drop(void);

/* Whether a plan for the limit PLANNED needs no successor under the present one. */
bool cached_limit_suits(uint64_t planned);

#endif
