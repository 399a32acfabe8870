#include "planner/loop/steady_state.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "planner/loop/extract.h"
#include "planner/loop/periodic.h"
#include "planner/schedule/host_limit.h"
#include "timeline/facts.h"

/* A short loop is unrolled further, to get clear of what the start and the end do to a plan. */
enum { UNROLLED_STEPS = 2000, FEWEST_COPIES = 4, MOST_COPIES = 8 };

/* Allowances at effort 1. A problem's size is its steps and intervals. */
#define RELAX_WORK 3e6 /* rounds times size */
#define LEAST_ROUNDS 120
#define MOST_ROUNDS 1000
#define TOLERANCE 1e-4
#define WORK 1e6   /* steps, uses and moves of the schedules that are cut and priced */
#define SMALL 2000 /* below this size, a schedule is cut in each copy */
#define MARGINS 2  /* no chunks left free for those on their way, then one */
#define MOST_PASSES 12
#define RELEASE_SHARES 8

struct recipe {
    double bias;
    bool carry;
    struct policy policy;
};

/* The most often best first. */
static const struct recipe recipes[] = {
    {0, true, {NEEDED_LAST, true}},      {0.5, false, {NEEDED_LAST, true}},
    {0.5, false, {NEEDED_FIRST, false}}, {0.5, true, {IDLE_FIRST, true}},
    {0, true, {NEEDED_FIRST, false}},    {0.5, false, {IDLE_FIRST, false}},
};

/* By place: whether an iteration may begin there, which it may not amid a graph's nodes or other
 * steps that the order mixes. malloc'd. */
static bool *find_boundaries(const struct plan *plan)
{
    bool *boundaries = xcalloc(plan->profile.step_count + 1, sizeof *boundaries);
    uint64_t reach = 0;
    boundaries[0] = true;
    for (size_t place = 0; place < plan->profile.step_count; place++) {
        uint32_t step = plan_step_at(plan, place);
        reach = max_u64(reach, (uint64_t)step + plan->profile.steps[step].nodes);
        boundaries[place + 1] = reach == place;
    }
    return boundaries;
}

/* Where the iteration that stands for all begins, or NO_STEP. It should have one before it, to
 * show what is carried over, and not be the last, which may clean up. */
static uint32_t choose_first(const struct plan *plan, const struct loop *loop)
{
    bool *boundaries = find_boundaries(plan);
    uint32_t period = loop->period, last = loop->repeated.end - period, first = NO_STEP;
    uint32_t wanted = (last - loop->repeated.start) / period >= 2 ? last - period : last;
    for (uint32_t place = loop->repeated.start; place <= last; place++) {
        if (boundaries[place] && boundaries[place + period]) {
            first = place;
            if (place >= wanted)
                break;
        }
    }
    free(boundaries);
    return first;
}

/* Sends away the idle buffers that do not fit in SPARE bytes, and returns their size. */
static uint64_t send_idle(const struct iteration *iteration, uint64_t spare, struct moves *away)
{
    const struct plan *plan = iteration->plan;
    uint32_t before = plan_step_at(plan, iteration->places.start);
    uint64_t sent = 0;
    for (uint32_t buffer = 0; buffer < plan->profile.buffer_count; buffer++) {
        uint64_t size = profile_size(&plan->profile, buffer);
        if (iteration->roles[buffer].kind != ROLE_IDLE)
            continue;
        if (size <= spare) {
            spare -= size;
        } else {
            sent += size;
            moves_append(away, (struct move){before, buffer, 0, plan_chunk_count(plan, buffer),
                                             TO_HOST, false});
        }
    }
    return sent;
}

struct cycles {
    const struct iteration *iteration;
    uint64_t host_limit;
    struct moves idle; /* what every one of them sends away for good */
    uint64_t idle_bytes;
    double baseline_ns;
    struct plan_loop best; /* with no steps until one is valid */
};

/* Whether the best has no stall. */
static bool settled(const struct cycles *cycles)
{
    return cycles->best.steps && cycles->best.ns <= cycles->baseline_ns + 1;
}

/* Until there is a valid cycle, not even the deadline stops the search. */
static bool may_go_on(const struct cycles *cycles, struct effort *effort)
{
    return !settled(cycles) &&
           (!cycles->best.steps ||
            effort_allows(effort, "planning the loop", cycles->baseline_ns / cycles->best.ns));
}

