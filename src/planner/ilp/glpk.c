#include "planner/ilp/glpk.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "planner/core/critical_path.h"
#include "planner/ilp/basis.h"
#include "planner/ilp/guard.h"

/* The optimum is degenerate. Charging each copy a fraction of its time breaks ties towards fewer
 * bytes moved, and charging short intervals more, towards the buffers needed last. A bound is
 * proven without it. */
#define PENALTY 2e-5
#define SPARING_PENALTY 3e-2
/* Up to this many steps, every instant is a checkpoint from the start. */
#define FEW_STEPS 64
/* Up to this many intervals, branch and bound may change any of them by any amount. */
#define FEW_INTERVALS 48
/* What building a model or a node costs, in pivots. */
#define PIVOTS_PER_BUILD 60
#define PIVOTS_PER_NODE 20
#define MOST_NODES 2000
/* Less than this part of a chunk is rounding error. */
#define WHOLE 1e-6

struct glpk_solver {
    struct costs costs;
    bool *checked; /* by instant */
    struct basis basis;
    struct model model;
    struct share *shares; /* the last solution */

    /* For the call in progress. */
    struct relaxation_task task;
    struct effort *effort;
    struct relaxation *relaxation;
    uint64_t chunk; /* for branch and bound */
    bool new_costs; /* so the basis is closer to primal than to dual feasible */
    double work;    /* done, in pivots times rows and columns */
    enum glpk_result result;
    struct glpk_error error;
};

struct glpk_solver *glpk_new(const struct problem *problem)
{
    struct glpk_solver *solver = xcalloc(1, sizeof *solver);
    costs_init(&solver->costs, problem);
    basis_init(&solver->basis, problem);
    solver->shares = xcalloc(problem->interval_count, sizeof *solver->shares);
    solver->checked = xcalloc(instant_count(problem), sizeof *solver->checked);
    for (size_t instant = 0; instant < instant_count(problem); instant++)
        solver->checked[instant] = problem->stage_count <= FEW_STEPS;
    if (problem->stage_count)
        solver->checked[instant_count(problem) - 1] = true;
    return solver;
}

void glpk_free(struct glpk_solver *solver)
{
    costs_free(&solver->costs);
    basis_free(&solver->basis);
    free(solver->shares);
    free(solver->checked);
    free(solver);
}

static int milliseconds_left(const struct effort *effort)
{
    if (effort->deadline <= 0)
        return INT_MAX;
    return (int)fmin(fmax(1, 1e3 * (effort->deadline - effort_clock())), INT_MAX);
}

static double pivot_work(glp_prob *program)
{
    return glp_get_num_rows(program) + glp_get_num_cols(program) / 4.0;
}

static void set_penalty(struct model *model, double penalty)
{
    const struct problem *problem = model->costs->problem;
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        const float *slowness = model->costs->slowness[index];
        const int *columns = model->intervals[index].columns;
        double length = fmin(1, (interval->close - interval->open) / (double)problem->stage_count);
        double dropping = penalty * (slowness[TO_DEVICE] + 1 - length);
        if (columns[DROPPED])
            glp_set_obj_coef(model->matrix.program, columns[DROPPED], dropping);
        if (columns[COPIED])
            glp_set_obj_coef(model->matrix.program, columns[COPIED],
                             dropping + penalty * slowness[TO_HOST]);
    }
}

/* Replaces the model with one for the present checkpoints. Its terms are still to be loaded. */
static void rebuild(struct glpk_solver *solver)
{
    if (solver->model.matrix.program)
        glp_delete_prob(solver->model.matrix.program);
    model_free(&solver->model);
    model_build(&solver->model, &solver->costs, solver->checked, false);
    set_penalty(&solver->model, solver->task.costs.sparing ? SPARING_PENALTY : PENALTY);
    basis_restore(&solver->basis, &solver->model);
    solver->work += PIVOTS_PER_BUILD * pivot_work(solver->model.matrix.program);
}

static enum glpk_result judge(struct glpk_solver *solver, const char *method, int code, int status)
{
    if (code == GLP_EITLIM || code == GLP_ETMLIM || code == GLP_ESTOP)
        return GLPK_STOPPED;
    if (!code && status == GLP_OPT)
        return GLPK_SOLVED;
    snprintf(solver->error.text, sizeof solver->error.text, "%s gave code %d and status %d", method,
             code, status);
    return GLPK_FAILED;
}

