#include "planner/search/recipe.h"

#include <math.h>
#include <stdlib.h>

#define MOST_PASSES 6
#define LEAST_GAIN 1.001

struct recipe {
    double bias;
    bool carry;
    struct policy policy;
};

/* Rounding up is cheap, since the scheduler drops the evictions that turn out not to be needed. */
static const struct recipe recipes[RECIPES] = {
    {0.5, false, {NEEDED_LAST, true}}, {0.5, true, {NEEDED_FIRST, true}},
    {0, true, {IDLE_FIRST, true}},     {0.5, false, {NEEDED_LAST, false}},
    {0.5, false, {IDLE_FIRST, true}},  {0, true, {NEEDED_FIRST, false}},
    {0, true, {NEEDED_LAST, true}},    {0.5, false, {NEEDED_FIRST, true}},
};

void recipe_try(struct incumbent *incumbent, const struct solver_state *solver, unsigned number,
                struct candidate *best)
{
    const struct problem *problem = solver->problem;
    struct recipe recipe = recipes[number];
    struct candidate trial = candidate_new(problem, best->chunk);
    trial.policy = recipe.policy;
    trial.solver = solver->glpk ? SOLVER_GLPK : SOLVER_FIRST_ORDER;
    choices_round(problem, trial.chunk, solver->shares, recipe.bias, recipe.carry, trial.choices);
    choices_repair(problem, trial.chunk, solver->shares, NO_INTERVAL, trial.choices);
    /* Each pass gains the link time of the evictions that the one before dropped. */
    double last = INFINITY;
    for (int pass = 0; pass < MOST_PASSES; pass++, last = trial.cost) {
        incumbent_try(incumbent, &trial);
        if (trial.cost < best->cost)
            candidate_copy(problem, best, &trial);
        if (solver->effort->expired || (pass && trial.cost * LEAST_GAIN >= last))
            break;
    }
    free(trial.choices);
}
