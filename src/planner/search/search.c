#include "planner/search/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/search/branch.h"
#include "planner/search/local_search.h"

/* Allowances at effort 1. A problem's size is its steps and intervals. Small problems get a fixed
 * amount of work and large ones an amount in proportion to their size. */
#define RELAX_WORK 3e7 /* rounds times size */
#define LEAST_ROUNDS 800
#define MOST_ROUNDS 4000
#define REFINE_WORK 1.5e7 /* in the incumbent's units, as is the next */
#define LOCAL_SEARCH_WORK 1e7

/* The most chunks that a plan moves: so many a step in a short run, up to a total that a long one
 * may pass with fewer. */
#define SHORT_RUN_CHUNKS 500
#define LONG_RUN_CHUNKS 12
#define TOTAL_CHUNKS 2e5

#define MOST_PASSES 6
#define RECIPES 8
#define MARGINS 3
#define MOST_SIZES 128
#define FINALISTS 4
#define FINALIST_PASSES 200 /* over the problem, about, that refining one takes */
#define SMALL_SIZE 200
#define CLEAR_LOSS 1.001
#define WIDE_GAP 1.025

struct rating {
    uint64_t chunk;
    double cost;
};

struct search {
    struct incumbent *incumbent;
    const struct problem *problem;
    struct effort *effort;
    struct relaxation relaxation;
    struct relax_terms terms;
    struct candidate trial;
    struct rating ratings[MOST_SIZES];
    size_t rating_count;
};

struct recipe {
    double bias;
    bool carry;
    struct policy policy;
};

/* Ways from shares to a plan, the most often best first. Rounding up is cheap, since the scheduler
 * keeps whatever turns out not to be needed. */
static const struct recipe recipes[RECIPES] = {
    {0.5, false, {NEEDED_LAST, true}}, {0.5, true, {NEEDED_FIRST, true}},
    {0, true, {IDLE_FIRST, true}},     {0.5, false, {NEEDED_LAST, false}},
    {0.5, false, {IDLE_FIRST, true}},  {0, true, {NEEDED_FIRST, false}},
    {0, true, {NEEDED_LAST, true}},    {0.5, false, {NEEDED_FIRST, true}},
};

/* Rounds SHARES, or with NULL sends what is needed last. Keeps the result in BEST if it is better.
 */
static void try_recipe(struct search *search, const struct share *shares, struct recipe recipe,
                       struct candidate *best)
{
    const struct problem *problem = search->problem;
    struct candidate *trial = &search->trial;
    trial->chunk = best->chunk;
    trial->policy = recipe.policy;
    choices_round(problem, trial->chunk, shares, recipe.bias, recipe.carry, trial->choices);
    choices_repair(problem, trial->chunk, shares, NO_INTERVAL, trial->choices);
    /* Each pass has the link time of the chunks that the last one found could stay. */
    double last = INFINITY;
    for (int pass = 0; pass < MOST_PASSES; pass++, last = trial->cost) {
        incumbent_try(search->incumbent, trial);
        if (trial->cost < best->cost)
            candidate_copy(problem, best, trial);
        if (search->effort->expired || (pass && trial->cost * CLEAR_LOSS >= last))
            break;
    }
}

static double rate_size(struct search *search, uint64_t chunk)
{
    for (size_t i = 0; i < search->rating_count; i++)
        if (search->ratings[i].chunk == chunk)
            return search->ratings[i].cost;
    struct candidate best = candidate_new(search->problem, chunk);
    try_recipe(search, search->relaxation.shares, recipes[0], &best);
    free(best.choices);
    size_t at = search->rating_count++;
    for (; at && search->ratings[at - 1].cost > best.cost; at--)
        search->ratings[at] = search->ratings[at - 1];
    search->ratings[at] = (struct rating){chunk, best.cost};
    return best.cost;
}

/* What the relaxation moves. */
struct traffic {
    double bytes, buffers;
    uint64_t typical; /* the size that most of the bytes belong to, if there is one */
};