static void forget(struct plan_loop *loop)
{
    free(loop->away.items);
    free(loop->moves.items);
    *loop = (struct plan_loop){0};
}

/* Prices LOOP. The cut joins two points at which different chunks may be clean, so it may need
 * more of the host than the plan did: then ever more of its prefetches give up their copies. */
static bool fit_host(const struct cycles *cycles, struct plan_loop *loop)
{
    struct cycle_cost cost;
    struct timeline_fault fault;
    for (size_t share = 0; cycle_simulate(cycles->iteration, loop, &cost, &fault); share++) {
        loop->ns = cost.ns;
        if (cost.host <= cycles->host_limit || share == RELEASE_SHARES)
            return cost.host <= cycles->host_limit;
        for (size_t i = 0; i < loop->moves.count; i++) {
            struct move *move = &loop->moves.items[i];
            move->release |= move->direction == TO_DEVICE && move->buffer % RELEASE_SHARES == share;
        }
    }
    return false;
}

/* Returns the time of the cycle cut from UNROLLED within the steps WITHIN, or INFINITY, and keeps
 * the cycle if it is the best so far. */
static double try_cut(struct cycles *cycles, const struct unrolled *unrolled, struct span within)
{
    struct span places = cycles->iteration->places;
    struct plan_loop loop = {.first = places.start, .steps = places.end - places.start};
    for (size_t i = 0; i < cycles->idle.count; i++)
        moves_append(&loop.away, cycles->idle.items[i]);
    cycle_cut(unrolled, within, &loop);
    double ns = fit_host(cycles, &loop) ? loop.ns : INFINITY;
    if (ns < (cycles->best.steps ? cycles->best.ns : INFINITY)) {
        forget(&cycles->best);
        cycles->best = loop;
    } else {
        forget(&loop);
    }
    return ns;
}

/* Tries the best cut in each of COUNT stretches, clear of the plan's start and end, and returns
 * the least time. */
static double try_cuts(struct cycles *cycles, const struct unrolled *unrolled, uint32_t count)
{
    uint32_t period = cycles->iteration->plan->loop.steps, from = unrolled->start + period / 2;
    uint64_t length = unrolled->plan.profile.step_count - period * 3 / 2 - from;
    double least = INFINITY;
    for (uint32_t i = 0; i < count && !settled(cycles); i++) {
        struct span within = {from + (uint32_t)(length * i / count),
                              from + (uint32_t)(length * (i + 1) / count)};
        least = fmin(least, try_cut(cycles, unrolled, within));
    }
    return least;
}

/* Each pass sheds chunks that need not have left, so it goes on for as long as that helps. Returns
 * the work done, in the units of WORK. */
static double try_recipe(struct cycles *cycles, struct periodic *periodic, struct recipe recipe,
                         uint32_t cuts, struct effort *effort)
{
    struct plan *plan = &periodic->unrolled->plan;
    double work = 0, last = INFINITY;
    periodic_round(periodic, recipe.bias, recipe.carry);
    for (int pass = 0; pass < MOST_PASSES && may_go_on(cycles, effort); pass++) {
        periodic_schedule(periodic, recipe.policy);
        /* If this fails, the cut may still fit once its prefetches give up their copies. */
        if (cycles->host_limit != NO_HOST_LIMIT)
            host_limit_fit(plan,
                           cycles->host_limit - min_u64(cycles->host_limit, cycles->idle_bytes));
        double ns = try_cuts(cycles, periodic->unrolled, cuts);
        work += (double)(plan->profile.step_count + plan->profile.use_count + plan->moves.count);
        if (ns >= last * (1 - TOLERANCE))
            break;
        last = ns;
    }
    return work * cuts;
}

