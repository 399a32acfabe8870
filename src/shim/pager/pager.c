#include "shim/pager/pager.h"

#include "shim/memory/arena.h"
#include "shim/mover/mover.h"
#include "shim/pager/budget.h"
#include "shim/pager/residency.h"
#include "shim/record/recorder.h"
#include "shim/stream/streams.h"

static struct {
    unsigned claimants; /* calls that hold claims */
    unsigned loans;     /* those among them that only borrow */
    bool crowded;       /* a call is waiting for others' claims to end, so no more may begin */
} pager;

void pager_stop(void)
{
    memset(&pager, 0, sizeof pager);
}

CUresult pager_reserve(uint64_t bytes)
{
    CUresult result = quota_reserve(bytes);
    while (((quota_is_overdrawn() && pager.claimants) || mover_is_trimming()) &&
           shim_wait("room for an allocation"))
        quota_repay();
    return result == CUDA_SUCCESS ? shim.error : result;
}

bool pager_fits(const struct needs *needs)
{
    return quota_allows(needs_bytes(needs));
}

static void claim(const struct needs *needs, bool claimed)
{
    uint32_t change = claimed ? 1 : UINT32_MAX;
    pager.claimants += change;
    NEEDS_EACH (need, needs) {
        if (need_is_whole(need)) {
            need->allocation->claims += change;
            continue;
        }
        NEED_EACH_CHUNK (chunk, need) {
            chunk->claims += change;
        }
    }
}

static void unclaim(const struct needs *needs)
{
    claim(needs, false);
    if (pager.crowded || quota_is_overdrawn())
        shim_wake();
}

static uint64_t missing_bytes(const struct needs *needs)
{
    uint64_t bytes = 0;
    NEEDS_EACH (need, needs) {
        if (allocation_is_on_device(need->allocation))
            continue;
        NEED_EACH_CHUNK (chunk, need) {
            bytes += chunk->place == ON_DEVICE ? 0 : chunk_size(chunk);
        }
    }
    return bytes;
}

/* False, with nothing claimed, if the room is held by other calls. */
static bool try_claim(const struct needs *needs, const char *step, struct needs *displaced,
                      CUresult *result)
{
    claim(needs, true);
    uint64_t missing = missing_bytes(needs);
    residency.displaced = displaced;
    bool fits = (!missing && !quota_is_overdrawn()) || residency_make_room(missing);
    residency.displaced = NULL;
    bool blocked = !fits && pager.claimants > 1;
    *result = fits || blocked ? CUDA_SUCCESS : quota_exceed(missing, step);
    if (blocked || *result != CUDA_SUCCESS)
        claim(needs, false);
    return !blocked;
}

/* A call that waits holds no claim, so two cannot wait for each other. */
static CUresult claim_with_room(const struct needs *needs, const char *step,
                                struct needs *displaced)
{
    CUresult result = CUDA_SUCCESS;
    while (pager.crowded && shim_wait("another thread's step"))
        continue;
    if (shim.error)
        return shim.error;
    if (try_claim(needs, step, displaced, &result))
        return result;

    bool claimed = false;
    pager.crowded = true;
    while (!claimed && shim_wait("another thread's step"))
        claimed = try_claim(needs, step, displaced, &result);
    pager.crowded = false;
    shim_wake();
    return claimed ? result : shim.error;
}

static void bring_missing(const struct needs *needs)
{
    NEEDS_EACH (need, needs) {
        if (allocation_is_on_device(need->allocation))
            continue;
        bool fetched = false;
        NEED_EACH_CHUNK (chunk, need) {
            fetched |= chunk->place == ON_HOST;
            if (chunk->place != ON_DEVICE)
                residency_bring(chunk);
        }
        if (fetched) {
            shim.ledger->demand_fetches++;
            shim.ledger->last_demand_step = shim.ledger->steps - 1;
        }
    }
}

static void wait_until_mapped(const struct need *need)
{
    NEED_EACH_CHUNK (chunk, need) {
        while (chunk->jobs_done != chunk->jobs_issued && shim_wait("a buffer to reach the device"))
            continue;
    }
}

/* Another thread is about to use a borrowed chunk in earnest. */
static void end_loan(const struct need *need)
{
    NEED_EACH_CHUNK (chunk, need) {
        chunk->borrowed = false;
    }
}

