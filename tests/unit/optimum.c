/* The timeline and the planner against a second timeline and an exhaustive search, on seeded tiny
 * profiles. FRUGAL_TEST_CASES sets how many. */
#include <math.h>

#include "planner/core/random.h"
#include "planner/planner.h"
#include "planner/schedule/list_scheduler.h"
#include "timeline/simulation.h"
#include "timeline/timeline.h"
#include "tiny.h"
#include "unit.h"

#define ROUNDING 1e-9
/* No plan is slower than the optimum by more than this factor. docs/planner.md gives the figure. */
#define WORST 1.051

struct link_work {
    const struct link *link;
    double ns[2];
};

static unsigned case_count(void)
{
    const char *text = getenv("FRUGAL_TEST_CASES");
    return text ? (unsigned)strtoul(text, NULL, 10) : 150;
}

START_TEST(plans_are_valid_and_bounds_hold)
{
    unsigned cases = case_count(), best = 0, proven = 0;
    double worst = 1;
    for (unsigned seed = 0; seed < cases; seed++) {
        struct plan plan;
        tiny_generate(seed, &plan);
        struct planner_options options = {
            .limit = plan.limit, .host_limit = NO_HOST_LIMIT, .solver = (enum solver)_i};
        ck_assert(planner_plan(&plan, &options, &(struct effort){.scale = 1}) == PLANNER_PLANNED);
        double ns = plan.predicted.ns;
        ck_assert_msg(fabs(tiny_simulate(&plan) - ns) <= ROUNDING * ns,
                      "seed %u: the timelines disagree", seed);

        double optimum = tiny_optimum(&plan, ns);
        ck_assert_msg(plan.predicted.bound_ns <= optimum * (1 + ROUNDING),
                      "seed %u: the bound exceeds the optimum", seed);
        best += ns <= optimum * (1 + ROUNDING);
        proven += planner_is_optimal(&plan.predicted);
        worst = fmax(worst, ns / optimum);
        plan_free(&plan);
    }
    printf(
        "%s: of %u plans, %u are the optimum and %u are proven so; the worst is %.1f%% above it\n",
        solver_names[_i], cases, best, proven, 100 * (worst - 1));
    ck_assert_uint_ge(best, cases * 9 / 10);
    ck_assert_double_le(worst, WORST);
}

static double bound_of(const struct plan *plan, enum solver solver)
{
    return planner_bound(&plan->profile, NULL, plan->limit, solver, &(struct effort){.scale = 1});
}

START_TEST(bounds_hold_under_duplex_penalties)
{
    unsigned cases = case_count(), raised = 0;
    for (unsigned seed = 0; seed < cases; seed++) {
        struct plan plan;
        tiny_generate(seed, &plan);
        tiny_add_penalties(seed, &plan);
        struct planner_options options = {
            .limit = plan.limit, .host_limit = NO_HOST_LIMIT, .solver = (enum solver)_i};
        ck_assert(planner_plan(&plan, &options, &(struct effort){.scale = 1}) == PLANNER_PLANNED);
        ck_assert_msg(plan.predicted.bound_ns <=
                          tiny_optimum(&plan, plan.predicted.ns) * (1 + ROUNDING),
                      "seed %u: the bound exceeds the optimum", seed);

        double bound = bound_of(&plan, options.solver), exact = bound_of(&plan, SOLVER_GLPK);
        ck_assert_msg(bound <= exact * (1 + ROUNDING) && bound >= 0.95 * exact,
                      "seed %u: the solvers' bounds are %g and %g", seed, bound, exact);
        plan.profile.link[TO_HOST].duplex_penalty = 0;
        raised += bound > 1.01 * bound_of(&plan, options.solver);
        plan_free(&plan);
    }
    printf("%s: penalties raise %u of %u bounds\n", solver_names[_i], raised, cases);
    ck_assert_uint_ge(raised, cases / 20);
}

static void add_copy_time(void *context, const struct copy_event *event)
{
    struct link_work *work = context;
    if (event->copied)
        work->ns[event->direction] += link_copy_ns(&work->link[event->direction], event->bytes);
}

/* What the bound rests on. */
static void assert_link_is_shared(const struct plan *plan)
{
    struct link_work work = {plan->profile.link, {0}};
    struct predicted predicted = {0};
    struct timeline_fault fault;
    timeline_simulate(plan, &(struct timeline_observer){.copy = add_copy_time, .context = &work},
                      &predicted, &fault);
    for (int way = 0; link_duplex(&plan->profile) > 0 && way < 2; way++)
        ck_assert_double_le(work.ns[way] + link_duplex(&plan->profile) * work.ns[!way],
                            predicted.ns * (1 + ROUNDING));
}

/* Random moves, of which those that are valid so far are kept. */
START_TEST(timelines_agree_on_any_moves)
{
    unsigned valid = 0;
    for (uint64_t seed = 0; seed < 100 * (uint64_t)case_count(); seed++) {
        struct plan plan;
        uint64_t random = seed;
        tiny_generate(seed / 20, &plan);
        if (seed % 2)
            tiny_add_penalties(seed, &plan);
        plan.chunk = (1 + random_below(&random, 2)) * plan.profile.device.granularity;
        for (uint32_t step = 0; step < TINY_STEPS; step++) {
            for (uint32_t tries = random_below(&random, 12); tries--;) {
                struct move move = {.before = step, .count = 1};
                move.buffer = random_below(&random, (uint32_t)plan.profile.buffer_count);
                move.first = random_below(&random, plan_chunk_count(&plan, move.buffer));
                move.direction = random_below(&random, 2);
                size_t count = plan.moves.count;
                moves_append(&plan.moves, move);
                struct timeline_fault fault;
                if (!timeline_simulate(&plan, NULL, &plan.predicted, &fault) &&
                    strncmp(fault.text, "move", 4) == 0 && plan.moves.count > count) {
                    ck_assert(isinf(tiny_simulate(&plan)));
                    plan.moves.count = count;
                }
            }
        }
        struct timeline_fault fault;
        if (timeline_simulate(&plan, NULL, &plan.predicted, &fault)) {
            ck_assert(fabs(tiny_simulate(&plan) - plan.predicted.ns) <=
                      ROUNDING * plan.predicted.ns);
            assert_link_is_shared(&plan);
            valid++;
        } else {
            ck_assert_msg(isinf(tiny_simulate(&plan)), "refused in error: %s", fault.text);
        }
        plan_free(&plan);
    }
    ck_assert_uint_gt(valid, case_count());
}

int main(void)
{
    TCase *cases = tcase_create("optimum");
    tcase_add_loop_test(cases, plans_are_valid_and_bounds_hold, SOLVER_GLPK,
                        SOLVER_FIRST_ORDER + 1);
    tcase_add_loop_test(cases, bounds_hold_under_duplex_penalties, SOLVER_GLPK,
                        SOLVER_FIRST_ORDER + 1);
    tcase_add_test(cases, timelines_agree_on_any_moves);
    return unit_run("optimum", cases);
}
