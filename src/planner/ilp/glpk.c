#include "planner/ilp/glpk.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/output.h"
#include "base/xalloc.h"

/* The optimum is degenerate, so once the bound is known each chunk moved costs this share of its
 * time. */
#define PENALTY 1e-3

struct session {
    struct model model;
    struct integer_task task;
    struct effort *effort;
    struct choice *choices;
    double bound_ns;
    double *start; /* the caller's choices as a solution, by column */
    bool offered;
    const char *path;
    char complaint[256];
    jmp_buf escape;
};

static int overhear(void *context, const char *text)
{
    struct session *session = context;
    /* An error's first line gives its cause, and its second only where in GLPK it arose. */
    if (glp_at_error() && !*session->complaint)
        snprintf(session->complaint, sizeof session->complaint, "%.*s", (int)strcspn(text, "\n"),
                 text);
    return 1;
}

static void escape(void *context)
{
    longjmp(((struct session *)context)->escape, 1);
}

/* Builds the model and runs WORK on it. GLPK aborts on an error unless its hook evicted, and then
 * only freeing its whole environment is safe. */
static enum integer_result guarded(struct session *session,
                                   enum integer_result (*work)(struct session *))
{
    volatile enum integer_result result = INTEGER_FAILED;
    if (!setjmp(session->escape)) {
        glp_term_hook(overhear, session);
        glp_error_hook(escape, session);
        model_build(&session->model);
        result = work(session);
    }
    glp_free_env();
    model_free(&session->model);
    free(session->start);
    return result;
}

static int milliseconds_left(const struct effort *effort)
{
    if (effort->deadline <= 0)
        return INT_MAX;
    return (int)fmin(fmax(1, 1e3 * (effort->deadline - effort_clock())), INT_MAX);
}

static enum integer_result judge(struct session *session, const char *method, int code, int status)
{
    if (code == GLP_EITLIM || code == GLP_ETMLIM)
        return INTEGER_STOPPED;
    if (!code && status == GLP_OPT)
        return INTEGER_SOLVED;
    snprintf(session->complaint, sizeof session->complaint, "%s gave code %d and status %d", method,
             code, status);
    return INTEGER_FAILED;
}

static enum integer_result run_simplex(struct session *session)
{
    glp_prob *program = session->model.program;
    glp_smcp settings;
    glp_init_smcp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.it_lim = (int)fmax(1, (double)session->task.pivots - glp_get_it_cnt(program));
    settings.tm_lim = milliseconds_left(session->effort);
    int code = glp_simplex(program, &settings);
    return judge(session, "the simplex method", code, glp_get_status(program));
}

typedef void visit_function(struct session *session, uint32_t interval, enum piece piece,
                            struct columns columns);

static void visit_decisions(struct session *session, visit_function *visit)
{
    const struct model *model = &session->model;
    for (uint32_t interval = 0; interval < model->problem->interval_count; interval++)
        for (enum piece piece = WHOLE; piece < PIECE_COUNT; piece++)
            if (model->columns[interval][piece].evicted &&
                model_decides(model, &model->problem->intervals[interval]))
                visit(session, interval, piece, model->columns[interval][piece]);
}

static void pin(struct session *session, uint32_t interval, enum piece piece,
                struct columns columns)
{
    double value = choice_pieces(session->choices[interval], piece);
    glp_set_col_bnds(session->model.program, columns.evicted, GLP_FX, value, value);
}

static void unpin(struct session *session, uint32_t interval, enum piece piece,
                  struct columns columns)
{
    glp_prob *program = session->model.program;
    uint64_t most =
        piece == WHOLE ? session->model.problem->intervals[interval].size / session->task.chunk : 1;
    glp_set_col_bnds(program, columns.evicted, GLP_DB, 0, (double)most);
    if (glp_get_col_stat(program, columns.evicted) != GLP_BS)
        glp_set_col_stat(program, columns.evicted,
                         choice_pieces(session->choices[interval], piece) ? GLP_NU : GLP_NL);
}

static void charge(struct session *session, uint32_t interval, enum piece piece,
                   struct columns columns)
{
    uint64_t chunk = session->task.chunk,
             tail = session->model.problem->intervals[interval].size % chunk;
    glp_set_obj_coef(session->model.program, columns.evicted,
                     PENALTY * (piece == WHOLE ? 1 : (double)tail / (double)chunk));
}

static void adopt(struct session *session, uint32_t interval, enum piece piece,
                  struct columns columns)
{
    glp_prob *program = session->model.program;
    struct choice *choice = &session->choices[interval];
    long evicted = lround(glp_mip_col_val(program, columns.evicted));
    if (piece == TAIL) {
        choice->tail = evicted;
    } else {
        choice->count = (uint32_t)evicted;
        choice->clean = (uint32_t)lround(glp_mip_col_val(program, columns.clean));
    }
}