CUresult pager_acquire(const struct needs *needs, const char *step)
{
    if (!needs->count)
        return shim.error;
    CUresult result = claim_with_room(needs, step, NULL);
    if (result != CUDA_SUCCESS)
        return result;
    bring_missing(needs);
    if (residency.held <= residency.budget)
        quota_repay();

    NEEDS_EACH (need, needs) {
        struct allocation *allocation = need->allocation;
        if (pager.loans)
            end_loan(need);
        if (allocation->jobs)
            wait_until_mapped(need);
        if (!allocation->copies || !(need->writes || allocation->live.written))
            continue;
        NEED_EACH_CHUNK (chunk, need) {
            mover_forget_copy(chunk);
        }
    }
    if ((result = shim.error))
        unclaim(needs);
    return result;
}

void pager_release(const struct needs *needs, struct mark used)
{
    if (!needs->count)
        return;
    NEEDS_EACH (need, needs) {
        marks_add(&need->allocation->users, used);
        residency_touch(need->allocation);
    }
    unclaim(needs);
}

CUresult pager_borrow(const struct needs *needs, struct needs *displaced)
{
    /* Work under way must not find a blank chunk mapped: what it wrote there would be dropped. */
    if (!needs->count || (missing_bytes(needs) && !streams_wait()))
        return shim.error;
    CUresult result = claim_with_room(needs, "a graph's copy or memset", displaced);
    if (result != CUDA_SUCCESS)
        return result;
    pager.loans++;
    NEEDS_EACH (need, needs) {
        NEED_EACH_CHUNK (chunk, need) {
            if (chunk->place == ON_DEVICE)
                continue;
            chunk->borrowed = true;
            chunk->borrowed_from = chunk->place;
            residency_bring(chunk);
        }
    }
    NEEDS_EACH (need, needs) {
        wait_until_mapped(need);
    }
    if ((result = shim.error))
        unclaim(needs);
    return result;
}

void pager_return(const struct needs *needs, const struct needs *displaced)
{
    if (!needs->count)
        return;
    pager.loans--;
    unclaim(needs);
    NEEDS_EACH (need, needs) {
        NEED_EACH_CHUNK (chunk, need) {
            if (chunk->borrowed)
                residency_send(chunk, chunk->borrowed_from);
            chunk->borrowed = false;
        }
    }
    NEEDS_EACH (need, displaced) {
        NEED_EACH_CHUNK (chunk, need) {
            if (chunk->place == ON_HOST && residency_reclaim(chunk_size(chunk)))
                residency_bring(chunk);
        }
    }
}

static void keep(struct allocation *allocation, const char *reason)
{
    static const char *last_site, *last_reason;
    allocation->kept = true;
    quota_count_kept((int64_t)allocation->size);
    residency_touch(allocation);
    recorder_keep(allocation);
    for (uint32_t i = 0; i < allocation->chunk_count; i++)
        mover_forget_copy(&allocation->chunks[i]);

    if (allocation->live.site != last_site || reason != last_reason)
        message("keeping buffers from %s resident: %s", allocation->live.site, reason);
    last_site = allocation->live.site;
    last_reason = reason;
}

CUresult pager_keep(const struct needs *targets, const char *reason)
{
    struct needs whole;
    needs_init(&whole);
    NEEDS_EACH (need, targets) {
        if (!need->allocation->kept)
            needs_add_whole(&whole, need->allocation);
    }
    CUresult result = pager_acquire(&whole, "keeping buffers resident");
    if (result == CUDA_SUCCESS && whole.count) {
        NEEDS_EACH (need, &whole) {
            if (!need->allocation->kept)
                keep(need->allocation, reason);
        }
        unclaim(&whole);
    }
    needs_clear(&whole);
    return result;
}

CUresult pager_keep_address(CUdeviceptr address, const char *reason)
{
    struct needs target;
    needs_init(&target);
    struct allocation *allocation = arena_near(address);
    if (allocation)
        needs_add_whole(&target, allocation);
    CUresult result = allocation ? pager_keep(&target, reason) : CUDA_SUCCESS;
    needs_clear(&target);
    return result;
}

void pager_forget(struct allocation *allocation)
{
    if (allocation->kept) {
        /* Any of the work so far may be using it. */
        streams_add_latest(&allocation->users);
        quota_count_kept(-(int64_t)allocation->size);
        allocation->kept = false;
    }
    residency_shelve(allocation);
}
