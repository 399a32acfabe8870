#include "planner/ilp/rolling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/core/critical_path.h"

/* The size of a stretch, in steps and intervals. As much again is looked ahead, and a part of that
 * before it is replayed, to bring the engines to their state. */
#define FIRST_SIZE 800.0
#define LEAST_SIZE 100.0
#define MOST_SIZE 4000.0
#define REPLAYED_PART 0.3
/* A stretch may take this many times its share of the work, or at least LEAST_WORK. */
#define OVERRUN 4
#define LEAST_WORK 2e6
/* Less than this part of a granule is rounding error. */
#define NOISE 1e-3

/* Places, in rising order. */
struct stretch {
    uint32_t replayed, first, ahead, end;
};

struct roller {
    const struct problem *problem;
    struct costs costs;
    struct duals duals;
    struct share *shares; /* decided so far, in whole granules */
    uint32_t *opened;     /* by place: how many intervals open before it */
    uint32_t *active;     /* the intervals that the present stretch overlaps */
    uint32_t active_count, listed;
    struct load *loads; /* by place; valid within the present stretch */

    /* The stretch as a problem. Of each interval it has what is not evicted yet, as two: the clean
     * bytes and the dirty ones. */
    struct problem part;
    uint32_t *sources;     /* by interval of the part */
    uint32_t *dirty_parts; /* by interval of the problem; NO_INTERVAL if it has none in the part */
    struct share *solved;
};

/* The place that lies SIZE steps and intervals from PLACE, in the direction STEP, which is 1 or -1.
 */
static uint32_t place_at(const struct roller *roller, uint32_t place, double size, int step)
{
    uint32_t last = step > 0 ? roller->problem->stage_count : 0;
    double from = (double)place + roller->opened[place];
    while (place != last && fabs((double)place + roller->opened[place] - from) < size)
        place += (uint32_t)step;
    return place;
}

static void list_active(struct roller *roller, struct stretch stretch)
{
    uint32_t count = 0;
    while (roller->listed < roller->opened[stretch.end])
        roller->active[roller->active_count++] = roller->listed++;
    for (uint32_t i = 0; i < roller->active_count; i++) {
        roller->dirty_parts[roller->active[i]] = NO_INTERVAL;
        if (roller->problem->intervals[roller->active[i]].close > stretch.replayed)
            roller->active[count++] = roller->active[i];
    }
    roller->active_count = count;
}

static double inherited(const struct roller *roller, uint32_t index)
{
    uint32_t previous = roller->problem->intervals[index].previous;
    return previous == NO_INTERVAL ? 0 : roller->shares[previous].clean;
}

/* Gives the part's stages the memory and the copies of the evictions that are decided. */
static void list_stages(struct roller *roller, struct stretch stretch)
{
    struct load *loads = roller->loads;
    const struct problem *problem = roller->problem;
    struct problem *part = &roller->part;
    double evicted = 0;
    memset(loads + stretch.replayed, 0, (stretch.end - stretch.replayed) * sizeof *loads);
    for (uint32_t i = 0; i < roller->active_count; i++) {
        uint32_t index = roller->active[i];
        struct share *share = &roller->shares[index];
        share->clean = fmax(share->clean, inherited(roller, index));
        costs_add_load(&roller->costs, index, share->evicted,
                       share->clean - inherited(roller, index), loads);
        evicted += problem->intervals[index].open < stretch.replayed ? share->evicted : 0;
    }
    part->stage_count = stretch.end - stretch.replayed;
    part->baseline_ns = 0;
    part->stages[part->stage_count] = (struct stage){0};
    for (uint32_t place = stretch.replayed; place < stretch.end; place++) {
        struct stage *stage = &part->stages[place - stretch.replayed];
        *stage = problem->stages[place];
        evicted += loads[place].evicted;
        stage->spare += (int64_t)evicted;
        if (place < stretch.first && stage->spare < 0)
            stage->spare = 0;
        memcpy(stage->decided_ns, loads[place].ns, sizeof stage->decided_ns);
        part->baseline_ns += stage->idle_ns + stage->ns;
    }
}

