#include "planner/core/problem.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/facts.h"
#include "timeline/simulation.h"

static void list_stages(struct problem *problem)
{
    const struct profile *profile = problem->profile;
    uint64_t *live = facts_live_bytes(profile, problem->order);
    problem->stages = xcalloc(problem->stage_count + (size_t)1, sizeof *problem->stages);
    for (uint32_t place = 0; place < problem->stage_count; place++) {
        const struct step *step = &profile->steps[order_step_at(problem->order, place)];
        problem->stages[place] = (struct stage){
            .ns = step->ns,
            .idle_ns = step->idle_ns,
            .slack = (int64_t)(problem->capacity - live[place]),
            .stops_link = step_stops_link(profile, step),
        };
        /* In another order, other buffers may be live. */
        for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
            problem->stages[place].takes_engine[direction] =
                (step->derived.drains_all && !problem->order) ||
                step_takes_engine(profile, step, direction);
        problem->baseline_ns += step->idle_ns;
        problem->baseline_ns += step->ns;
    }
    free(live);
}

static void add_stay(struct problem *problem, uint32_t index, uint32_t before, struct use use)
{
    const struct interval *interval = &problem->intervals[index];
    struct stage *stage = &problem->stages[interval->open - 1];
    if (!problem->stays)
        problem->stays = xcalloc(problem->profile->use_count, sizeof *problem->stays);
    struct stay *stay = &problem->stays[index];
    *stay = (struct stay){.allowed = true, .place = interval->open - 1, .before = before};
    stage->may_stay = true;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        stay->byte_ns[direction] =
            (float)(use.traffic.bytes[direction] / (double)interval->size * 1e9 /
                    problem->profile->link[direction].bytes_per_second);
        stage->dearest_ns = fmaxf(stage->dearest_ns, stay->byte_ns[direction]);
    }
}

/* Lists an interval after every use, empty ones included. Returns how many. */
static uint32_t list_intervals(struct problem *problem)
{
    const struct profile *profile = problem->profile;
    uint32_t *free_places = facts_free_places(profile, problem->order);
    struct interval **latest = xcalloc(profile->buffer_count, sizeof *latest);
    problem->intervals = xcalloc(profile->use_count, sizeof *problem->intervals);
    uint32_t count = 0;
    for (uint32_t place = 0; place < problem->stage_count; place++) {
        uint32_t step = order_step_at(problem->order, place);
        for (uint32_t i = 0; i < profile->steps[step].use_count; i++) {
            struct use use = step_use(profile, step, i);
            struct interval *before = latest[use.buffer], *interval = &problem->intervals[count++];
            uint32_t freed = free_places[use.buffer];
            bool clean = !use.writes &&
                         (before ? before->never_dirty : profile->buffers[use.buffer].starts_clean);
            *interval = (struct interval){
                .size = profile_size(profile, use.buffer),
                .buffer = use.buffer,
                .use = profile->steps[step].first_use + i,
                .open = place + 1,
                .close = freed == NO_STEP ? problem->stage_count : freed + 1,
                .previous = before && !use.writes && !clean
                                ? (uint32_t)(before - problem->intervals)
                                : NO_INTERVAL,
                .never_dirty = clean,
            };
            if (before) {
                before->close = place;
                before->fetches = true;
            } else {
                problem->stages[place].fresh += interval->size;
            }
            if (use.may_stay)
                add_stay(problem, count - 1,
                         before ? (uint32_t)(before - problem->intervals) : NO_INTERVAL, use);
            latest[use.buffer] = interval;
        }
    }
    free(latest);
    free(free_places);
    return count;
}

/* An interval matters if memory is short within it, or if evicting in it makes chunks clean for one
 * that does. One beside a use that may stay matters even if it is empty. */
static bool *find_useful_intervals(const struct problem *problem, uint32_t count)
{
    uint32_t *short_before = xcalloc(problem->stage_count + (size_t)1, sizeof *short_before);
    for (uint32_t place = 0; place < problem->stage_count; place++)
        short_before[place + 1] = short_before[place] + (problem->stages[place].slack < 0);
    bool *useful = xcalloc(count, sizeof *useful);
    for (uint32_t index = count; index--;) {
        const struct interval *interval = &problem->intervals[index];
        const struct stay *stay = problem_stay(problem, index);
        useful[index] |= stay || short_before[interval->close] > short_before[interval->open];
        if (stay && stay->before != NO_INTERVAL)
            useful[stay->before] = true;
        if (useful[index] && interval->previous != NO_INTERVAL)
            useful[interval->previous] = true;
    }
    for (uint32_t index = 0; index < count; index++) {
        const struct stay *stay = problem_stay(problem, index);
        useful[index] &= stay || problem->intervals[index].open < problem->intervals[index].close;
        if (stay && stay->before != NO_INTERVAL)
            useful[stay->before] = true;
    }
    free(short_before);
    return useful;
}

static void keep_useful_intervals(struct problem *problem, uint32_t count)
{
    bool *useful = find_useful_intervals(problem, count);
    uint32_t *renumbered = xcalloc(count, sizeof *renumbered);
    for (uint32_t index = 0; index < count; index++) {
        struct interval interval = problem->intervals[index];
        if (interval.previous != NO_INTERVAL)
            interval.previous = renumbered[interval.previous];
        renumbered[index] = interval.previous;
        if (!useful[index])
            continue;
        renumbered[index] = problem->interval_count++;
        problem->intervals[renumbered[index]] = interval;
        if (problem->stays) {
            struct stay stay = problem->stays[index];
            stay.before = stay.before == NO_INTERVAL ? NO_INTERVAL : renumbered[stay.before];
            stay.like = renumbered[index];
            problem->stays[stay.like] = stay;
        }
    }
    free(renumbered);
    free(useful);
}

static void sum_evictable(struct problem *problem)
{
    struct stage *stages = problem->stages;
    for (uint32_t place = 0; place <= problem->stage_count; place++)
        stages[place].evictable = 0;
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        stages[interval->open].evictable += interval->size;
        stages[interval->close].evictable -= interval->size;
    }
    for (uint32_t place = 0; place < problem->stage_count; place++)
        stages[place + 1].evictable += stages[place].evictable;
}

void problem_init(struct problem *problem, const struct profile *profile, const uint32_t *order,
                  uint64_t limit)
{
    uint64_t unit = profile->device.granularity;
    *problem = (struct problem){
        .profile = profile,
        .order = order,
        .limit = limit,
        .capacity = min_u64(limit - profile->fixed, INT64_MAX) / unit * unit,
        .stage_count = (uint32_t)profile->step_count,
    };
    list_stages(problem);
    keep_useful_intervals(problem, list_intervals(problem));
    sum_evictable(problem);
}

void problem_free(struct problem *problem)
{
    free(problem->stages);
    free(problem->intervals);
    free(problem->stays);
}

uint64_t problem_least_chunk(const struct profile *profile)
{
    uint64_t total = 0;
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++)
        total += profile_size(profile, buffer);
    return round_up(total / (SIMULATION_MAX_CHUNKS / 2) + 1, profile->device.granularity);
}
