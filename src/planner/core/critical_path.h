/* The model's time for given evictions: the longest path through the compute engine and the two
 * copy engines, or with a duplex penalty the link's total work if that is more. It takes one pass
 * over the steps and intervals. */
#ifndef FRUGAL_PLANNER_CORE_CRITICAL_PATH_H
#define FRUGAL_PLANNER_CORE_CRITICAL_PATH_H

#include "planner/core/costs.h"

/* Instants number the steps' starts and ends: 2 * place, and the next. */
static inline size_t instant_count(const struct problem *problem)
{
    return 2 * (size_t)problem->stage_count;
}

/* Offloads and fetches mirror each other: with time reversed, a fetch begins when its interval
 * opens and an offload must end before it closes. One greedy pass is exact only if the role `out`
 * has the slower link, so the pass runs backwards if the link is faster towards the host. */
struct pass {
    bool backwards;
    enum direction out, in;
    double sign;
    double coupling; /* how much of a delay in `out` reaches the copies that wait for its memory */
};

struct pass pass_of(const struct costs *costs);

/* The engines' clocks during a pass. */
struct engines {
    double now;     /* the compute engine's time */
    double out;     /* when the offloads so far end */
    double in;      /* when the fetches so far end, if each ran as early as memory allowed */
    double evicted; /* bytes */
    double link[2]; /* by enum direction, with a duplex penalty: its total in the last pass */
};

/* The points in each step at which an engine may have to wait. */
enum wait_point {
    WAIT_OUT,  /* offloads wait for the previous step; the second delay is always 0 */
    WAIT_STEP, /* the step waits for memory, or for a fetch */
    WAIT_IN,   /* later fetches wait for memory that the step holds, or that offloads do */
    WAIT_LACK, /* the link's totals pay for memory that it lacks; the second delay is always 0 */
    /* Only in a step whose uses may stay: */
    WAIT_ROOM, /* for memory that it lacks; the second delay is always 0 */
    WAIT_LINK, /* past its own time, for its reads in place, or for its writes */
    WAIT_POINTS,
};

/* At one instant, by enum wait_point. */
struct waits {
    float ns[WAIT_POINTS];
};

/* Returns the time of the run, or of a periodic problem's iteration, under SHARES. Where the
 * longest path passes from one engine to another, sets WAITS (by instant, or NULL) to how long that
 * engine waited, and leaves its other entries alone. */
double critical_path_ns(const struct costs *costs, const struct share *shares, struct waits *waits);

/* Returns how long to wait at POINT of PLACE, where two causes ask for FIRST and SECOND. */
typedef double wait_rule(void *context, uint32_t place, enum wait_point point, double first,
                         double second);

/* The place of the TURN-th step of a pass. */
static inline uint32_t pass_place(struct pass pass, uint32_t count, uint32_t turn)
{
    return pass.backwards ? count - 1 - turn : turn;
}

/* What the link's totals pay for each byte that STAGE lacks. */
static inline double lack_ns(const struct costs *costs, const struct stage *stage)
{
    return costs->rate[TO_DEVICE] + costs->rate[TO_HOST] + stage->dearest_ns;
}

/* Takes ENGINES through every step once: the model's constraints, as a recurrence. LOADS has an
 * entry for each place and one after them. Memory that a step lacks counts as a copy out and back,
 * and as the dearest bytes in place, which is never less than making room would cost. */
static inline void engines_run(struct engines *engines, const struct costs *costs,
                               const struct load *loads, wait_rule *wait, void *context)
{
    const struct pass pass = pass_of(costs);
    const struct stage *stages = costs->problem->stages;
    const uint32_t count = costs->problem->stage_count;
    const double rate_in = costs->rate[pass.in], rate_out = costs->rate[pass.out];
    struct engines at = *engines;
    at.link[TO_DEVICE] = at.link[TO_HOST] = 0;
    for (uint32_t turn = 0; turn < count; turn++) {
        uint32_t place = pass_place(pass, count, turn), entry = place + pass.backwards;
        const struct stage *stage = &stages[place];
        at.evicted += pass.sign * loads[entry].evicted;
        double room = costs->slack[place] + at.evicted;

        at.out += wait(context, place, WAIT_OUT, at.now - at.out, 0);
        at.out += loads[entry].ns[pass.out];
        at.in += loads[entry].ns[pass.in];
        at.now += stages[entry].idle_ns;
        at.now +=
            wait(context, place, WAIT_STEP, at.out - room * rate_out - at.now, at.in - at.now);
        const double *in_place = loads[place].in_place_ns;
        double ns = stage->ns;
        if (stage->may_stay) {
            at.now += wait(context, place, WAIT_ROOM, -room * stage->dearest_ns, 0);
            ns += wait(context, place, WAIT_LINK, in_place[TO_DEVICE] - ns, in_place[TO_HOST] - ns);
        }
        at.now += ns;
        at.out += stage->takes_engine[pass.out] ? ns : in_place[pass.out];
        at.in += stage->takes_engine[pass.in] ? ns : in_place[pass.in];
        double held = at.now - room * rate_in - at.in;
        at.in += wait(context, place, WAIT_IN, held, held + pass.coupling * (at.out - at.now));
        if (costs->duplex <= 0)
            continue;
        double both = stage_stopped_ns(stage) +
                      wait(context, place, WAIT_LACK, -room * lack_ns(costs, stage), 0);
        for (enum direction way = TO_DEVICE; way <= TO_HOST; way++)
            at.link[way] +=
                both + in_place[way] + loads[entry].ns[way] + costs->duplex * loads[entry].ns[!way];
    }
    *engines = at;
}

#endif