/* Solves for the times that the caller's choices give, which is both the first integer solution
 * and the basis that the relaxation starts from. */
static enum integer_result start_from_choices(struct session *session)
{
    glp_prob *program = session->model.program;
    visit_decisions(session, pin);
    glp_adv_basis(program, 0);
    enum integer_result result = run_simplex(session);
    int count = glp_get_num_cols(program);
    session->start = xcalloc((size_t)count + 1, sizeof *session->start);
    for (int column = 1; column <= count; column++) {
        double value = glp_get_col_prim(program, column);
        session->start[column] = glp_get_col_kind(program, column) == GLP_CV ? value : round(value);
    }
    visit_decisions(session, unpin);
    return result;
}

static void steer(glp_tree *tree, void *context)
{
    struct session *session = context;
    if (glp_ios_reason(tree) == GLP_IHEUR && !session->offered) {
        glp_ios_heur_sol(tree, session->start);
        session->offered = true;
    }
    if (glp_ios_reason(tree) != GLP_ISELECT)
        return;
    int nodes;
    glp_ios_tree_size(tree, NULL, NULL, &nodes);
    if ((unsigned)nodes > session->task.nodes ||
        (unsigned)glp_get_it_cnt(glp_ios_get_prob(tree)) > session->task.pivots ||
        !effort_allows(session->effort, "branch and bound", (double)nodes / session->task.nodes))
        glp_ios_terminate(tree);
}

static enum integer_result branch_and_bound(struct session *session)
{
    glp_prob *program = session->model.program;
    glp_iocp settings;
    glp_init_iocp(&settings);
    settings.msg_lev = GLP_MSG_OFF;
    settings.bt_tech = GLP_BT_DFS;
    settings.br_tech = GLP_BR_MFV;
    settings.pp_tech = GLP_PP_NONE;
    settings.mip_gap = 1e-5;
    settings.tm_lim = milliseconds_left(session->effort);
    settings.cb_func = steer;
    settings.cb_info = session;
    int code = glp_intopt(program, &settings), status = glp_mip_status(program);
    if (status == GLP_OPT || status == GLP_FEAS) {
        visit_decisions(session, adopt);
        return INTEGER_SOLVED;
    }
    return code == GLP_ESTOP ? INTEGER_STOPPED : judge(session, "branch and bound", code, status);
}

static enum integer_result solve(struct session *session)
{
    const struct model *model = &session->model;
    enum integer_result result = start_from_choices(session);
    if (result == INTEGER_SOLVED &&
        model->open.end - model->open.first == model->problem->stage_count) {
        result = run_simplex(session);
        if (result == INTEGER_SOLVED)
            session->bound_ns = glp_get_obj_val(model->program) * model->unit_ns;
    }
    visit_decisions(session, charge);
    if (result == INTEGER_SOLVED)
        result = run_simplex(session);
    return result == INTEGER_SOLVED ? branch_and_bound(session) : result;
}

enum integer_result integer_solve(const struct problem *problem, struct integer_task task,
                                  struct effort *effort, struct choice *choices, double *bound_ns)
{
    struct session session = {
        .model = {problem, task.chunk, task.span, task.open, choices},
        .task = task,
        .effort = effort,
        .choices = choices,
    };
    enum integer_result result = guarded(&session, solve);
    if (result == INTEGER_FAILED) {
        effort_hide_progress(effort);
        message("warning: GLPK failed (%s), so the plan is a heuristic one", session.complaint);
    } else {
        *bound_ns = fmax(*bound_ns, session.bound_ns);
    }
    return result;
}

static enum integer_result write_program(struct session *session)
{
    glp_prob *program = session->model.program;
    for (int column = glp_get_num_cols(program); column; column--)
        glp_set_obj_coef(program, column,
                         glp_get_obj_coef(program, column) * session->model.unit_ns);
    return glp_write_lp(program, NULL, session->path) ? INTEGER_FAILED : INTEGER_SOLVED;
}

bool integer_write(const struct problem *problem, uint64_t chunk, const char *path)
{
    struct output output;
    if (!output_open(path, &output))
        return false;
    /* GLPK writes only to a file that it opens by name. */
    struct span all = {0, problem->stage_count};
    struct session session = {.model = {problem, chunk, all, all, NULL},
                              .path = output.temporary ? output.temporary : path};
    if (guarded(&session, write_program) == INTEGER_SOLVED)
        return output_commit(&output);
    message("cannot write %s: %s", path, *session.complaint ? session.complaint : strerror(errno));
    output_discard(&output);
    return false;
}
