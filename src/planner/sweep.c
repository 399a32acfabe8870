#include "planner/sweep.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "timeline/facts.h"

/* The shares of the effort with which limits are first tried, and the curve is drawn. */
#define PROBE_EFFORT 0.02
#define SWEEP_EFFORT 0.1
#define PRECISION 1000
#define MOST_FULL_PLANS 6

/* Limits are counted in granules above `fixed`, since only whole ones are of use. */
struct bisection {
    struct plan best; /* at `high` */
    struct planner_options options;
    struct effort *effort;
    double percent;
    uint64_t low, high; /* the least that may do, and the least known to */
};

static bool plan_at(struct plan *plan, struct planner_options options, uint64_t limit,
                    struct effort *effort, double share)
{
    double scale = effort->scale;
    options.limit = limit;
    effort->scale *= share;
    enum planner_result result = planner_plan(plan, &options, effort);
    effort->scale = scale;
    return result == PLANNER_PLANNED;
}

static bool within(const struct predicted *predicted, double percent)
{
    /* The hair allows for sums taken in another order. */
    return predicted->ns <= predicted->baseline_ns * (1 + percent / 100 + 1e-12);
}

static void try_granules(struct bisection *bisection, uint64_t granules, double share)
{
    struct plan trial = {.profile = bisection->best.profile};
    uint64_t limit = trial.profile.fixed + granules * trial.profile.device.granularity;
    bool good = plan_at(&trial, bisection->options, limit, bisection->effort, share) &&
                within(&trial.predicted, bisection->percent);
    if (!good) {
        free(trial.order);
        free(trial.moves.items);
        bisection->low = granules + 1;
        return;
    }
    free(bisection->best.order);
    free(bisection->best.moves.items);
    bisection->best = trial;
    bisection->high = granules;
}

static bool undecided(const struct bisection *bisection)
{
    return bisection->low + bisection->high / PRECISION < bisection->high &&
           !bisection->effort->expired;
}

bool sweep_least_memory(struct plan *plan, const struct planner_options *options, double percent,
                        struct effort *effort)
{
    struct facts facts = facts_of(&plan->profile, NULL);
    uint64_t unit = plan->profile.device.granularity, fixed = plan->profile.fixed;
    uint64_t floor = (facts.minimum - fixed) / unit;
    plan_at(plan, *options, facts.peak, effort, 1);
    if (!within(&plan->predicted, percent))
        return false;

    struct bisection bisection = {*plan,   *options, effort,
                                  percent, floor,    (facts.peak - fixed) / unit};
    if (undecided(&bisection))
        try_granules(&bisection, floor, PROBE_EFFORT);
    while (undecided(&bisection))
        try_granules(&bisection, bisection.low + (bisection.high - bisection.low) / 2,
                     PROBE_EFFORT);

    /* Full effort may manage with less: step down ever further, then close in. */
    bisection.low = floor;
    uint64_t stride = max_u64(1, 2 * bisection.high / PRECISION);
    for (int plans = 0; plans < MOST_FULL_PLANS && undecided(&bisection); plans++, stride *= 4)
        try_granules(&bisection,
                     bisection.high - min_u64(stride, (bisection.high - bisection.low + 1) / 2), 1);
    *plan = bisection.best;
    return true;
}

size_t sweep_limits(struct plan *plan, const struct planner_options *options, struct effort *effort,
                    struct sweep_point points[SWEEP_POINTS])
{
    struct facts facts = facts_of(&plan->profile, NULL);
    size_t count = 0;
    for (uint64_t part = 0, parts = SWEEP_POINTS - 1; part <= parts; part++) {
        uint64_t share = facts.peak / parts * part + facts.peak % parts * part / parts;
        struct sweep_point point = {.limit = max_u64(share, facts.minimum)};
        const struct sweep_point *last = count ? &points[count - 1] : NULL;
        if (last && last->limit == point.limit)
            continue;
        point.planned = plan_at(plan, *options, point.limit, effort, SWEEP_EFFORT);
        if (point.planned)
            point.predicted = plan->predicted;
        /* A plan for less memory is one for this limit too. */
        if (last && last->planned && (!point.planned || last->predicted.ns < point.predicted.ns)) {
            double bound = point.planned ? point.predicted.bound_ns : facts.baseline_ns;
            point.planned = true;
            point.predicted = last->predicted;
            point.predicted.bound_ns = fmin(bound, last->predicted.bound_ns);
        }
        points[count++] = point;
    }
    return count;
}
