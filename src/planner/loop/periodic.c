#include "planner/loop/periodic.h"

#include <stdlib.h>

#include "base/xalloc.h"
#include "timeline/facts.h"

void periodic_init(struct periodic *periodic, struct unrolled *unrolled)
{
    const struct profile *profile = &unrolled->plan.profile;
    uint32_t first_use = profile->steps[unrolled->start].first_use;
    *periodic = (struct periodic){
        .unrolled = unrolled,
        .use_count = ((uint32_t)profile->use_count - first_use) / unrolled->copies,
    };
    struct problem *problem = &periodic->problem;
    problem_init(problem, profile, NULL, unrolled->plan.limit);
    first_order_init(&periodic->relaxation, problem);
    periodic->uses = xcalloc(problem->interval_count, sizeof *periodic->uses);
    periodic->shares = xcalloc(problem->interval_count, sizeof *periodic->shares);
    periodic->choices = xcalloc(problem->interval_count, sizeof *periodic->choices);

    /* Intervals are listed in the order of the uses that open them. */
    for (uint32_t index = 0, use = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        while (use < profile->steps[interval->open - 1].first_use ||
               profile->uses[use].buffer != interval->buffer)
            use++;
        periodic->uses[index] = use < first_use ? NONE : use - first_use;
    }
}

void periodic_free(struct periodic *periodic)
{
    first_order_free(&periodic->relaxation);
    problem_free(&periodic->problem);
    free(periodic->uses);
    free(periodic->shares);
    free(periodic->choices);
}

/* The copy in which interval INDEX opens, or NONE. */
static uint32_t copy_of(const struct periodic *periodic, uint32_t index)
{
    uint32_t use = periodic->uses[index];
    return use == NONE ? NONE : use / periodic->use_count;
}

void periodic_relax(struct periodic *periodic, struct relax_terms terms, struct effort *effort)
{
    first_order_solve(&periodic->relaxation, terms, effort);
    const struct share *solved = periodic->relaxation.shares;
    /* The first copy finds memory filled in advance, and the last one's intervals fetch nothing,
     * which also eases those that end in it. */
    uint32_t from = 1, end = periodic->unrolled->copies - 2;
    struct share *means = xcalloc(periodic->use_count, sizeof *means);
    for (uint32_t index = 0; index < periodic->problem.interval_count; index++) {
        if (copy_of(periodic, index) < from || copy_of(periodic, index) >= end)
            continue;
        struct share *mean = &means[periodic->uses[index] % periodic->use_count];
        mean->evicted += solved[index].evicted / (end - from);
        mean->clean += solved[index].clean / (end - from);
    }
    for (uint32_t index = 0; index < periodic->problem.interval_count; index++) {
        uint32_t use = periodic->uses[index];
        periodic->shares[index] = use == NONE ? solved[index] : means[use % periodic->use_count];
    }
    free(means);
}

void periodic_round(struct periodic *periodic, double bias, bool carry)
{
    choices_round(&periodic->problem, periodic->unrolled->plan.chunk, periodic->shares, bias, carry,
                  periodic->choices);
}

static void spread(struct periodic *periodic)
{
    struct choice *middle = xcalloc(periodic->use_count, sizeof *middle);
    for (uint32_t index = 0; index < periodic->problem.interval_count; index++)
        if (copy_of(periodic, index) == (periodic->unrolled->copies - 2) / 2)
            middle[periodic->uses[index] % periodic->use_count] = periodic->choices[index];
    for (uint32_t index = 0; index < periodic->problem.interval_count; index++)
        if (periodic->uses[index] != NONE)
            periodic->choices[index] = middle[periodic->uses[index] % periodic->use_count];
    free(middle);
}

void periodic_schedule(struct periodic *periodic, struct policy policy)
{
    struct plan *plan = &periodic->unrolled->plan;
    /* What the first repair adds is spread too, so that the second has little left to do. */
    for (int pass = 0; pass < 2; pass++) {
        spread(periodic);
        choices_repair(&periodic->problem, plan->chunk, periodic->shares, NO_INTERVAL,
                       periodic->choices);
    }
    schedule_moves(&periodic->problem, plan->chunk, policy, periodic->choices, &plan->moves);
}
