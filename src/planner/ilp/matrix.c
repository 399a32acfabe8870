#include "planner/ilp/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"

struct term {
    int row, column;
    double value;
};

int matrix_add_column(struct matrix *matrix, const char *name, double low, double high)
{
    int column = glp_add_cols(matrix->program, 1);
    int type = isinf(high) ? GLP_LO : low < high ? GLP_DB : GLP_FX;
    glp_set_col_name(matrix->program, column, name);
    glp_set_col_bnds(matrix->program, column, type, low, high);
    return column;
}

int matrix_add_row(struct matrix *matrix, const char *name, int type, double bound)
{
    int row = glp_add_rows(matrix->program, 1);
    glp_set_row_name(matrix->program, row, name);
    glp_set_row_bnds(matrix->program, row, type, bound, bound);
    return row;
}

void matrix_add_term(struct matrix *matrix, int row, int column, double value)
{
    if (!row || !column)
        return;
    XRESERVE(matrix->terms, matrix->capacity, matrix->count + 1);
    matrix->terms[matrix->count++] = (struct term){row, column, value};
}

static int by_position(const void *left, const void *right)
{
    const struct term *a = left, *b = right;
    return a->column != b->column ? a->column - b->column : a->row - b->row;
}

void matrix_load(struct matrix *matrix)
{
    qsort(matrix->terms, matrix->count, sizeof *matrix->terms, by_position);
    /* GLPK counts from 1. Its own allocator frees these too if an error ends the call. */
    int size = (int)matrix->count + 1, count = 0;
    int *rows = glp_alloc(size, sizeof *rows), *columns = glp_alloc(size, sizeof *columns);
    double *values = glp_alloc(size, sizeof *values);
    for (size_t i = 0; i < matrix->count; i++) {
        const struct term *term = &matrix->terms[i];
        if (i && !by_position(term - 1, term)) {
            values[count] += term->value;
            continue;
        }
        rows[++count] = term->row;
        columns[count] = term->column;
        values[count] = term->value;
    }
    glp_load_matrix(matrix->program, count, rows, columns, values);
    glp_free(rows);
    glp_free(columns);
    glp_free(values);
}
