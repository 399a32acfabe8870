/* Orders of a profile's steps that respect `after` and use what is already on the device. */
#ifndef FRUGAL_PLANNER_REORDER_H
#define FRUGAL_PLANNER_REORDER_H

#include "format/profile.h"

/* No one method wins on every graph. */
unsigned order_method_count(void);

/* Whether any order but the recorded one is legal. */
bool order_is_free(const struct profile *profile);

/* A step for each place, by METHOD, for a device that holds CAPACITY bytes of buffers. malloc'd. */
uint32_t *order_make(const struct profile *profile, uint64_t capacity, unsigned method);

#endif
