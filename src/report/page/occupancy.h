/* How many bytes of each buffer are on the device, as changes over time. A chunk counts from the
 * start of its prefetch to the end of its offload. */
#ifndef FRUGAL_REPORT_PAGE_OCCUPANCY_H
#define FRUGAL_REPORT_PAGE_OCCUPANCY_H

#include "report/analysis.h"

struct change {
    double ns;
    int64_t bytes;
    uint32_t buffer;
};

struct changes {
    struct change *items; /* malloc'd, in order of time */
    size_t count, capacity;
};

/* If there are more changes than SLOTS, only the fullest moment of each slot of time is kept. */
struct changes occupancy_of(const struct analysis *analysis, size_t slots);

#endif