static void search(struct cycles *cycles, struct unrolled *unrolled, struct effort *effort)
{
    struct periodic periodic;
    periodic_init(&periodic, unrolled);
    double size = periodic.problem.stage_count + (double)periodic.problem.interval_count, work = 0;
    double rounds = fmin(fmax(RELAX_WORK / size, LEAST_ROUNDS), MOST_ROUNDS) * sqrt(effort->scale);
    uint32_t cuts = size < SMALL && effort->scale >= 1 ? periodic.unrolled->copies - 2 : 1;
    for (size_t i = 0; i < MARGINS * ARRAY_COUNT(recipes) && may_go_on(cycles, effort); i++) {
        if (cycles->best.steps && work > effort->scale * WORK)
            break;
        uint64_t chunk = unrolled->plan.chunk, margin = i / ARRAY_COUNT(recipes) * chunk;
        if (i % ARRAY_COUNT(recipes) == 0)
            periodic_relax(
                &periodic,
                (struct relax_terms){chunk, margin, (unsigned)rounds + 1, TOLERANCE, false},
                effort);
        work += try_recipe(cycles, &periodic, recipes[i % ARRAY_COUNT(recipes)], cuts, effort);
    }
    effort_hide_progress(effort);
    periodic_free(&periodic);
}

static struct plan_loop schedule(const struct iteration *iteration, uint64_t host_limit,
                                 struct effort *effort)
{
    const struct plan *plan = iteration->plan;
    struct cycles cycles = {.iteration = iteration, .host_limit = host_limit};
    for (uint32_t i = 0; i < plan->loop.steps; i++)
        cycles.baseline_ns += iteration->steps[i].idle_ns + iteration->steps[i].ns;

    struct unrolled unrolled;
    uint64_t copies = max_u64(FEWEST_COPIES, UNROLLED_STEPS / max_u64(plan->loop.steps, 1));
    unrolled_init(&unrolled, iteration, (uint32_t)min_u64(MOST_COPIES, copies), 0);
    uint64_t peak = facts_of(&unrolled.plan.profile, NULL).peak;
    cycles.idle_bytes =
        send_idle(iteration, plan->limit - min_u64(plan->limit, peak), &cycles.idle);
    if (peak <= plan->limit)
        try_cuts(&cycles, &unrolled, 1);
    else
        search(&cycles, &unrolled, effort);
    plan_free(&unrolled.plan);
    free(cycles.idle.items);
    return cycles.best;
}

void steady_plan(struct plan *plan, const struct planner_options *options, struct effort *effort)
{
    struct outline outline;
    struct loop found;
    forget(&plan->loop);
    if (!outline_init(&outline, &plan->profile) || !loop_find(&outline, &found))
        xalloc_die();
    uint32_t first = found.period ? choose_first(plan, &found) : NO_STEP;
    if (first != NO_STEP) {
        struct iteration iteration;
        plan->loop = (struct plan_loop){.first = first, .steps = found.period};
        iteration_init(&iteration, plan, &outline);
        plan->loop = schedule(&iteration, options->host_limit, effort);
        if (!plan->loop.steps)
            message("warning: the loop of %" PRIu32 " steps has no steady state within the host "
                    "limit; iterations past those profiled will page on demand",
                    found.period);
        iteration_free(&iteration);
    }
    outline_free(&outline);
}

static bool refuse(struct timeline_fault *fault, const char *text)
{
    snprintf(fault->text, sizeof fault->text, "%s", text);
    return false;
}

/* The rules that the timeline cannot check, since without them the loop cannot be unrolled. */
static bool fits_iteration(const struct iteration *iteration, struct timeline_fault *fault)
{
    const struct plan *plan = iteration->plan;
    for (size_t i = 0; i < plan->loop.moves.count; i++) {
        const struct move *move = &plan->loop.moves.items[i];
        if (move->before - plan->loop.first >= plan->loop.steps)
            return refuse(fault, "a move comes before a step outside the iteration");
        if (iteration->roles[move->buffer].kind < ROLE_LASTING)
            return refuse(fault, "a move names a buffer that the iteration has no use for");
    }
    return true;
}

bool steady_simulate(const struct plan *plan, double *ns, struct timeline_fault *fault)
{
    bool *boundaries = find_boundaries(plan);
    bool whole = boundaries[plan->loop.first] && boundaries[plan->loop.first + plan->loop.steps];
    free(boundaries);
    if (!whole)
        return refuse(fault, "the iteration begins or ends amid a graph or reordered steps");

    struct outline outline;
    struct iteration iteration;
    struct cycle_cost cost;
    if (!outline_init(&outline, &plan->profile))
        xalloc_die();
    iteration_init(&iteration, plan, &outline);
    bool valid =
        fits_iteration(&iteration, fault) && cycle_simulate(&iteration, &plan->loop, &cost, fault);
    if (valid)
        *ns = cost.ns;
    iteration_free(&iteration);
    outline_free(&outline);
    return valid;
}
