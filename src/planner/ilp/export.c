#include "planner/ilp/export.h"

#include <errno.h>
#include <string.h>

#include "base/message.h"
#include "base/output.h"
#include "planner/ilp/guard.h"
#include "planner/ilp/model.h"

struct export_job {
    struct costs costs;
    struct selection selection;
    struct model model;
    uint64_t chunk;
    const char *path;
};

static bool write_program(void *context)
{
    struct export_job *job = context;
    const struct problem *problem = job->costs.problem;
    struct matrix *matrix = &job->model.matrix;
    model_build(&job->model, &job->costs, &job->selection, true);
    glp_set_prob_name(matrix->program, "frugal");
    glp_set_obj_name(matrix->program, "time");
    for (uint32_t index = 0; index < job->model.checkpoint_count; index++)
        glp_set_obj_coef(matrix->program, job->model.checkpoints[index].columns[STALL],
                         job->model.unit_ns);
    for (uint32_t index = 0; index < problem->interval_count; index++)
        model_add_integers(&job->model, index, job->chunk, 0,
                           problem->intervals[index].size / job->chunk, true);

    /* The LP file format has no constant term. */
    int steps = matrix_add_column(matrix, "steps", 1, 1);
    glp_set_obj_coef(matrix->program, steps, problem->baseline_ns);
    matrix_add_term(matrix, matrix_add_row(matrix, "once", GLP_FX, 1), steps, 1);
    matrix_load(matrix);
    return glp_write_lp(matrix->program, NULL, job->path) == 0;
}

bool export_model(const struct problem *problem, uint64_t chunk, const char *path)
{
    struct output output;
    if (!output_open(path, &output))
        return false;
    /* GLPK writes only to a file that it opens by name. */
    struct export_job job = {.chunk = chunk, .path = output.temporary ? output.temporary : path};
    struct glpk_error error;
    selection_init(&job.selection, problem, true);
    costs_init(&job.costs, problem);
    costs_set(&job.costs, (struct cost_terms){0});
    bool written = glpk_guarded(write_program, &job, &error);
    if (!written) {
        message("cannot write %s: %s", path, *error.text ? error.text : strerror(errno));
        output_discard(&output);
    }
    model_free(&job.model);
    selection_free(&job.selection);
    costs_free(&job.costs);
    return written && output_commit(&output);
}
