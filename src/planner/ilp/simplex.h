/* A model in GLPK's hands, and the simplex method on it. Call only under glpk_guarded. */
#ifndef FRUGAL_PLANNER_ILP_SIMPLEX_H
#define FRUGAL_PLANNER_ILP_SIMPLEX_H

#include "planner/core/relaxation.h"
#include "planner/ilp/basis.h"
#include "planner/ilp/guard.h"

struct simplex {
    struct costs costs;
    struct selection selection;
    struct basis basis;
    struct model model;

    /* For the task in progress. */
    struct relaxation_task task;
    struct effort *effort;
    double work;         /* done, in pivots times the model's size */
    double most_penalty; /* that the objective can include, in nanoseconds */
    struct glpk_error error;
};

/* Replaces the model with one for the present selection, and gives it the last basis saved. */
void simplex_rebuild(struct simplex *simplex);

/* Leaves nothing but the stalls in the objective. */
void simplex_drop_penalty(struct simplex *simplex);

/* METHOD is GLP_PRIMAL or GLP_DUALP. Stops once the task has done WORK in all. */
enum glpk_result simplex_run(struct simplex *simplex, int method, double work);

/* What the CODE and STATUS of a call to GLPK's METHOD mean. Describes a failure in `error`. */
enum glpk_result simplex_judge(struct simplex *simplex, const char *method, int code, int status);

/* The work of one pivot. */
double simplex_pivot_work(glp_prob *program);

/* Until the deadline, for GLPK's time limits. */
int simplex_milliseconds_left(const struct simplex *simplex);

#endif
