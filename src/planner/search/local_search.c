#include "planner/search/local_search.h"

#include <stdlib.h>

#include "planner/core/random.h"

/* Trials for each interval without a gain, after which there is hardly one to find. */
#define PATIENCE 40

/* Makes a random change to CHOICE. Returns false if it came out as it was. */
static bool vary(struct choice *choice, const struct interval *interval, uint64_t chunk,
                 uint64_t *random)
{
    struct choice before = *choice;
    uint32_t full = (uint32_t)(interval->size / chunk);
    bool has_tail = interval->size % chunk;
    switch (random_below(random, 7)) {
    case 0:
        *choice = (struct choice){0};
        break;
    case 1:
        *choice = (struct choice){.count = full, .tail = has_tail};
        break;
    case 2:
        choice->tail = has_tail && !choice->tail;
        break;
    case 3:
        choice->count = random_below(random, full + 1);
        break;
    case 4:
        choice->count += choice->count < full;
        break;
    default:
        choice->count -= choice->count > 0;
    }
    return choice->count != before.count || choice->tail != before.tail;
}

/* Changes an interval, and often a second that opens near it. Returns the first. */
static uint32_t vary_intervals(const struct problem *problem, struct candidate *trial,
                               uint64_t *random)
{
    enum { NEAR = 8 };
    uint32_t index;
    do
        index = random_below(random, problem->interval_count);
    while (!vary(&trial->choices[index], &problem->intervals[index], trial->chunk, random));
    uint32_t other = index + random_below(random, 2 * NEAR + 1) - NEAR;
    if (other < problem->interval_count && random_below(random, 2))
        vary(&trial->choices[other], &problem->intervals[other], trial->chunk, random);
    return index;
}

void local_search(struct incumbent *incumbent, struct candidate *candidate, double work,
                  struct effort *effort)
{
    const struct problem *problem = incumbent->problem;
    struct candidate trial = candidate_new(problem, candidate->chunk);
    uint64_t random = 0, fruitless = 0;
    double start = incumbent->work;
    while (fruitless++ < PATIENCE * (uint64_t)problem->interval_count &&
           incumbent->work - start < work &&
           effort_allows(effort, "polishing the schedule", (incumbent->work - start) / work)) {
        candidate_copy(problem, &trial, candidate);
        uint32_t varied = vary_intervals(problem, &trial, &random);
        if (!random_below(&random, 8))
            trial.policy =
                (struct policy){random_below(&random, QUEUEING_COUNT), random_below(&random, 2)};
        choices_repair(problem, trial.chunk, NULL, varied, trial.choices);
        incumbent_try(incumbent, &trial);
        if (trial.cost < candidate->cost)
            fruitless = 0;
        if (trial.cost <= candidate->cost)
            candidate_copy(problem, candidate, &trial);
    }
    free(trial.choices);
}