static struct traffic measure_traffic(const struct search *search)
{
    struct traffic traffic = {0};
    double lead = 0;
    for (uint32_t index = 0; index < search->problem->interval_count; index++) {
        uint64_t size = search->problem->intervals[index].size;
        double evicted = search->relaxation.shares[index].evicted;
        traffic.bytes += evicted;
        traffic.buffers += evicted / (double)size;
        lead += size == traffic.typical ? evicted : -evicted;
        if (lead <= 0) {
            traffic.typical = size;
            lead = -lead;
        }
    }
    return traffic;
}

static bool may_go_on(struct search *search, const char *task, double done)
{
    return effort_allows(search->effort, task, done) || isinf(search->incumbent->best.cost);
}

/* Halves the chunk for as long as that might help, then tries sizes that leave no short last
 * chunk in the typical buffer. */
static void rate_sizes(struct search *search)
{
    enum { STRIKES = 2, SPLITS = 3 };
    const struct problem *problem = search->problem;
    uint64_t unit = problem->profile->device.granularity;
    struct traffic traffic = measure_traffic(search);
    double steps = problem->stage_count;
    double most = fmax(fmin(SHORT_RUN_CHUNKS * steps, TOTAL_CHUNKS), LONG_RUN_CHUNKS * steps);
    uint64_t least = problem_least_chunk(problem->profile), largest = least;
    for (size_t buffer = 0; buffer < problem->profile->buffer_count; buffer++)
        largest = max_u64(largest, profile_size(problem->profile, buffer));
    double last = rate_size(search, largest);
    if (!problem->interval_count)
        return;

    uint64_t chunk = unit;
    while (2 * chunk < largest)
        chunk *= 2;
    for (int strikes = 0; chunk >= least && strikes < STRIKES; chunk /= 2) {
        bool planned = !isinf(search->incumbent->best.cost);
        if (!may_go_on(search, "choosing the chunk", 0) ||
            (planned && traffic.bytes / (double)chunk > most))
            break;
        double cost = rate_size(search, chunk);
        /* Above the typical size the chunk hardly matters, so a loss there says nothing. */
        strikes = cost > last * CLEAR_LOSS && chunk < traffic.typical ? strikes + 1 : 0;
        last = cost;
    }
    if (isinf(search->incumbent->best.cost))
        rate_size(search, least);
    uint64_t pieces = traffic.typical / search->ratings[0].chunk;
    for (uint64_t split = max_u64(pieces, 1); split < pieces + SPLITS; split++)
        if (traffic.typical && may_go_on(search, "choosing the chunk", 0.5))
            rate_size(search, max_u64(least, round_up((traffic.typical - 1) / split + 1, unit)));
}

/* Solves again with the costs of BEST's chunk, and tries recipes for about WORK. */
static void refine(struct search *search, struct candidate *best, double work)
{
    static const double margins[MARGINS] = {1, 0, 2};
    struct incumbent *incumbent = search->incumbent;
    struct relax_terms terms = search->terms;
    terms.bounding = false;
    terms.chunk = best->chunk;
    terms.rounds = terms.rounds / 4 + 1;
    double start = incumbent->work;
    for (size_t m = 0; m < MARGINS && (!m || incumbent->work - start < work); m++) {
        terms.margin = (uint64_t)(margins[m] * (double)terms.chunk);
        first_order_solve(&search->relaxation, terms, search->effort);
        double begun = incumbent->work;
        for (size_t r = 0; r < RECIPES; r++) {
            if (!effort_allows(search->effort, "scheduling", (double)r / RECIPES))
                return;
            if (r < 2 || incumbent->work - begun < work / MARGINS)
                try_recipe(search, search->relaxation.shares, recipes[r], best);
        }
    }
    try_recipe(search, NULL, recipes[3], best);
}

static bool settled(const struct search *search)
{
    return search->effort->expired || !search->problem->interval_count ||
           isinf(search->incumbent->best.cost);
}

