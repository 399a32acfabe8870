/* GLPK as the solver: the simplex method for the relaxation, then branch and bound.
 *
 * The full model has six rows for each step, and few of them bind. So GLPK starts with almost none,
 * and after each solution gets the checkpoints on that solution's critical path, until the path is
 * no longer than the optimum. If GLPK fails, these functions warn and return GLPK_FAILED. */
#ifndef FRUGAL_PLANNER_ILP_GLPK_H
#define FRUGAL_PLANNER_ILP_GLPK_H

#include "planner/core/relaxation.h"
#include "planner/ilp/guard.h"

/* PROBLEM must outlive the result. */
struct glpk_solver *glpk_new(const struct problem *problem);
void glpk_free(struct glpk_solver *solver);

/* Goes on from the checkpoints and basis of the last call. Fills RELAXATION on GLPK_SOLVED. */
enum glpk_result glpk_relax(struct glpk_solver *solver, struct relaxation_task task,
                            struct effort *effort, struct relaxation *relaxation);

/* Solves for whole chunks of CHUNK, near the relaxation's optimum; in a small problem,
 * anywhere. Fills SHARES on GLPK_SOLVED. */
enum glpk_result glpk_branch(struct glpk_solver *solver, struct relaxation_task task,
                             uint64_t chunk, struct effort *effort, struct share *shares);

#endif
