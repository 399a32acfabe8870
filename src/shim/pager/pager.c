#include "shim/pager/pager.h"

#include "shim/memory/store.h"
#include "shim/mover/mover.h"
#include "shim/pager/blocking.h"
#include "shim/pager/budget.h"
#include "shim/pager/net.h"
#include "shim/pager/pins.h"
#include "shim/pager/placement.h"
#include "shim/pager/residency.h"
#include "shim/pager/reuse.h"
#include "shim/pager/stall.h"
#include "shim/pager/trim.h"
#include "shim/stream/streams.h"

/* How often a call is placed again after the mover has refused its moves. */
#define ATTEMPTS 4

static struct {
    unsigned pinning; /* calls that hold pins */
    bool crowded;     /* a call is waiting for others' pins to end, and gets room first */
    bool store_is_short;
    uint64_t refusals, planned_host;
} pager;

static void note_refusal(struct chunk *chunk, enum shortage shortage)
{
    if (!chunk->jobs)
        residency_correct(chunk);
    pager.refusals++;
    pager.store_is_short |= shortage == SHORT_OF_STORE;
    if (shortage == SHORT_OF_DEVICE) {
        SAY_ONCE("the card has less free than the limit allows for, so more is paged until it has");
        budget_note_card_full(vmm_bytes(AT_DEVICE));
    }
}

void pager_expect(const struct plan *plan)
{
    const struct profile *profile = &plan->profile;
    struct forecast forecast = {.peak = plan->predicted.peak -
                                        min_u64(profile->fixed, plan->predicted.peak),
                                .speculates = plan->speculate};
    for (size_t i = 0; i < profile->kernel_count; i++)
        forecast.vouches |= profile->kernels[i].direct;
    residency_expect(forecast);
    net_expect(forecast.peak);
    pager.planned_host = plan->predicted.host;
}

bool pager_start(const struct plan *plan)
{
    pager_expect(plan);
    stall_start();
    return mover_start(note_refusal);
}

void pager_stop(void)
{
    memset(&pager, 0, sizeof pager);
    residency_stop();
}

bool pager_fits(const struct working_set *set)
{
    return budget_allows(working_set_bytes(set));
}

static bool is_empty(const struct working_set *set)
{
    return !set->count && !set->unvouched;
}

static void pin(const struct working_set *set)
{
    pins_on_mapped(set, +1);
    pager.pinning++;
}

void pager_unpin(const struct working_set *set)
{
    if (is_empty(set))
        return;
    pins_on_mapped(set, -1);
    pager.pinning--;
    if (pager.crowded || budget_is_overdrawn())
        shim_wake();
}

static void say_stalled(const char *step)
{
    SAY_ONCE("a step (%.200s) waited in vain for room that unfinished work holds, so it uses host "
             "memory in place; a higher --limit avoids that",
             step);
}

/* A call that waits here holds no pin, so two cannot wait for each other. */
static CUresult place_and_pin(struct working_set *set, struct placement *placement)
{
    bool is_first = false;
    enum placement_outcome outcome;
    for (struct stall stall = {0};;) {
        placement->others_pin = pager.pinning;
        placement->others_wait = pager.crowded && !is_first;
        if ((outcome = placement_arrange(set, placement)) != PLACEMENT_BLOCKED)
            break;
        /* While the store is short, evictions would only be refused again, and the mover would
         * never come to refuse what the other calls wait for. */
        do {
            is_first |= !pager.crowded;
            pager.crowded = true;
        } while (stall_wait("room that another thread's call holds", &stall) &&
                 pager.store_is_short && pager.pinning && stall.idle < STALLED);
        if (shim.error)
            break;
        if (stall.idle == STALLED && shim.card->in_place) {
            say_stalled(placement->step);
            placement->mode = PLACE_WHAT_FITS;
        }
    }
    if (is_first) {
        pager.crowded = false;
        shim_wake();
    }
    if (outcome != PLACED)
        return shim.error ? shim.error : CUDA_ERROR_OUT_OF_MEMORY;
    pin(set);
    if (residency_has_room(0))
        budget_repay();
    return CUDA_SUCCESS;
}

static bool overlaps(const struct operand *operand)
{
    return operand->reach == REACH_NARROWED && operand->may_overlap;
}

static bool is_ready(const struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (operand->buffer->jobs && operand_is_whole(operand) &&
            !(overlaps(operand) && mover_can_overlap(operand->buffer)))
            return false;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (!part_operand(set, part)->buffer->jobs)
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            if (chunk->jobs)
                return false;
        }
    }
    return true;
}

static void cancel_moves(const struct working_set *set)
{
    if (set->unvouched)
        mover_cancel_all();
    WORKING_SET_EACH (operand, set) {
        BUFFER_EACH_CHUNK (chunk, operand->buffer) {
            if (chunk->jobs && (operand_is_whole(operand) || chunk->pins))
                mover_cancel(chunk);
        }
    }
}