static void refine_finalists(struct search *search)
{
    double size = problem_size(search->problem), scale = search->effort->scale;
    size_t count = (size_t)fmin(fmax(scale * REFINE_WORK / (FINALIST_PASSES * size), 1), FINALISTS);
    count = min_u64(count, search->rating_count);
    double share = scale / (double)count;
    for (size_t i = 0; i < count && !settled(search); i++) {
        struct candidate best = candidate_new(search->problem, search->ratings[i].chunk);
        refine(search, &best, share * REFINE_WORK);
        /* In a small problem polishing can change which size wins. */
        if (size < SMALL_SIZE && !isinf(best.cost))
            local_search(search->incumbent, &best, share * LOCAL_SEARCH_WORK / 2, search->effort);
        free(best.choices);
    }
}

/* The model leaves latency out, which makes its bound loose where buffers are small. */
static void bound_with_latency(struct search *search)
{
    struct traffic traffic = measure_traffic(search);
    if (search->incumbent->predicted.ns < WIDE_GAP * search->relaxation.bound_ns ||
        traffic.bytes < 1)
        return;
    struct relax_terms terms = search->terms;
    terms.chunk = (uint64_t)(traffic.bytes / traffic.buffers) + 1;
    terms.rounds = terms.rounds / 2 + 1;
    first_order_solve(&search->relaxation, terms, search->effort);
}

/* Under a deadline it takes at most half of the time left, so that some remains for scheduling. */
static void relax_first(struct search *search)
{
    double size = problem_size(search->problem), scale = search->effort->scale;
    double rounds = fmin(fmax(RELAX_WORK / size, LEAST_ROUNDS), MOST_ROUNDS) * sqrt(scale);
    search->terms = (struct relax_terms){.bounding = true,
                                         .rounds = (unsigned)rounds + 1,
                                         .tolerance = fmin(fmax(size * 1e-8, 5e-5), 2e-3) / scale};
    double deadline = search->effort->deadline;
    if (deadline > 0)
        search->effort->deadline = (effort_clock() + deadline) / 2;
    first_order_solve(&search->relaxation, search->terms, search->effort);
    search->effort->deadline = deadline;
    effort_allows(search->effort, "solving the relaxation", 1);
}

static bool host_too_small(const struct incumbent *incumbent)
{
    for (uint32_t place = 0; place < incumbent->problem->stage_count; place++) {
        int64_t spare = incumbent->problem->stages[place].spare;
        if (spare < 0 && (uint64_t)-spare > incumbent->host_limit)
            return true;
    }
    return false;
}

double search_plans(struct incumbent *incumbent, uint64_t chunk, struct effort *effort)
{
    const struct problem *problem = incumbent->problem;
    if (host_too_small(incumbent))
        return INFINITY;
    struct search search = {.incumbent = incumbent,
                            .problem = problem,
                            .effort = effort,
                            .trial = candidate_new(problem, 0)};
    first_order_init(&search.relaxation, problem);
    if (problem->interval_count)
        relax_first(&search);
    if (chunk)
        rate_size(&search, chunk);
    else
        rate_sizes(&search);
    refine_finalists(&search);
    if (!settled(&search) && incumbent->predicted.ns > search.relaxation.bound_ns)
        branch(incumbent, effort, &search.relaxation.bound_ns);
    if (!settled(&search)) {
        candidate_copy(problem, &search.trial, &incumbent->best);
        local_search(incumbent, &search.trial, effort->scale * LOCAL_SEARCH_WORK, effort);
        bound_with_latency(&search);
    }

    double bound = search.relaxation.bound_ns;
    first_order_free(&search.relaxation);
    free(search.trial.choices);
    return bound;
}

double search_bound(const struct problem *problem, struct effort *effort)
{
    struct search search = {.problem = problem, .effort = effort};
    first_order_init(&search.relaxation, problem);
    if (problem->interval_count)
        relax_first(&search);
    double bound = search.relaxation.bound_ns;
    first_order_free(&search.relaxation);
    return bound;
}
