/* The integer program in GLPK's hands. No failure of GLPK's ends the process. */
#ifndef FRUGAL_PLANNER_ILP_GLPK_H
#define FRUGAL_PLANNER_ILP_GLPK_H

#include "planner/ilp/model.h"

struct integer_task {
    struct span span, open; /* as in struct model */
    uint64_t chunk;
    unsigned nodes;  /* of branch and bound */
    unsigned pivots; /* of the simplex method, in all */
};

enum integer_result {
    INTEGER_SOLVED,  /* as far as the limits allowed */
    INTEGER_STOPPED, /* a limit came before the first solution */
    INTEGER_FAILED,  /* it has warned */
};

/* Starts from CHOICES, under which every step fits, and on INTEGER_SOLVED replaces those within
 * TASK.open by the best that branch and bound found. If the task covers the whole problem, raises
 * *BOUND_NS to the optimum of the relaxation. */
enum integer_result integer_solve(const struct problem *problem, struct integer_task task,
                                  struct effort *effort, struct choice *choices, double *bound_ns);

/* Writes the whole program to PATH in CPLEX LP format, with the run's time in nanoseconds as its
 * objective. Reports and returns false on failure, leaving an existing file untouched. */
bool integer_write(const struct problem *problem, uint64_t chunk, const char *path);

#endif