/* Other threads may expose more memory meanwhile. But what the mover has refused since REFUSALS
 * would only be refused again. */
static bool net_is_ready(uint64_t refusals, bool on_host)
{
    if (pager.refusals == refusals)
        net_spread(on_host);
    return mover_is_still();
}

static void wait_for_moves(const struct working_set *set, struct placement *placement)
{
    uint64_t refusals = pager.refusals;
    bool gated = false;
    for (struct stall stall = {0};
         ((set->unvouched && !net_is_ready(refusals, placement->mode == PLACE_WHERE_IT_IS)) ||
          !is_ready(set)) &&
         stall_wait("a buffer to be mapped", &stall);) {
        if (stall.idle == 1)
            mover_raise_ceilings(residency_budget());
        if (stall.idle == STALLED && shim.card->maps_host) {
            say_stalled(placement->step);
            placement->mode = PLACE_WHERE_IT_IS;
            cancel_moves(set);
        }
        if (stall.idle == STALLED && !gated && (gated = !fence_passed(streams_gate())))
            mover_count_gated(+1);
    }
    if (gated)
        mover_count_gated(-1);
}

static CUresult report_shortage(const char *step)
{
    const char *source;
    uint64_t limit = store_limit(&source);
    if (pager.store_is_short)
        message(
            "out of host memory in a step (%.200s): the buffers that do not fit the device need "
            "more than the %s that %s allows",
            step, size_text(limit).text, source);
    else
        message("out of device memory in a step (%.200s): the card has less free than the limit "
                "allows for",
                step);
    return CUDA_ERROR_OUT_OF_MEMORY;
}

/* Memory that was short may have been freed since. */
static void recheck_shortages(void)
{
    budget_recheck_card();
    if (pager.store_is_short)
        store_retry();
    pager.store_is_short = false;
}

/* The usual launch: whole buffers, all on the device and at rest. */
static bool needs_no_placement(const struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (operand->reach != REACH_WHOLE || !buffer_is_settled(operand->buffer))
            return false;
    }
    return !set->part_count && !set->in_place && !budget_is_overdrawn() &&
           (!set->unvouched || net_holds());
}

static CUresult map_and_pin(struct working_set *set, struct placement placement)
{
    if (shim.error || is_empty(set))
        return shim.error;
    recheck_shortages();
    if (needs_no_placement(set)) {
        pin(set);
        return CUDA_SUCCESS;
    }
    bool yielded = false;
    for (unsigned attempt = 1; attempt <= ATTEMPTS; attempt++) {
        if (shim.card->in_place && placement.mode == PLACE_WHOLE)
            budget_repay();
        CUresult result = place_and_pin(set, &placement);
        if (result != CUDA_SUCCESS)
            return result;
        wait_for_moves(set, &placement);
        if (!shim.error && placement_holds(set) && (!set->unvouched || net_holds()))
            return CUDA_SUCCESS;
        pager_unpin(set);
        if (shim.error)
            return shim.error;
        if (pager.store_is_short && !yielded && (yielded = net_yield_store()))
            attempt--;
        else if (shim.card->in_place && attempt + 1 == ATTEMPTS)
            placement.mode = PLACE_WHERE_IT_IS;
        else if (shim.card->in_place && pager.store_is_short && placement.mode < PLACE_IN_FREE_ROOM)
            placement.mode = PLACE_IN_FREE_ROOM;
    }
    return report_shortage(placement.step);
}

CUresult pager_pin(struct working_set *set, const char *purpose)
{
    return map_and_pin(set, (struct placement){.step = purpose, .cause = CAUSE_DEMAND});
}

CUresult pager_pin_for_graph(struct working_set *set)
{
    return map_and_pin(set, (struct placement){.mode = PLACE_IN_FREE_ROOM,
                                               .step = "a graph's copy or memset",
                                               .cause = CAUSE_GRAPH});
}

/* A stored copy that is about to go stale only takes room. */
static void note_use(const struct working_set *set, const char *step)
{
    residency_tick();
    reuse_note_set(set, step, residency_now());
    WORKING_SET_EACH (operand, set) {
        struct paged_buffer *buffer = operand->buffer;
        if (overlaps(operand))
            mover_begin_overlap(buffer);
        if (operand->reach != REACH_WHOLE || !buffer->stored_chunks ||
            !(operand->writes || buffer->live.written))
            continue;
        BUFFER_EACH_CHUNK (chunk, buffer) {
            mover_forget_copy(chunk);
        }
    }
    WORKING_SET_EACH_PART (part, set) {
        PART_EACH_CHUNK (chunk, set, part) {
            if (part->kind == PART_WRITTEN)
                mover_forget_copy(chunk);
        }
    }
}

