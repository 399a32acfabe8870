#include "planner/ilp/basis.h"

#include <stdlib.h>

#include "base/xalloc.h"

/* GLPK's statuses, or 0 for what no saved model has had. */
struct checkpoint_status {
    uint8_t rows[CHECKPOINT_ROWS], columns[CHECKPOINT_COLUMNS];
};

struct interval_status {
    uint8_t rows[INTERVAL_ROWS], columns[INTERVAL_COLUMNS];
};

void basis_init(struct basis *basis, const struct problem *problem)
{
    basis->checkpoints = xcalloc(instant_count(problem), sizeof *basis->checkpoints);
    basis->intervals = xcalloc(problem->interval_count, sizeof *basis->intervals);
    basis->link_rows[TO_DEVICE] = basis->link_rows[TO_HOST] = GLP_BS;
    for (uint32_t index = 0; index < problem->interval_count; index++)
        basis->intervals[index] = (struct interval_status){
            .rows = {[CLEAN_ROW] = GLP_NS,
                     [SIZE_ROW] = GLP_BS,
                     [BEFORE_ROW] = GLP_BS,
                     [AFTER_ROW] = GLP_BS},
            .columns = {[COPIED] = GLP_NL, [DROPPED] = GLP_NL, [KEPT] = GLP_BS, [STAYS] = GLP_NL},
        };
}

void basis_free(struct basis *basis)
{
    free(basis->checkpoints);
    free(basis->intervals);
}

static void save(glp_prob *program, int (*get)(glp_prob *, int), const int *indices, size_t count,
                 uint8_t *statuses)
{
    for (size_t i = 0; i < count; i++)
        if (indices[i])
            statuses[i] = (uint8_t)get(program, indices[i]);
}

static void restore(glp_prob *program, void (*set)(glp_prob *, int, int), const int *indices,
                    size_t count, const uint8_t *statuses)
{
    for (size_t i = 0; i < count; i++)
        if (indices[i])
            set(program, indices[i], statuses[i]);
}

void basis_save(struct basis *basis, const struct model *model)
{
    glp_prob *program = model->matrix.program;
    save(program, glp_get_row_stat, model->link_rows, 2, basis->link_rows);
    for (uint32_t index = 0; index < model->checkpoint_count; index++) {
        const struct checkpoint *point = &model->checkpoints[index];
        struct checkpoint_status *status = &basis->checkpoints[point->instant];
        save(program, glp_get_row_stat, point->rows, CHECKPOINT_ROWS, status->rows);
        save(program, glp_get_col_stat, point->columns, CHECKPOINT_COLUMNS, status->columns);
    }
    for (uint32_t index = 0; index < model->costs->problem->interval_count; index++) {
        const struct interval_entries *entries = &model->intervals[index];
        struct interval_status *status = &basis->intervals[index];
        save(program, glp_get_row_stat, entries->rows, INTERVAL_ROWS, status->rows);
        save(program, glp_get_col_stat, entries->columns, INTERVAL_COLUMNS, status->columns);
    }
}

/* A new checkpoint splits the rows of the NEXT one. Both halves keep those rows' dual values if an
 * engine's backlog is basic exactly where its row was tight. */
static struct checkpoint_status split(struct checkpoint_status next)
{
    return (struct checkpoint_status){
        .rows = {next.rows[OUT_ROW], next.rows[IN_ROW], GLP_NS, GLP_BS, GLP_BS},
        .columns = {[STALL] = GLP_NL,
                    [QUEUED] = next.rows[OUT_ROW] == GLP_BS ? GLP_NL : GLP_BS,
                    [AHEAD] = next.rows[IN_ROW] == GLP_BS ? GLP_NL : GLP_BS,
                    [FREE] = GLP_BS},
    };
}

void basis_restore(const struct basis *basis, struct model *model)
{
    glp_prob *program = model->matrix.program;
    struct checkpoint_status status = {.rows = {GLP_BS, GLP_BS}};
    restore(program, glp_set_row_stat, model->link_rows, 2, basis->link_rows);
    for (uint32_t index = model->checkpoint_count; index--;) {
        const struct checkpoint *point = &model->checkpoints[index];
        const struct checkpoint_status *saved = &basis->checkpoints[point->instant];
        status = saved->rows[OUT_ROW] ? *saved : split(status);
        restore(program, glp_set_row_stat, point->rows, CHECKPOINT_ROWS, status.rows);
        restore(program, glp_set_col_stat, point->columns, CHECKPOINT_COLUMNS, status.columns);
    }
    for (uint32_t index = 0; index < model->costs->problem->interval_count; index++) {
        const struct interval_entries *entries = &model->intervals[index];
        const struct interval_status *saved = &basis->intervals[index];
        restore(program, glp_set_row_stat, entries->rows, INTERVAL_ROWS, saved->rows);
        restore(program, glp_set_col_stat, entries->columns, INTERVAL_COLUMNS, saved->columns);
    }
}
