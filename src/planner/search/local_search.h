/* Local search on the timeline itself, for what the model does not see: whole chunks in flight. */
#ifndef FRUGAL_PLANNER_SEARCH_LOCAL_SEARCH_H
#define FRUGAL_PLANNER_SEARCH_LOCAL_SEARCH_H

#include "planner/core/effort.h"
#include "planner/search/incumbent.h"

/* Tries small changes to CANDIDATE, keeping those that cost no more, until the incumbent has done
 * WORK more or nothing has helped for long. */
void local_search(struct incumbent *incumbent, struct candidate *candidate, double work,
                  struct effort *effort);

#endif