/* Pivots until the call has done WORK in all. */
static enum glpk_result run_simplex(struct glpk_solver *solver, int method, double work)
{
    glp_prob *program = solver->model.matrix.program;
    int before = glp_get_it_cnt(program);
    glp_smcp settings;
    glp_init_smcp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.meth = method;
    settings.r_test = GLP_RT_FLIP;
    settings.it_lim = (int)fmin(fmax(1, (work - solver->work) / pivot_work(program)), INT_MAX / 2);
    settings.tm_lim = milliseconds_left(solver->effort);
    int code = glp_simplex(program, &settings);
    /* Other costs can make the last basis singular. */
    if (code == GLP_ESING || code == GLP_ECOND || code == GLP_EFAIL) {
        glp_adv_basis(program, 0);
        code = glp_simplex(program, &settings);
    }
    solver->work += (glp_get_it_cnt(program) - before) * pivot_work(program);
    return judge(solver, "the simplex method", code, glp_get_status(program));
}

/* The time of the model's present solution, without the penalty. */
static double solution_ns(const struct model *model)
{
    double stalls = 0;
    for (uint32_t index = 0; index < model->checkpoint_count; index++)
        stalls += glp_get_col_prim(model->matrix.program, model->checkpoints[index].columns[STALL]);
    return model->costs->problem->baseline_ns + fmax(0, stalls) * model->unit_ns;
}

/* Between each two checkpoints, adds the longest of each kind of WAITS. Adding them all would take
 * in most instants at once, since early solutions are far off. Returns whether it added any. */
static bool add_checkpoints(struct glpk_solver *solver, const struct waits *waits)
{
    bool added = false;
    for (uint32_t index = 0; index < solver->model.checkpoint_count; index++) {
        const struct checkpoint *point = &solver->model.checkpoints[index];
        for (enum junction junction = 0; junction < JUNCTION_COUNT; junction++) {
            size_t best = point->instant;
            float longest = 0;
            for (size_t instant = index ? point[-1].instant + 1 : 0; instant < point->instant;
                 instant++) {
                if (waits[instant].ns[junction] > longest) {
                    longest = waits[instant].ns[junction];
                    best = instant;
                }
            }
            added |= !solver->checked[best];
            solver->checked[best] = true;
        }
    }
    return added;
}

/* Keeps the present solution if it is the best in the full model, and adds the checkpoints that it
 * breaks. Returns whether another round can help. */
static bool take_solution(struct glpk_solver *solver)
{
    struct relaxation *best = solver->relaxation;
    basis_save(&solver->basis, &solver->model);
    model_read(&solver->model, glp_get_col_prim, solver->shares);
    struct waits *waits = xcalloc(instant_count(solver->costs.problem), sizeof *waits);
    double ns = critical_path_ns(&solver->costs, solver->shares, waits);
    if (ns < best->ns) {
        best->ns = ns;
        memcpy(best->shares, solver->shares,
               solver->costs.problem->interval_count * sizeof *best->shares);
    }
    bool more = best->ns > solution_ns(&solver->model) * (1 + solver->task.tolerance) &&
                add_checkpoints(solver, waits);
    free(waits);
    return more;
}

/* Solves the present model again without the penalty. It may overrun the work by half. */
static void prove_bound(struct glpk_solver *solver)
{
    set_penalty(&solver->model, 0);
    if (run_simplex(solver, GLP_PRIMAL, solver->work + solver->task.work / 2) == GLPK_SOLVED)
        solver->relaxation->lower_ns = solution_ns(&solver->model);
}

static bool relax(void *context)
{
    struct glpk_solver *solver = context;
    double work = solver->task.work;
    int method = solver->new_costs ? GLP_PRIMAL : GLP_DUALP;
    enum glpk_result result;
    do {
        rebuild(solver);
        matrix_load(&solver->model.matrix);
        /* A round that has begun may overrun the work, so that it is not lost. */
        result = run_simplex(solver, method, 2 * work);
        method = GLP_DUALP;
    } while (result == GLPK_SOLVED && take_solution(solver) && solver->work < work &&
             effort_allows(solver->effort, "solving the relaxation", solver->work / work));
    if (result == GLPK_SOLVED && solver->task.costs.bounding)
        prove_bound(solver);
    solver->result =
        result == GLPK_STOPPED && !isinf(solver->relaxation->ns) ? GLPK_SOLVED : result;
    return solver->result != GLPK_FAILED;
}

static enum glpk_result run_task(struct glpk_solver *solver, bool (*work)(void *),
                                 struct relaxation_task task, struct effort *effort)
{
    solver->new_costs = task.costs.chunk != solver->task.costs.chunk ||
                        task.costs.sparing != solver->task.costs.sparing;
    solver->task = task;
    solver->effort = effort;
    solver->work = 0;
    costs_set(&solver->costs, task.costs);
    bool done = glpk_guarded(work, solver, &solver->error);
    model_free(&solver->model);
    if (done)
        return solver->result;
    effort_hide_progress(effort);
    message("warning: GLPK failed (%s), so the first-order solver takes over", solver->error.text);
    return GLPK_FAILED;
}

