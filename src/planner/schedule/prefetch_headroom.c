#include "planner/schedule/prefetch_headroom.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/simulation.h"

#define CLEARLY_SLOWER 1.2

/* Bytes at one place. */
struct flow {
    double copied, fetched, freed;
};

static struct flow *list_flows(const struct problem *problem, uint64_t chunk,
                               const struct choice *choices)
{
    struct flow *flows = xcalloc(problem->stage_count + (size_t)1, sizeof *flows);
    uint64_t *clean = xcalloc(problem->interval_count, sizeof *clean);
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        uint64_t evicted = choice_bytes(choices[index], interval, chunk);
        uint64_t inherited = interval->previous == NO_INTERVAL ? 0 : clean[interval->previous];
        clean[index] = max_u64(inherited, evicted);
        flows[interval->open].copied += (double)(clean[index] - inherited);
        flows[interval->open].freed += (double)evicted;
        flows[interval->close].freed -= (double)evicted;
        flows[interval->close].fetched += interval->fetches ? (double)evicted : 0;
    }
    free(clean);
    return flows;
}

/* Runs the model backwards, where fetching as late as possible is the greedy choice. `ahead` is
 * what must have been fetched by then, and `queued` what may still be waiting to be copied out. */
double *prefetch_headroom(const struct problem *problem, uint64_t chunk,
                          const struct choice *choices)
{
    double in = costs_byte_ns(problem->profile, TO_DEVICE, chunk, chunk);
    double out = costs_byte_ns(problem->profile, TO_HOST, chunk, chunk);
    if (in < CLEARLY_SLOWER * out)
        return NULL;
    struct flow *flows = list_flows(problem, chunk, choices);
    double *headroom = xcalloc(problem->stage_count, sizeof *headroom);
    double ahead = 0, queued = 0, evicted = 0;
    for (uint32_t place = problem->stage_count; place--;) {
        const struct stage *stage = &problem->stages[place];
        const struct flow *next = &flows[place + 1];
        evicted -= next->freed;
        ahead += next->fetched;
        queued -= next->copied;
        double room = (double)stage->spare + evicted;
        double ns = stage->ns + later(stage[1].idle_ns, later((ahead - room) * in, -queued * out));
        headroom[place] = ahead = later(0, ahead - ns / in);
        queued = fmin(room - ahead, queued + ns / out);
    }
    free(flows);
    return headroom;
}
