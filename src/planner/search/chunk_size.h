/* Which chunk sizes are worth a full search. Small chunks pay latency and mapping often, and large
 * ones hold memory while they are in flight. */
#ifndef FRUGAL_PLANNER_SEARCH_CHUNK_SIZE_H
#define FRUGAL_PLANNER_SEARCH_CHUNK_SIZE_H

#include "planner/search/incumbent.h"
#include "planner/search/solver.h"

#define MOST_SIZES 128

struct ratings {
    struct rating {
        uint64_t chunk;
        double cost;
    } items[MOST_SIZES]; /* the best first */
    size_t count;
};

/* Gives INCUMBENT one schedule of SOLVER's shares for each size tried, and ranks the sizes. Tries
 * only CHUNK if that is not 0. */
void chunk_sizes_rate(struct incumbent *incumbent, const struct solver_state *solver,
                      uint64_t chunk, struct ratings *ratings);

/* What a solver's shares evict. */
struct traffic {
    double bytes, buffers;
    uint64_t typical; /* the buffer size that most of the bytes belong to, if there is one */
};

struct traffic traffic_of(const struct solver_state *solver);

#endif
