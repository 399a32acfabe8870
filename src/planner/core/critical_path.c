#include "planner/core/critical_path.h"

#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"

/* A periodic problem is run this many times, and the last ones are timed. */
enum { LAPS = 5, TIMED_LAPS = 2 };

enum cause { NO_WAIT, FIRST_CAUSE, SECOND_CAUSE };

/* Why each engine waited at one step, by enum wait_point. */
struct causes {
    uint8_t at[WAIT_POINTS];
    float ns[WAIT_POINTS];
};

struct pass pass_of(const struct costs *costs)
{
    const struct link *link = costs->problem->profile->link;
    bool backwards = link[TO_HOST].bytes_per_second > link[TO_DEVICE].bytes_per_second;
    enum direction out = backwards ? TO_DEVICE : TO_HOST, in = backwards ? TO_HOST : TO_DEVICE;
    return (struct pass){backwards, out, in, backwards ? -1 : 1,
                         fmin(1, costs->rate[in] / costs->rate[out])};
}

static inline double wait_longest(void *context, uint32_t place, enum wait_point point,
                                  double first, double second)
{
    struct causes *causes = context;
    double longest = first >= second ? first : second;
    causes[place].at[point] = longest <= 0 ? NO_WAIT : first >= second ? FIRST_CAUSE : SECOND_CAUSE;
    causes[place].ns[point] = (float)longest;
    return longest > 0 ? longest : 0;
}

/* Fills LOADS, and returns the bytes that earlier iterations have evicted as a pass begins. */
static double load_shares(const struct costs *costs, const struct share *shares, struct load *loads)
{
    const struct problem *problem = costs->problem;
    double carried = 0;
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        double inherited = interval->previous == NO_INTERVAL ? 0 : shares[interval->previous].clean;
        costs_add_load(costs, index, shares[index].evicted, shares[index].clean - inherited, loads);
        carried += shares[index].evicted * problem_wraps(problem, interval->close);
        if (problem_stay(problem, index)) {
            costs_add_stay(costs, index, shares[index].stays, loads);
            carried +=
                shares[index].stays * problem_wraps(problem, problem->stays[index].place + 1);
        }
    }
    if (!problem->periodic)
        return 0;
    loads[problem->stage_count] = loads[0];
    return carried + (pass_of(costs).backwards ? loads[0].evicted : 0);
}

/* The engines that the longest path is on. It forks where a delay is passed on only in part. */
struct path {
    bool step, out, in;
};

/* Follows PATH back through one pass. */
static void trace_back(const struct costs *costs, const struct causes *causes, struct path *path,
                       struct waits *waits)
{
    const struct pass pass = pass_of(costs);
    const uint32_t count = costs->problem->stage_count;
    const size_t instants = instant_count(costs->problem);
    for (uint32_t turn = count; turn--;) {
        uint32_t place = pass_place(pass, count, turn);
        const uint8_t *cause = causes[place].at;
        const float *ns = causes[place].ns;
        size_t begin = 2 * (size_t)place + pass.backwards, end = begin ^ 1;
        if (path->in && cause[WAIT_IN]) {
            bool behind_offloads = cause[WAIT_IN] == SECOND_CAUSE;
            waits[end].ns[WAIT_IN] = ns[WAIT_IN];
            path->in = false;
            path->out |= behind_offloads;
            path->step |= !behind_offloads || pass.coupling < 1;
        }
        if (path->step && cause[WAIT_STEP]) {
            waits[begin].ns[WAIT_STEP] = ns[WAIT_STEP];
            path->step = false;
            *(cause[WAIT_STEP] == FIRST_CAUSE ? &path->out : &path->in) = true;
        }
        if (path->out && cause[WAIT_OUT]) {
            size_t before = (begin + (pass.backwards ? 1 : instants - 1)) % instants;
            waits[before].ns[WAIT_OUT] = ns[WAIT_OUT];
            path->out = false;
            path->step = true;
        }
    }
}

double critical_path_ns(const struct costs *costs, const struct share *shares, struct waits *waits)
{
    const struct problem *problem = costs->problem;
    size_t count = problem->stage_count, laps = problem->periodic ? LAPS : 1;
    struct load *loads = xcalloc(count + 1, sizeof *loads);
    struct causes *causes = xcalloc(laps * count, sizeof *causes);
    struct engines engines = {.evicted = load_shares(costs, shares, loads)};
    double timed_from = 0;
    for (size_t lap = 0; lap < laps; lap++) {
        if (lap + TIMED_LAPS == laps)
            timed_from = engines.now;
        engines_run(&engines, costs, loads, wait_longest, causes + lap * count);
    }
    double ns = problem->periodic
                    ? (engines.now - timed_from) / TIMED_LAPS
                    : engines.now + (pass_of(costs).backwards ? problem->stages[0].idle_ns : 0);
    double link_ns = fmax(engines.link[TO_DEVICE], engines.link[TO_HOST]);
    struct path path = {.step = true};
    for (size_t lap = laps; waits && link_ns <= ns && lap-- > problem->periodic;)
        trace_back(costs, causes + lap * count, &path, waits);
    for (size_t place = 0; waits && link_ns > ns && place < count; place++)
        waits[2 * place].ns[WAIT_LACK] = fmaxf(causes[place].ns[WAIT_LACK], 0);
    free(causes);
    free(loads);
    return fmax(ns, link_ns);
}