static uint32_t add_part(struct roller *roller, uint32_t source, struct interval interval,
                         double size)
{
    if (size <= 0)
        return NO_INTERVAL;
    interval.size = (uint64_t)size;
    roller->sources[roller->part.interval_count] = source;
    roller->part.intervals[roller->part.interval_count] = interval;
    return roller->part.interval_count++;
}

static void list_intervals(struct roller *roller, struct stretch stretch)
{
    roller->part.interval_count = 0;
    for (uint32_t i = 0; i < roller->active_count; i++) {
        uint32_t index = roller->active[i];
        struct interval interval = roller->problem->intervals[index];
        const struct share *share = &roller->shares[index];
        if (interval.close <= stretch.first || interval.open >= stretch.end)
            continue;
        if (interval.fetches && interval.close >= stretch.end) {
            interval.beyond = interval.close - stretch.end + 1;
            interval.fetches = false;
        }
        interval.open = (uint32_t)max_u64(interval.open, stretch.first) - stretch.replayed;
        interval.close = (uint32_t)min_u64(interval.close, stretch.end) - stretch.replayed;
        if (interval.previous != NO_INTERVAL)
            interval.previous = roller->dirty_parts[interval.previous];
        roller->dirty_parts[index] =
            add_part(roller, index, interval, (double)interval.size - share->clean);
        interval.previous = NO_INTERVAL;
        interval.never_dirty = true;
        add_part(roller, index, interval, share->clean - share->evicted);
    }
    problem_sum_evictable(&roller->part);
}

/* Without these GLPK would not know what its choices cost after the stretch. Bytes that are copied
 * anywhere in a chain are still clean at the last of its intervals here. */
static void price_the_end(struct roller *roller, struct stretch stretch)
{
    struct problem *part = &roller->part;
    for (uint32_t i = 0; i < part->interval_count; i++)
        part->terminal[i] =
            roller->duals.cost_from(roller->duals.solver, roller->sources[i], stretch.end);
    for (uint32_t i = part->interval_count; i--;)
        if (part->intervals[i].previous != NO_INTERVAL)
            part->terminal[part->intervals[i].previous].copied = part->terminal[i].copied;
}

/* Takes over the part's solution for the intervals that open before the place AHEAD. */
static void decide(struct roller *roller, uint32_t ahead)
{
    double granule = (double)roller->problem->profile->device.granularity;
    for (uint32_t i = 0; i < roller->part.interval_count; i++) {
        const struct interval *source = &roller->problem->intervals[roller->sources[i]];
        struct share *share = &roller->shares[roller->sources[i]];
        if (source->open >= ahead)
            continue;
        double size = (double)source->size;
        double evicted = granule * ceil(roller->solved[i].evicted / granule - NOISE);
        double clean = granule * ceil(roller->solved[i].clean / granule - NOISE);
        share->evicted = fmin(share->evicted + evicted, size);
        share->clean = fmin(fmax(share->clean + clean, share->evicted), size);
    }
}

static void roller_init(struct roller *roller, const struct problem *problem, struct share *shares)
{
    size_t places = problem->stage_count + (size_t)1, count = problem->interval_count;
    *roller = (struct roller){
        .problem = problem,
        .shares = memset(shares, 0, count * sizeof *shares),
        .opened = xcalloc(places, sizeof *roller->opened),
        .active = xcalloc(count, sizeof *roller->active),
        .loads = xcalloc(places, sizeof *roller->loads),
        .part = {.profile = problem->profile,
                 .capacity = problem->capacity,
                 .stages = xcalloc(places, sizeof(struct stage)),
                 .intervals = xcalloc(2 * count, sizeof(struct interval))},
        .sources = xcalloc(2 * count, sizeof *roller->sources),
        .dirty_parts = xcalloc(count, sizeof *roller->dirty_parts),
        .solved = xcalloc(2 * count, sizeof *roller->solved),
    };
    costs_init(&roller->costs, problem);
    for (uint32_t index = 0; index < count; index++)
        roller->opened[problem->intervals[index].open + 1]++;
    for (uint32_t place = 0; place < problem->stage_count; place++)
        roller->opened[place + 1] += roller->opened[place];
}

