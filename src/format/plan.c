#include "format/plan.h"

#include <stdlib.h>

const char *const solver_names[] = {"auto", "glpk", "first-order", NULL};

int plan_version(const struct plan *plan)
{
    return plan->footprints || plan->in_place.count ? 2 : profile_version(&plan->profile);
}

void plan_clear(struct plan *plan)
{
    free(plan->order);
    free(plan->moves.items);
    free(plan->in_place.items);
    free(plan->loop.away.items);
    free(plan->loop.moves.items);
    *plan = (struct plan){.profile = plan->profile};
}

void plan_free(struct plan *plan)
{
    plan_clear(plan);
    profile_free(&plan->profile);
}
