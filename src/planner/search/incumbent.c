#include "planner/search/incumbent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "planner/schedule/host_limit.h"
#include "timeline/timeline.h"

/* A copy that delays nothing still counts this share of its time, so that it is not made idly. */
#define TOLL 2e-4

struct candidate candidate_new(const struct problem *problem, uint64_t chunk)
{
    return (struct candidate){.chunk = chunk,
                              .choices = xcalloc(problem->gap_count, sizeof(struct choice)),
                              .cost = INFINITY};
}

void candidate_copy(const struct problem *problem, struct candidate *to,
                    const struct candidate *from)
{
    struct choice *choices = to->choices;
    *to = *from;
    to->choices = memcpy(choices, from->choices, problem->gap_count * sizeof *choices);
}

void contest_init(struct contest *contest, const struct problem *problem, uint64_t host_limit)
{
    *contest = (struct contest){
        .problem = problem,
        .host_limit = host_limit,
        .best = candidate_new(problem, 0),
        .trial = {.limit = problem->limit,
                  .order = (uint32_t *)problem->order,
                  .profile = *problem->profile},
    };
}

void contest_free(struct contest *contest)
{
    free(contest->best.choices);
    free(contest->moves.items);
    free(contest->trial.moves.items);
}

static bool price(struct contest *contest)
{
    struct plan *plan = &contest->trial;
    contest->work += problem_size(contest->problem) + (double)plan->profile.buffer_count;
    for (size_t index = 0; index < plan->moves.count; index++)
        contest->work += plan->moves.items[index].count;
    struct timeline_fault fault;
    return timeline_price(plan, NULL, &plan->predicted, &fault);
}

static double cost_of(const struct plan *plan, const struct problem *problem)
{
    double copying_ns = 0;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        copying_ns += (double)plan->predicted.moved[direction] *
                      problem_byte_ns(problem, direction, plan->chunk, plan->chunk);
    double cost = plan->predicted.ns + TOLL * copying_ns;
    /* Bytes never outweigh a run with no stall at all. */
    return plan->predicted.ns > problem->baseline_ns
               ? cost
               : plan->predicted.ns + TOLL * TOLL * copying_ns;
}

void contest_enter(struct contest *contest, struct candidate *candidate)
{
    struct plan *plan = &contest->trial;
    plan->chunk = candidate->chunk;
    schedule_moves(contest->problem, plan->chunk, candidate->policy, candidate->choices,
                   &plan->moves);
    bool valid = price(contest);
    if (valid && plan->predicted.host > contest->host_limit)
        valid = host_fit(plan, contest->host_limit) && price(contest);
    candidate->cost = valid ? cost_of(plan, contest->problem) : INFINITY;
    if (candidate->cost < contest->best.cost) {
        struct moves spare = contest->moves;
        contest->moves = plan->moves;
        plan->moves = spare;
        contest->predicted = plan->predicted;
        candidate_copy(contest->problem, &contest->best, candidate);
    }
}
