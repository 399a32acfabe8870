/* Carries the simplex method's basis from one model to the next, which may have more checkpoints
 * or other costs. With the same costs an optimal basis stays dual feasible, so the dual simplex
 * method goes on from where it ended. */
#ifndef FRUGAL_PLANNER_ILP_BASIS_H
#define FRUGAL_PLANNER_ILP_BASIS_H

#include "planner/ilp/model.h"

struct basis {
    struct checkpoint_status *checkpoints; /* by instant */
    struct interval_status *intervals;
    uint8_t link_rows[2];
};

/* The basis in which nothing is evicted, which is dual feasible in any model. */
void basis_init(struct basis *basis, const struct problem *problem);
void basis_free(struct basis *basis);

void basis_save(struct basis *basis, const struct model *model);

/* MODEL has every checkpoint that the last one saved had. */
void basis_restore(const struct basis *basis, struct model *model);

#endif
