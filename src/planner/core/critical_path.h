/* The model's time for given evictions: the longest path through the compute engine and the two
 * copy engines. It takes one pass over the steps and intervals. */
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
struct course {
    bool backwards;
    enum direction out, in;
    double sign;
    double coupling; /* how much of a delay in `out` reaches the copies that wait for its memory */
};

struct course course_of(const struct costs *costs);

/* Where a pass stands. */
struct engines {
    double now;     /* the compute engine's time */
    double out;     /* when the offloads so far end */
    double in;      /* when the fetches so far end, if each ran as early as memory allowed */
    double evicted; /* bytes */
};

/* The three points in each step at which an engine may have to wait for another. */
enum junction {
    JUNCTION_OUT,  /* offloads wait for the previous step; the second delay is always 0 */
    JUNCTION_STEP, /* the step waits for memory, or for a fetch */
    JUNCTION_IN,   /* later fetches wait for memory that the step holds, or that offloads do */
    JUNCTION_COUNT,
};

/* At one instant, by enum junction. */
struct waits {
    float ns[JUNCTION_COUNT];
};

/* Returns the time of the run, or of a periodic problem's iteration, under SHARES. Where the
 * longest path passes from one engine to another, sets WAITS (by instant, or NULL) to how long that
 * engine waited, and leaves its other entries alone. */
double critical_path_ns(const struct costs *costs, const struct share *shares, struct waits *waits);

/* Returns how long to wait at JUNCTION of PLACE, where two causes ask for FIRST and SECOND. */
typedef double junction_rule(void *context, uint32_t place, enum junction junction, double first,
                             double second);

/* The place of the TURN-th step of a pass. */
static inline uint32_t course_place(struct course course, uint32_t count, uint32_t turn)
{
    return course.backwards ? count - 1 - turn : turn;
}

/* Takes ENGINES through every step once: the model's constraints, as a recurrence. LOADS has an
 * entry for each place and one after them. Memory that a step lacks counts as a copy out and back,
 * which is never less than making room would cost. */
static inline void engines_run(struct engines *engines, const struct costs *costs,
                               const struct load *loads, junction_rule *wait, void *context)
{
    const struct course course = course_of(costs);
    const struct stage *stages = costs->problem->stages;
    const uint32_t count = costs->problem->stage_count;
    const double rate_in = costs->rate[course.in], rate_out = costs->rate[course.out];
    struct engines at = *engines;
    for (uint32_t turn = 0; turn < count; turn++) {
        uint32_t place = course_place(course, count, turn), entry = place + course.backwards;
        const struct stage *stage = &stages[place];
        at.evicted += course.sign * loads[entry].evicted;
        double room = costs->spare[place] + at.evicted;

        at.out += wait(context, place, JUNCTION_OUT, at.now - at.out, 0);
        at.out += loads[entry].ns[course.out];
        at.in += loads[entry].ns[course.in];
        at.now += stages[entry].idle_ns;
        at.now +=
            wait(context, place, JUNCTION_STEP, at.out - room * rate_out - at.now, at.in - at.now);
        at.now += stage->ns;
        at.out += stage->takes_engine[course.out] ? stage->ns : 0;
        at.in += stage->takes_engine[course.in] ? stage->ns : 0;
        double held = at.now - room * rate_in - at.in;
        at.in +=
            wait(context, place, JUNCTION_IN, held, held + course.coupling * (at.out - at.now));
    }
    *engines = at;
}

#endif
