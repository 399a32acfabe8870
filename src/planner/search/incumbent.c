#include "planner/search/incumbent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"

/* A copy that delays nothing still costs this fraction of its time, so that none is made for
 * nothing. */
#define PENALTY 2e-4

struct candidate candidate_new(const struct problem *problem, uint64_t chunk)
{
    return (struct candidate){.chunk = chunk,
                              .choices = xcalloc(problem->interval_count, sizeof(struct choice)),
                              .ns = INFINITY,
                              .cost = INFINITY};
}

void candidate_copy(const struct problem *problem, struct candidate *to,
                    const struct candidate *from)
{
    struct choice *choices = to->choices;
    *to = *from;
    to->choices = memcpy(choices, from->choices, problem->interval_count * sizeof *choices);
}

void incumbent_init(struct incumbent *incumbent, struct objective objective)
{
    *incumbent = (struct incumbent){
        .objective = objective,
        .baseline_ns = objective.folding ? ceil(objective.folding->periodic.baseline_ns)
                                         : objective.problem->baseline_ns,
        .best = candidate_new(objective.problem, 0),
    };
}

void incumbent_free(struct incumbent *incumbent)
{
    free(incumbent->best.choices);
}

static double cost_of(const struct incumbent *incumbent, struct evaluation evaluation,
                      uint64_t chunk)
{
    double copying_ns = 0;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        copying_ns += (double)evaluation.moved[direction] *
                      costs_byte_ns(incumbent->objective.problem->profile, direction, chunk, chunk);
    /* Moving fewer bytes never wins over a schedule with no stall at all. */
    bool stalls = evaluation.ns > incumbent->baseline_ns;
    return evaluation.ns + (stalls ? PENALTY : PENALTY * PENALTY) * copying_ns;
}

void incumbent_try(struct incumbent *incumbent, struct candidate *candidate)
{
    const struct objective *objective = &incumbent->objective;
    struct evaluation evaluation = objective->evaluate(objective->context, candidate);
    incumbent->work += evaluation.work;
    candidate->ns = evaluation.ns;
    candidate->cost = cost_of(incumbent, evaluation, candidate->chunk);
    if (candidate->cost < incumbent->best.cost) {
        objective->keep(objective->context);
        candidate_copy(objective->problem, &incumbent->best, candidate);
    }
}
