/* GLPK on a run that keeps the link busy throughout. Such a run needs checkpoints everywhere, and
 * then the simplex method's time grows as the square of its length. So GLPK solves a stretch of it
 * at a time, with the evictions before fixed and a view of the steps after: a rolling horizon. */
#ifndef FRUGAL_PLANNER_ILP_ROLLING_H
#define FRUGAL_PLANNER_ILP_ROLLING_H

#include "planner/ilp/glpk.h"

/* As glpk_relax, for a PROBLEM that is not periodic. The stretches are as long as TASK.work
 * allows, and it may be passed on a very long run. No bound is proven. DUALS, unless they are all
 * zeros, give each stretch its terminal costs. */
enum glpk_result rolling_relax(const struct problem *problem, struct relaxation_task task,
                               struct duals duals, struct effort *effort,
                               struct relaxation *relaxation);

#endif
