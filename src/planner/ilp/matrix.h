/* Builds a GLPK problem from rows, columns and terms in any order. */
#ifndef FRUGAL_PLANNER_ILP_MATRIX_H
#define FRUGAL_PLANNER_ILP_MATRIX_H

#include <glpk.h>
#include <stddef.h>

struct matrix {
    glp_prob *program;
    struct term *terms;
    size_t count, capacity;
};

/* Each returns the new index. NAME may be empty, and HIGH may be INFINITY. */
int matrix_add_column(struct matrix *matrix, const char *name, double low, double high);
/* TYPE is GLP_UP or GLP_FX. */
int matrix_add_row(struct matrix *matrix, const char *name, int type, double bound);

/* Terms for one row and column add up. Does nothing if either is 0. */
void matrix_add_term(struct matrix *matrix, int row, int column, double value);

/* Gives the program all the terms so far. */
void matrix_load(struct matrix *matrix);

#endif
