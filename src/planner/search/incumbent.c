#include "planner/search/incumbent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "planner/schedule/host_limit.h"
#include "timeline/timeline.h"

/* A copy that delays nothing still counts this share of its time, so that it is not made idly. */
#define PENALTY 2e-4

struct candidate candidate_new(const struct problem *problem, uint64_t chunk)
{
    return (struct candidate){.chunk = chunk,
                              .choices = xcalloc(problem->interval_count, sizeof(struct choice)),
                              .cost = INFINITY};
}

void candidate_copy(const struct problem *problem, struct candidate *to,
                    const struct candidate *from)
{
    struct choice *choices = to->choices;
    *to = *from;
    to->choices = memcpy(choices, from->choices, problem->interval_count * sizeof *choices);
}

void incumbent_init(struct incumbent *incumbent, const struct problem *problem, uint64_t host_limit)
{
    *incumbent = (struct incumbent){
        .problem = problem,
        .host_limit = host_limit,
        .best = candidate_new(problem, 0),
        .trial = {.limit = problem->limit,
                  .order = (uint32_t *)problem->order,
                  .profile = *problem->profile},
    };
}

void incumbent_free(struct incumbent *incumbent)
{
    free(incumbent->best.choices);
    free(incumbent->moves.items);
    free(incumbent->trial.moves.items);
}

static bool simulate(struct incumbent *incumbent)
{
    struct plan *plan = &incumbent->trial;
    incumbent->work += problem_size(incumbent->problem) + (double)plan->profile.buffer_count;
    for (size_t index = 0; index < plan->moves.count; index++)
        incumbent->work += plan->moves.items[index].count;
    struct timeline_fault fault;
    return timeline_price(plan, NULL, &plan->predicted, &fault);
}

static double cost_of(const struct plan *plan, const struct problem *problem)
{
    double copying_ns = 0;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        copying_ns += (double)plan->predicted.moved[direction] *
                      problem_byte_ns(problem, direction, plan->chunk, plan->chunk);
    double cost = plan->predicted.ns + PENALTY * copying_ns;
    /* Bytes never outweigh a run with no stall at all. */
    return plan->predicted.ns > problem->baseline_ns
               ? cost
               : plan->predicted.ns + PENALTY * PENALTY * copying_ns;
}

void incumbent_try(struct incumbent *incumbent, struct candidate *candidate)
{
    struct plan *plan = &incumbent->trial;
    plan->chunk = candidate->chunk;
    schedule_moves(incumbent->problem, plan->chunk, candidate->policy, candidate->choices,
                   &plan->moves);
    bool valid = simulate(incumbent);
    if (valid && plan->predicted.host > incumbent->host_limit)
        valid = host_limit_fit(plan, incumbent->host_limit) && simulate(incumbent);
    candidate->cost = valid ? cost_of(plan, incumbent->problem) : INFINITY;
    if (candidate->cost < incumbent->best.cost) {
        struct moves spare = incumbent->moves;
        incumbent->moves = plan->moves;
        plan->moves = spare;
        incumbent->predicted = plan->predicted;
        candidate_copy(incumbent->problem, &incumbent->best, candidate);
    }
}
