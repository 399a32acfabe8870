#include "planner/ilp/branch.h"

#include <math.h>

#include "base/size.h"

/* Up to this many intervals, any of them may change by any amount. */
#define FEW_INTERVALS 48
/* What a node costs besides its pivots, in pivots. */
#define PIVOTS_PER_NODE 20
#define MOST_NODES 2000 /* at effort 1 */
/* Less than this part of a chunk is rounding error. */
#define WHOLE 1e-6

/* An interval in which the relaxation evicts whole chunks keeps them, and any other may go to
 * either neighbour. The higher ones always fit, so there is a solution. */
static void restrict_interval(struct model *model, uint32_t index, uint64_t chunk, double evicted)
{
    const struct problem *problem = model->costs->problem;
    uint64_t size = problem->intervals[index].size;
    uint64_t full = size / chunk;
    if (problem->interval_count <= FEW_INTERVALS) {
        model_add_integers(model, index, chunk, 0, full, true);
        return;
    }
    double noise = WHOLE * (double)min_u64(size, chunk);
    if (evicted > noise && evicted < (double)size - noise) {
        uint64_t fewest = min_u64((uint64_t)((evicted + noise) / (double)chunk), full);
        model_add_integers(model, index, chunk, fewest, min_u64(fewest + 1, full), fewest == full);
        return;
    }
    model_fix_eviction(model, index, evicted > noise);
}

static void steer(glp_tree *tree, void *context)
{
    struct simplex *simplex = context;
    if (glp_ios_reason(tree) != GLP_ISELECT)
        return;
    glp_prob *program = glp_ios_get_prob(tree);
    int nodes;
    glp_ios_tree_size(tree, NULL, NULL, &nodes);
    double work =
        (glp_get_it_cnt(program) + (double)PIVOTS_PER_NODE * nodes) * simplex_pivot_work(program);
    double done =
        fmax(work / simplex->task.work, nodes / (MOST_NODES * sqrt(simplex->effort->scale)));
    if (done > 1 || !effort_allows(simplex->effort, "branch and bound", done))
        glp_ios_terminate(tree);
}

static enum glpk_result search_tree(struct simplex *simplex)
{
    glp_prob *program = simplex->model.matrix.program;
    glp_iocp settings;
    glp_init_iocp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.bt_tech = GLP_BT_DFS;
    settings.br_tech = GLP_BR_MFV;
    settings.pp_tech = GLP_PP_NONE;
    settings.sr_heur = GLP_OFF;
    settings.mip_gap = simplex->task.tolerance;
    settings.tm_lim = simplex_milliseconds_left(simplex);
    settings.cb_func = steer;
    settings.cb_info = simplex;
    glp_set_obj_coef(program, 0, simplex->costs.problem->baseline_ns / simplex->model.unit_ns);
    int code = glp_intopt(program, &settings), status = glp_mip_status(program);
    if (status == GLP_OPT || status == GLP_FEAS)
        return GLPK_SOLVED;
    return status == GLP_NOFEAS ? GLPK_STOPPED
                                : simplex_judge(simplex, "branch and bound", code, status);
}

enum glpk_result branch_and_bound(struct simplex *simplex, uint64_t chunk, struct share *shares)
{
    struct model *model = &simplex->model;
    simplex_rebuild(simplex);
    enum glpk_result result = simplex_run(simplex, GLP_DUALP, simplex->task.work);
    if (result != GLPK_SOLVED)
        return result;
    model_read(model, glp_get_col_prim, shares);
    for (uint32_t index = 0; index < simplex->costs.problem->interval_count; index++)
        restrict_interval(model, index, chunk, shares[index].evicted);
    matrix_load(&model->matrix);
    result = simplex_run(simplex, GLP_DUALP, simplex->task.work);
    /* Where a step fits exactly, the rounding errors that were fixed can leave no solution. */
    if (glp_get_status(model->matrix.program) == GLP_NOFEAS)
        return GLPK_STOPPED;
    if (result == GLPK_SOLVED)
        result = search_tree(simplex);
    if (result == GLPK_SOLVED)
        model_read(model, glp_mip_col_val, shares);
    return result;
}
