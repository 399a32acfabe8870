/* GLPK's branch and bound, from the relaxation to whole chunks. Call only under glpk_guarded. */
#ifndef FRUGAL_PLANNER_ILP_BRANCH_H
#define FRUGAL_PLANNER_ILP_BRANCH_H

#include "planner/ilp/simplex.h"

/* On GLPK_SOLVED, SHARES is the best solution found within the task's work. */
enum glpk_result branch_and_bound(struct simplex *simplex, uint64_t chunk, struct share *shares);

#endif
