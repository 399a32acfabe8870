#include "planner/search/chunk_size.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "planner/search/recipe.h"

/* The most chunks that a plan moves: so many a step in a short run, up to a total that a long one
 * may pass with fewer. */
#define SHORT_RUN_CHUNKS 500
#define LONG_RUN_CHUNKS 12
#define TOTAL_CHUNKS 2e5

#define CLEAR_LOSS 1.001
#define MOST_LOSSES 2 /* in a row, before halving stops */
/* Near each of the best SPLIT_SIZES, so many even splits of the typical buffer are tried. */
#define SPLIT_SIZES 2
#define SPLITS 3

struct rater {
    struct incumbent *incumbent;
    const struct solver_state *solver;
    struct ratings *ratings;
};

/* The typical size is found by Boyer and Moore's majority vote, weighted by bytes. */
struct traffic traffic_of(const struct solver_state *solver)
{
    struct traffic traffic = {0};
    double lead = 0;
    for (uint32_t index = 0; index < solver->problem->interval_count; index++) {
        uint64_t size = solver->problem->intervals[index].size;
        double evicted = solver->shares[index].evicted;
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

static double rate(struct rater *rater, uint64_t chunk)
{
    struct ratings *ratings = rater->ratings;
    for (size_t i = 0; i < ratings->count; i++)
        if (ratings->items[i].chunk == chunk)
            return ratings->items[i].cost;
    struct candidate best = candidate_new(rater->solver->problem, chunk);
    recipe_try(rater->incumbent, rater->solver, 0, &best);
    free(best.choices);
    size_t at = ratings->count++;
    for (; at && ratings->items[at - 1].cost > best.cost; at--)
        ratings->items[at] = ratings->items[at - 1];
    ratings->items[at] = (struct rating){chunk, best.cost};
    return best.cost;
}

static bool has_plan(const struct rater *rater)
{
    return !isinf(rater->incumbent->best.cost);
}

static bool may_go_on(struct rater *rater, double done)
{
    return effort_allows(rater->solver->effort, "choosing the chunk", done) || !has_plan(rater);
}

/* Halves the chunk for as long as that might help, then tries sizes that leave no short last
 * chunk in the typical buffer. */
static void rate_many(struct rater *rater)
{
    const struct problem *problem = rater->solver->problem;
    uint64_t unit = problem->profile->device.granularity;
    struct traffic traffic = traffic_of(rater->solver);
    double steps = problem->stage_count;
    double most = fmax(fmin(SHORT_RUN_CHUNKS * steps, TOTAL_CHUNKS), LONG_RUN_CHUNKS * steps);
    uint64_t least = problem_least_chunk(problem->profile), largest = least;
    for (size_t buffer = 0; buffer < problem->profile->buffer_count; buffer++)
        largest = max_u64(largest, profile_size(problem->profile, buffer));
    double last = rate(rater, largest);
    if (!problem->interval_count)
        return;

    uint64_t chunk = unit;
    while (2 * chunk < largest)
        chunk *= 2;
    for (int losses = 0; chunk >= least && losses < MOST_LOSSES; chunk /= 2) {
        if (!may_go_on(rater, 0) || (has_plan(rater) && traffic.bytes / (double)chunk > most))
            break;
        double cost = rate(rater, chunk);
        /* Above the typical size the chunk hardly matters, so a loss there says nothing. */
        losses = cost > last * CLEAR_LOSS && chunk < traffic.typical ? losses + 1 : 0;
        last = cost;
    }
    if (!has_plan(rater))
        rate(rater, least);
    const struct ratings halvings = *rater->ratings;
    for (size_t i = 0; traffic.typical && i < min_u64(halvings.count, SPLIT_SIZES); i++) {
        /* The first-order solver takes the large problems, where each rating is costly. */
        if (i && !rater->solver->glpk)
            break;
        uint64_t pieces = traffic.typical / halvings.items[i].chunk;
        for (uint64_t split = max_u64(pieces, 1); split < pieces + SPLITS; split++)
            if (may_go_on(rater, 0.5))
                rate(rater, max_u64(least, round_up((traffic.typical - 1) / split + 1, unit)));
    }
}

void chunk_sizes_rate(struct incumbent *incumbent, const struct solver_state *solver,
                      uint64_t chunk, struct ratings *ratings)
{
    struct rater rater = {incumbent, solver, ratings};
    ratings->count = 0;
    if (chunk)
        rate(&rater, chunk);
    else
        rate_many(&rater);
}
