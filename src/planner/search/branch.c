#include "planner/search/branch.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/ilp/glpk.h"
#include "timeline/heap.h"
#include "timeline/timeline.h"

/* At effort 1. The simplex method's time grows about as the square of a model's size, which is
 * its steps and intervals. */
#define WHOLE_SIZE 1500
#define WINDOW_SIZE 400
#define WINDOWS 4
#define NODE_WORK 1e5 /* nodes times size */
#define MOST_NODES 1000
#define PIVOTS_PER_SIZE 12

/* Returns false if GLPK failed. */
static bool solve_task(struct incumbent *incumbent, struct integer_task task, struct effort *effort,
                       double *bound_ns)
{
    const struct problem *problem = incumbent->problem;
    struct candidate found = candidate_new(problem, 0), trial = candidate_new(problem, 0);
    candidate_copy(problem, &found, &incumbent->best);
    enum integer_result result = integer_solve(problem, task, effort, found.choices, bound_ns);
    if (result == INTEGER_SOLVED) {
        /* GLPK's tolerances are shares of a chunk, and can hide a granule. */
        choices_repair(problem, found.chunk, NULL, NO_INTERVAL, found.choices);
        for (found.policy.queueing = 0; found.policy.queueing < QUEUEING_COUNT;
             found.policy.queueing++) {
            candidate_copy(problem, &trial, &found);
            incumbent_try(incumbent, &trial);
        }
    }
    free(found.choices);
    free(trial.choices);
    return result != INTEGER_FAILED;
}

static struct integer_task task_of_size(const struct incumbent *incumbent, double size, double work)
{
    unsigned nodes = (unsigned)fmin(work * NODE_WORK / size, work * MOST_NODES) + 1;
    return (struct integer_task){.chunk = incumbent->best.chunk,
                                 .nodes = nodes,
                                 .pivots = (unsigned)(PIVOTS_PER_SIZE * (size + nodes))};
}

struct stalls {
    double *ns; /* by window */
    uint32_t width;
};

static void add_stall(void *context, const struct step_event *event)
{
    struct stalls *stalls = context;
    stalls->ns[event->place / stalls->width] += event->stall;
}

/* Windows of WIDTH places, those in which the best plan stalls longest first. */
static struct heap rank_windows(const struct incumbent *incumbent, uint32_t width)
{
    uint32_t count = incumbent->problem->stage_count / width + 1;
    struct stalls stalls = {xcalloc(count, sizeof *stalls.ns), width};
    struct plan plan = incumbent->trial;
    plan.chunk = incumbent->best.chunk;
    plan.moves = incumbent->moves;
    struct timeline_fault fault;
    timeline_price(&plan, &(struct timeline_observer){.step = add_stall, .context = &stalls},
                   &plan.predicted, &fault);
    struct heap windows = {0};
    for (uint32_t window = 0; window < count; window++)
        if (stalls.ns[window] > 0)
            heap_push(&windows, -stalls.ns[window], window);
    free(stalls.ns);
    return windows;
}

void branch(struct incumbent *incumbent, struct effort *effort, double *bound_ns)
{
    uint32_t places = incumbent->problem->stage_count;
    double size = problem_size(incumbent->problem), scale = effort->scale;
    if (size <= WHOLE_SIZE * sqrt(scale)) {
        struct integer_task task = task_of_size(incumbent, size, scale);
        task.span = task.open = (struct span){0, places};
        solve_task(incumbent, task, effort, bound_ns);
        return;
    }

    /* Steps on either side are modelled but not decided, so that the edges are no free ride. */
    uint32_t width = (uint32_t)fmin(WINDOW_SIZE * places / size, places) + 1, rim = width / 2;
    struct integer_task task = task_of_size(incumbent, 2 * WINDOW_SIZE, 1.0 / WINDOWS);
    unsigned count = (unsigned)(WINDOWS * scale);
    struct heap windows = count ? rank_windows(incumbent, width) : (struct heap){0};
    for (unsigned done = 0; done < count && windows.count; done++) {
        uint32_t first = (uint32_t)heap_pop(&windows).value * width;
        task.open = (struct span){first, (uint32_t)min_u64(first + width, places)};
        task.span = (struct span){first > rim ? first - rim : 0,
                                  (uint32_t)min_u64(task.open.end + rim, places)};
        if (!effort_allows(effort, "branch and bound", (double)done / count) ||
            !solve_task(incumbent, task, effort, bound_ns))
            break;
    }
    free(windows.items);
}