CUresult pager_acquire(struct working_set *set, const char *step, next_use_function *next_use)
{
    WORKING_SET_EACH (operand, set) {
        struct paged_buffer *buffer = operand->buffer;
        bool narrowed = operand->reach == REACH_NARROWED;
        if (operand_is_whole(operand) && buffer->stays_mapped != narrowed) {
            buffer->stays_mapped = narrowed;
            residency_touch(buffer);
        }
    }
    CUresult result = map_and_pin(set, (struct placement){.step = step,
                                                          .cause = CAUSE_DEMAND,
                                                          .eviction = {.next_use = next_use}});
    if (result != CUDA_SUCCESS || is_empty(set))
        return result;
    if (set->unvouched)
        mover_begin_unvouched();
    note_use(set, step);
    if (set->in_place && !set->is_trial)
        budget_note_in_place(set, step);
    return CUDA_SUCCESS;
}

void pager_order(struct tracked_stream *tracked)
{
    if (!fence_passed(mover_cleared()))
        fence_order_before(tracked, mover_cleared());
}

void pager_release(const struct working_set *set, struct fence used)
{
    WORKING_SET_EACH (operand, set) {
        fences_add(&operand->buffer->users, used);
        residency_touch(operand->buffer);
        if (overlaps(operand))
            mover_end_overlap(operand->buffer, used);
    }
    if (set->unvouched)
        mover_end_unvouched(used);
    pager_unpin(set);
}

bool pager_is_secure(void)
{
    return residency_overflow(residency_live()) <= store_bytes();
}

/* With less, chunks are used in place. Neither side can fill the last of its room, unless a plan
 * has fitted them. */
static bool store_suffices(uint64_t bytes)
{
    bool fitted = shim.status->planned && store_bytes() >= pager.planned_host;
    return bytes <= residency_budget() ||
           store_bytes() + residency_budget() >= bytes + (fitted ? 0 : shim.chunk);
}

CUresult pager_secure(const struct working_set *set, const char *step)
{
    uint64_t blank = working_set_blank_bytes(set), bytes = residency_placed() + blank;
    /* Growing the store would wait for the gate, and the call can use all where it is. */
    if (!blank && shim.card->in_place && streams_have_gates() && mapping_waits_for_gates())
        return CUDA_SUCCESS;
    if (!store_suffices(bytes))
        store_reserve(min_u64(residency_overflow(bytes), pager.planned_host));
    if (store_suffices(bytes))
        return CUDA_SUCCESS;
    recheck_shortages();
    /* The budget may fall while the store grows. */
    while (store_bytes() < residency_overflow(bytes) && store_reserve(residency_overflow(bytes)))
        continue;
    if (store_suffices(bytes))
        return CUDA_SUCCESS;
    pager.store_is_short = true;
    return shim.error ? shim.error : report_shortage(step);
}

/* Giving up passes the limit until the moves have ended. An allocation of some size that may wait
 * does that only for work that is known to wait for the host. */
static void wait_for_budget(uint64_t bytes, bool stream_ordered)
{
    for (struct stall stall = {0};
         !mover_is_within(residency_budget()) && !pager.store_is_short &&
         ((budget_is_overdrawn() && pager.pinning) || mover_is_trimming()) &&
         stall_wait("room for an allocation", &stall);) {
        if (stall.idle == STALLED &&
            (stream_ordered || bytes <= shim.granularity || !fence_passed(streams_gate())))
            return;
        /* The evictions would only be refused again. */
        if (!pager.store_is_short)
            budget_repay();
    }
}

CUresult pager_reserve(uint64_t bytes, bool stream_ordered)
{
    recheck_shortages();
    CUresult result = budget_reserve(bytes);
    wait_for_budget(bytes, stream_ordered);
    if (shim.error)
        return shim.error;
    bool refused = pager.store_is_short && vmm_bytes(AT_DEVICE) > residency_budget();
    return result == CUDA_SUCCESS && refused ? report_shortage("an allocation") : result;
}

uint64_t pager_reserve_for_code(void)
{
    uint64_t bytes = shim.running && !shim.error ? budget_begin_code() : 0;
    if (bytes) {
        recheck_shortages();
        budget_repay();
        wait_for_budget(bytes, true);
    }
    return bytes;
}

/* Calls come and go meanwhile, and what they pin can leave only afterwards. */
bool pager_reach_budget(bool (*is_wanted)(void))
{
    recheck_shortages();
    while (!shim.error && !shim.exiting && !pager.store_is_short && is_wanted()) {
        budget_repay();
        if (!budget_is_overdrawn() && mover_is_within(residency_budget()))
            return true;
        if (!budget_is_overdrawn() && !mover_is_trimming())
            mover_trim(residency_budget());
        shim_wait_for(TRIM_TICK_MS);
    }
    return false;
}

bool pager_yield(uint64_t bytes, bool stream_ordered)
{
    uint64_t before = vmm_bytes(AT_DEVICE);
    budget_note_card_full(before - min_u64(round_up(bytes, shim.granularity), before));
    budget_repay();
    mover_trim(max_u64(residency_budget(), residency_held()));
    wait_for_budget(bytes, stream_ordered);
    return !shim.error && vmm_bytes(AT_DEVICE) < before;
}
