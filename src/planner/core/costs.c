#include "planner/core/costs.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"
#include "timeline/simulation.h"

void costs_init(struct costs *costs, const struct problem *problem)
{
    *costs = (struct costs){
        .problem = problem,
        .duplex = link_duplex(problem->profile),
        .slowness = xcalloc(problem->interval_count, sizeof *costs->slowness),
        .slack = xcalloc(problem->stage_count, sizeof *costs->slack),
    };
}

void costs_free(struct costs *costs)
{
    free(costs->slowness);
    free(costs->slack);
}

double costs_byte_ns(const struct profile *profile, enum direction direction, uint64_t size,
                     uint64_t chunk)
{
    const struct link *link = &profile->link[direction];
    double bare = 1e9 / link->bytes_per_second;
    if (!chunk)
        return bare;
    uint64_t chunks = (size - 1) / chunk + 1;
    double chunks_per_byte = (double)chunks / (double)size;
    return later(bare + link->latency_ns * chunks_per_byte,
                 (direction == TO_DEVICE ? profile->map_ns : profile->unmap_ns) * chunks_per_byte);
}

static void set_rates(struct costs *costs, struct cost_terms terms, enum direction direction)
{
    const struct problem *problem = costs->problem;
    const struct profile *profile = problem->profile;
    double rate = costs_byte_ns(profile, direction, terms.chunk, terms.chunk);
    costs->rate[direction] = rate;
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        double own = costs_byte_ns(profile, direction, interval->size, terms.chunk);
        /* `rate` also turns an engine's backlog into bytes held, which a bound may not overstate.
         */
        if (terms.bounding && terms.chunk)
            own = fmin(rate, link_copy_ns(&profile->link[direction], interval->size) /
                                 (double)interval->size) *
                  (1 - FLT_EPSILON);
        bool crosses = direction == TO_HOST ? !interval->never_dirty : interval->fetches;
        costs->slowness[index][direction] = crosses ? (float)(own / rate) : 0;
    }
}

void costs_set(struct costs *costs, struct cost_terms terms)
{
    const struct problem *problem = costs->problem;
    set_rates(costs, terms, TO_DEVICE);
    set_rates(costs, terms, TO_HOST);
    /* The margin is capped at what the step could leave free by evicting everything. */
    for (uint32_t place = 0; place < problem->stage_count; place++) {
        const struct stage *stage = &problem->stages[place];
        double most = fmax((double)stage->slack + (double)stage->evictable, 0);
        costs->slack[place] = (double)stage->slack - fmin((double)terms.margin, most);
    }
}
