/* When fetching is slower than offloading, a step that starts the moment its memory is free can
 * cost more than it saves: it takes the room of chunks that would have been fetched by then. */
#ifndef FRUGAL_PLANNER_SCHEDULE_PREFETCH_HEADROOM_H
#define FRUGAL_PLANNER_SCHEDULE_PREFETCH_HEADROOM_H

#include "planner/lp/rounding.h"

/* For each place, the bytes for later steps that its step should leave room for. malloc'd;
 * NULL if fetching is not clearly the slower direction. */
double *prefetch_headroom(const struct problem *problem, uint64_t chunk,
                          const struct choice *choices);

#endif
