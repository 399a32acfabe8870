#include "timeline/timeline.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/facts.h"
#include "timeline/simulation.h"

#define NO_MOVE SIZE_MAX

__attribute__((format(printf, 2, 3))) static bool refuse(struct timeline_fault *fault,
                                                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
    return false;
}

static const char *step_name(const struct profile *profile, uint32_t step)
{
    return profile->steps[step].name ? profile->steps[step].name : "unnamed";
}

static bool check_order(const struct plan *plan, struct timeline_fault *fault)
{
    const struct profile *profile = &plan->profile;
    bool *done = xcalloc(profile->step_count, sizeof *done);
    bool valid = true;
    for (size_t place = 0; valid && place < profile->step_count; place++) {
        uint32_t number = plan_step_at(plan, place);
        const struct step *step = &profile->steps[number];
        for (uint32_t i = 0; valid && i < step->after_count; i++) {
            uint32_t earlier = profile->afters[step->first_after + i];
            if (!done[earlier])
                valid = refuse(fault,
                               "the order runs step %" PRIu32 " (%.200s) before step %" PRIu32
                               ", which it must follow",
                               number, step_name(profile, number), earlier);
        }
        done[number] = true;
    }
    free(done);
    return valid;
}

static bool run_move(struct simulation *sim, const struct plan *plan, size_t index,
                     struct timeline_fault *fault)
{
    const struct move *move = &plan->moves.items[index];
    bool out = move->direction == TO_HOST;
    const char *const causes[] = {
        [SIMULATION_UNUSED] = "no step has used the buffer yet",
        [SIMULATION_FREED] = "the buffer has been freed",
        [SIMULATION_MISPLACED] = out ? "it is already on the host" : "it is already on the device",
        [SIMULATION_IN_USE] = "that step and the one before it both use the buffer",
        [SIMULATION_NO_MEMORY] = "the limit leaves no room for it",
        [SIMULATION_TOO_FINE] = "the plan has too many chunks to follow; use larger ones",
    };
    for (uint32_t chunk = move->first; chunk - move->first < move->count; chunk++) {
        enum simulation_result result = out ? simulation_offload(sim, move->buffer, chunk)
                                            : simulation_prefetch(sim, move->buffer, chunk);
        if (result != SIMULATION_OK)
            return refuse(fault,
                          "move %zu cannot %s chunk %" PRIu32 " of buffer %" PRIu64
                          " before step %" PRIu32 " (%.200s): %s",
                          index, out ? "offload" : "prefetch", chunk,
                          plan->profile.buffers[move->buffer].id, move->before,
                          step_name(&plan->profile, move->before), causes[result]);
        if (!out && move->release)
            simulation_release(sim, move->buffer, chunk);
    }
    return true;
}

static bool run_step(struct simulation *sim, uint32_t step, struct timeline_fault *fault)
{
    const struct profile *profile = sim->profile;
    uint64_t needed = sim->limit - sim->free;
    enum simulation_result result = simulation_step(sim);
    if (result == SIMULATION_OK)
        return true;
    if (result == SIMULATION_MISPLACED)
        return refuse(fault,
                      "step %" PRIu32 " (%.200s) uses buffer %" PRIu64 ", which has %" PRIu32
                      " chunk%s on the host",
                      step, step_name(profile, step), profile->buffers[sim->culprit].id,
                      sim->buffers[sim->culprit].evicted,
                      sim->buffers[sim->culprit].evicted == 1 ? "" : "s");
    for (uint32_t i = 0; i < profile->steps[step].use_count; i++) {
        const struct simulation_buffer *state = &sim->buffers[step_use(profile, step, i).buffer];
        needed += state->version ? 0 : state->size;
    }
    return refuse(fault, "step %" PRIu32 " (%.200s) would hold %s, %s over the limit", step,
                  step_name(profile, step), size_text(needed).text,
                  size_text_up(needed - sim->limit).text);
}

static bool run_plan(struct simulation *sim, const struct plan *plan, struct timeline_fault *fault)
{
    /* The moves before each step, as lists in file order. */
    size_t *first = xcalloc(plan->profile.step_count, sizeof *first);
    size_t *next = xcalloc(plan->moves.count, sizeof *next);
    for (size_t step = 0; step < plan->profile.step_count; step++)
        first[step] = NO_MOVE;
    for (size_t index = plan->moves.count; index--;) {
        next[index] = first[plan->moves.items[index].before];
        first[plan->moves.items[index].before] = index;
    }

    bool valid = true;
    for (size_t place = 0; valid && place < plan->profile.step_count; place++) {
        uint32_t step = plan_step_at(plan, place);
        for (size_t index = first[step]; valid && index != NO_MOVE; index = next[index])
            valid = run_move(sim, plan, index, fault);
        valid = valid && run_step(sim, step, fault);
    }
    free(next);
    free(first);
    return valid;
}

bool timeline_simulate(const struct plan *plan, const struct timeline_observer *observer,
                       struct predicted *predicted, struct timeline_fault *fault)
{
    if (plan->limit < plan->profile.fixed)
        return refuse(fault, "the limit, %s, is less than the %s that never moves",
                      size_text(plan->limit).text, size_text_up(plan->profile.fixed).text);
    if (plan->order && !check_order(plan, fault))
        return false;

    struct simulation sim;
    simulation_begin(&sim, plan, observer);
    bool valid = run_plan(&sim, plan, fault);
    if (valid) {
        sim.totals.bound_ns = predicted->bound_ns;
        *predicted = sim.totals;
    }
    simulation_end(&sim);
    return valid;
}