enum glpk_result glpk_relax(struct glpk_solver *solver, struct relaxation_task task,
                            struct effort *effort, struct relaxation *relaxation)
{
    relaxation->ns = INFINITY;
    relaxation->lower_ns = solver->costs.problem->baseline_ns;
    solver->relaxation = relaxation;
    enum glpk_result result = run_task(solver, relax, task, effort);
    relaxation->work = solver->work;
    return result;
}

/* An interval in which the relaxation evicts whole chunks keeps them, and any other may go to
 * either neighbour. The higher ones always fit, so there is a solution. */
static void restrict_interval(struct glpk_solver *solver, uint32_t index)
{
    struct model *model = &solver->model;
    const struct problem *problem = solver->costs.problem;
    uint64_t size = problem->intervals[index].size, chunk = solver->chunk;
    uint64_t full = size / chunk;
    if (problem->interval_count <= FEW_INTERVALS) {
        model_add_integers(model, index, chunk, 0, full, true);
        return;
    }
    double chunks = solver->shares[index].evicted / (double)chunk;
    if (chunks > WHOLE && chunks < (double)size / (double)chunk - WHOLE) {
        uint64_t fewest = min_u64((uint64_t)(chunks + WHOLE), full);
        model_add_integers(model, index, chunk, fewest, min_u64(fewest + 1, full), fewest == full);
        return;
    }
    model_fix_eviction(model, index, chunks > WHOLE);
}

static void steer(glp_tree *tree, void *context)
{
    struct glpk_solver *solver = context;
    if (glp_ios_reason(tree) != GLP_ISELECT)
        return;
    glp_prob *program = glp_ios_get_prob(tree);
    int nodes;
    glp_ios_tree_size(tree, NULL, NULL, &nodes);
    double work = (glp_get_it_cnt(program) + (double)PIVOTS_PER_NODE * nodes) * pivot_work(program);
    double done =
        fmax(work / solver->task.work, nodes / (MOST_NODES * sqrt(solver->effort->scale)));
    if (done > 1 || !effort_allows(solver->effort, "branch and bound", done))
        glp_ios_terminate(tree);
}

static enum glpk_result run_branch_and_bound(struct glpk_solver *solver)
{
    glp_prob *program = solver->model.matrix.program;
    glp_iocp settings;
    glp_init_iocp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.bt_tech = GLP_BT_DFS;
    settings.br_tech = GLP_BR_MFV;
    settings.pp_tech = GLP_PP_NONE;
    settings.sr_heur = GLP_OFF;
    settings.mip_gap = solver->task.tolerance;
    settings.tm_lim = milliseconds_left(solver->effort);
    settings.cb_func = steer;
    settings.cb_info = solver;
    glp_set_obj_coef(program, 0, solver->costs.problem->baseline_ns / solver->model.unit_ns);
    int code = glp_intopt(program, &settings), status = glp_mip_status(program);
    if (status == GLP_OPT || status == GLP_FEAS)
        return GLPK_SOLVED;
    return status == GLP_NOFEAS ? GLPK_STOPPED : judge(solver, "branch and bound", code, status);
}

static bool branch(void *context)
{
    struct glpk_solver *solver = context;
    struct model *model = &solver->model;
    rebuild(solver);
    matrix_load(&model->matrix);
    enum glpk_result result = run_simplex(solver, GLP_DUALP, solver->task.work);
    if (result == GLPK_SOLVED) {
        model_read(model, glp_get_col_prim, solver->shares);
        for (uint32_t index = 0; index < solver->costs.problem->interval_count; index++)
            restrict_interval(solver, index);
        matrix_load(&model->matrix);
        result = run_simplex(solver, GLP_DUALP, solver->task.work);
    }
    if (result == GLPK_SOLVED)
        result = run_branch_and_bound(solver);
    if (result == GLPK_SOLVED)
        model_read(model, glp_mip_col_val, solver->shares);
    solver->result = result;
    return result != GLPK_FAILED;
}

enum glpk_result glpk_branch(struct glpk_solver *solver, struct relaxation_task task,
                             uint64_t chunk, struct effort *effort, struct share *shares)
{
    solver->chunk = chunk;
    enum glpk_result result = run_task(solver, branch, task, effort);
    if (result == GLPK_SOLVED)
        memcpy(shares, solver->shares, solver->costs.problem->interval_count * sizeof *shares);
    return result;
}
