/* Choosing what stays on the host in the steps that do not fit the limit. */
#ifndef FRUGAL_PLANNER_EXTENT_PLACEMENT_H
#define FRUGAL_PLANNER_EXTENT_PLACEMENT_H

#include "timeline/extents.h"

/* The rules are sticky: when the same steps repeat, the same chunks stay on the device. */
enum placement_rule {
    /* Each step fills the device with its own data: first what is small, then what is written. */
    PLACE_FILL,
    /* A chunk is fetched only if it is needed again sooner than the one that it would evict. That
     * moves less where such steps take turns with different buffers. */
    PLACE_BY_REUSE,
    /* Reads and writes cross the link at once. So as PLACE_FILL, but half of what a step leaves on
     * the host is of buffers that it only writes. */
    PLACE_BOTH_WAYS,
    /* The same share of each buffer stays, which suits buffers that take turns at being written. */
    PLACE_EVENLY,
};

/* The entries of `in_place` that make every step fit. EXTENTS is of a plan that has none. */
struct moves placement_choose(const struct extents *extents, enum placement_rule rule);

/* The bytes that LIMIT leaves for buffers. */
static inline uint64_t placement_capacity(const struct profile *profile, uint64_t limit)
{
    uint64_t unit = profile->device.granularity;
    return (limit - profile->fixed) / unit * unit;
}

#endif