static void roller_free(struct roller *roller)
{
    costs_free(&roller->costs);
    free(roller->part.terminal);
    problem_free(&roller->part);
    free(roller->opened);
    free(roller->active);
    free(roller->loads);
    free(roller->sources);
    free(roller->dirty_parts);
    free(roller->solved);
}

/* Decides the stretch of SIZE from *FIRST, and advances *FIRST past it. FOUND has the work done. */
static enum glpk_result solve_stretch(struct roller *roller, uint32_t *first, double size,
                                      struct relaxation_task task, struct effort *effort,
                                      struct relaxation *found)
{
    struct stretch stretch = {.replayed = place_at(roller, *first, size * REPLAYED_PART, -1),
                              .first = *first,
                              .ahead = place_at(roller, *first, size, 1)};
    stretch.end = place_at(roller, stretch.ahead, size, 1);
    if (stretch.end == roller->problem->stage_count)
        stretch.ahead = stretch.end;
    list_active(roller, stretch);
    list_stages(roller, stretch);
    list_intervals(roller, stretch);
    if (roller->part.terminal)
        price_the_end(roller, stretch);
    struct glpk_solver *solver = glpk_new(&roller->part);
    enum glpk_result result = glpk_relax(solver, task, effort, found);
    glpk_free(solver);
    if (result == GLPK_SOLVED)
        decide(roller, stretch.ahead);
    *first = stretch.ahead;
    return result;
}

/* A stretch that GLPK does not solve is left undecided, for the rounding to fill. */
static enum glpk_result roll(struct roller *roller, struct relaxation_task task,
                             struct effort *effort, double *work)
{
    uint32_t count = roller->problem->stage_count;
    double allowed = task.work / problem_size(roller->problem), size = FIRST_SIZE;
    for (uint32_t first = 0; first < count;) {
        struct relaxation found = {.shares = roller->solved};
        if (!effort_allows(effort, "solving the relaxation", (double)first / count))
            return GLPK_STOPPED;
        task.work = fmax(OVERRUN * allowed * size, LEAST_WORK);
        if (solve_stretch(roller, &first, size, task, effort, &found) == GLPK_FAILED)
            return GLPK_FAILED;
        *work += found.work;
        double factor = sqrt(allowed * size / (found.work + 1));
        size = fmin(fmax(size * fmin(fmax(factor, 0.5), 2), LEAST_SIZE), MOST_SIZE);
    }
    return GLPK_SOLVED;
}

enum glpk_result rolling_relax(const struct problem *problem, struct relaxation_task task,
                               struct duals duals, struct effort *effort,
                               struct relaxation *relaxation)
{
    struct roller roller;
    roller_init(&roller, problem, relaxation->shares);
    roller.duals = duals;
    if (duals.solver)
        roller.part.terminal =
            xcalloc(2 * (size_t)problem->interval_count, sizeof *roller.part.terminal);
    task.costs.bounding = false;
    task.costs.sparing = true;
    costs_set(&roller.costs, task.costs);
    *relaxation = (struct relaxation){roller.shares, INFINITY, problem->baseline_ns, 0};
    enum glpk_result result = roll(&roller, task, effort, &relaxation->work);
    for (uint32_t index = 0; index < problem->interval_count; index++)
        roller.shares[index].clean = fmax(roller.shares[index].clean, inherited(&roller, index));
    relaxation->ns = critical_path_ns(&roller.costs, roller.shares, NULL);
    roller_free(&roller);
    return result;
}
