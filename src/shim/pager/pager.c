#include "shim/pager/pager.h"

#include "shim/memory/arena.h"
#include "shim/mover/mover.h"
#include "shim/pager/budget.h"
#include "shim/pager/residency.h"
#include "shim/record/recorder.h"
#include "shim/stream/streams.h"

static struct {
    unsigned pinning_calls; /* calls that hold pins */
    unsigned loans;         /* those among them that only borrow */
    bool crowded;           /* a call is waiting for others' pins to end, so no more may begin */
} pager;

void pager_stop(void)
{
    memset(&pager, 0, sizeof pager);
}

CUresult pager_reserve(uint64_t bytes)
{
    CUresult result = budget_reserve(bytes);
    while (((budget_is_overdrawn() && pager.pinning_calls) || mover_is_trimming()) &&
           shim_wait("room for an allocation"))
        budget_repay();
    return result == CUDA_SUCCESS ? shim.error : result;
}

bool pager_fits(const struct working_set *working_set)
{
    return budget_allows(working_set_bytes(working_set));
}

static void pin(const struct working_set *working_set, bool pinned)
{
    uint32_t change = pinned ? 1 : UINT32_MAX;
    pager.pinning_calls += change;
    WORKING_SET_EACH(operand, working_set)
    {
        if (operand_is_whole(operand)) {
            operand->buffer->pins += change;
            continue;
        }
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            chunk->pins += change;
        }
    }
}

static void unpin(const struct working_set *working_set)
{
    pin(working_set, false);
    if (pager.crowded || budget_is_overdrawn())
        shim_wake();
}

static uint64_t missing_bytes(const struct working_set *working_set)
{
    uint64_t bytes = 0;
    WORKING_SET_EACH(operand, working_set)
    {
        if (buffer_is_on_device(operand->buffer))
            continue;
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            bytes += chunk->place == ON_DEVICE ? 0 : chunk_size(chunk);
        }
    }
    return bytes;
}

/* False, with nothing pinned, if the room is held by other calls. */
static bool try_pin(const struct working_set *working_set, const char *step,
                    struct working_set *displaced, CUresult *result)
{
    pin(working_set, true);
    uint64_t missing = missing_bytes(working_set);
    residency.displaced = displaced;
    bool fits = (!missing && !budget_is_overdrawn()) || residency_make_room(missing);
    residency.displaced = NULL;
    bool blocked = !fits && pager.pinning_calls > 1;
    *result = fits || blocked ? CUDA_SUCCESS : budget_exceed(missing, step);
    if (blocked || *result != CUDA_SUCCESS)
        pin(working_set, false);
    return !blocked;
}

/* A call that waits holds no pin, so two cannot wait for each other. */
static CUresult pin_with_room(const struct working_set *working_set, const char *step,
                              struct working_set *displaced)
{
    CUresult result = CUDA_SUCCESS;
    while (pager.crowded && shim_wait("another thread's step"))
        continue;
    if (shim.error)
        return shim.error;
    if (try_pin(working_set, step, displaced, &result))
        return result;

    bool pinned = false;
    pager.crowded = true;
    while (!pinned && shim_wait("another thread's step"))
        pinned = try_pin(working_set, step, displaced, &result);
    pager.crowded = false;
    shim_wake();
    return pinned ? result : shim.error;
}

static void bring_missing(const struct working_set *working_set)
{
    WORKING_SET_EACH(operand, working_set)
    {
        if (buffer_is_on_device(operand->buffer))
            continue;
        bool fetched = false;
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            fetched |= chunk->place == ON_HOST;
            if (chunk->place != ON_DEVICE)
                residency_bring(chunk);
        }
        if (fetched) {
            shim.stats->demand_fetches++;
            shim.stats->last_demand_step = shim.stats->steps - 1;
        }
    }
}

static void wait_until_mapped(const struct operand *operand)
{
    OPERAND_EACH_CHUNK(chunk, operand)
    {
        while (chunk->jobs_done != chunk->jobs_issued && shim_wait("a buffer to reach the device"))
            continue;
    }
}

/* Another thread is about to use a borrowed chunk in earnest. */
static void end_loan(const struct operand *operand)
{
    OPERAND_EACH_CHUNK(chunk, operand)
    {
        chunk->borrowed = false;
    }
}

CUresult pager_acquire(const struct working_set *working_set, const char *step)
{
    if (!working_set->count)
        return shim.error;
    CUresult result = pin_with_room(working_set, step, NULL);
    if (result != CUDA_SUCCESS)
        return result;
    bring_missing(working_set);
    if (residency.held <= residency.budget)
        budget_repay();

    WORKING_SET_EACH(operand, working_set)
    {
        struct paged_buffer *buffer = operand->buffer;
        if (pager.loans)
            end_loan(operand);
        if (buffer->jobs)
            wait_until_mapped(operand);
        if (!buffer->copies || !(operand->writes || buffer->live.written))
            continue;
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            mover_forget_copy(chunk);
        }
    }
    if ((result = shim.error))
        unpin(working_set);
    return result;
}

void pager_release(const struct working_set *working_set, struct fence used)
{
    if (!working_set->count)
        return;
    WORKING_SET_EACH(operand, working_set)
    {
        fences_add(&operand->buffer->users, used);
        residency_touch(operand->buffer);
    }
    unpin(working_set);
}

CUresult pager_borrow(const struct working_set *working_set, struct working_set *displaced)
{
    /* Work under way must not find a blank chunk mapped: what it wrote there would be dropped. */
    if (!working_set->count || (missing_bytes(working_set) && !streams_wait()))
        return shim.error;
    CUresult result = pin_with_room(working_set, "a graph's copy or memset", displaced);
    if (result != CUDA_SUCCESS)
        return result;
    pager.loans++;
    WORKING_SET_EACH(operand, working_set)
    {
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            if (chunk->place == ON_DEVICE)
                continue;
            chunk->borrowed = true;
            chunk->borrowed_from = chunk->place;
            residency_bring(chunk);
        }
    }
    WORKING_SET_EACH(operand, working_set)
    {
        wait_until_mapped(operand);
    }
    if ((result = shim.error))
        unpin(working_set);
    return result;
}

void pager_return(const struct working_set *working_set, const struct working_set *displaced)
{
    if (!working_set->count)
        return;
    pager.loans--;
    unpin(working_set);
    WORKING_SET_EACH(operand, working_set)
    {
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            if (chunk->borrowed)
                residency_send(chunk, chunk->borrowed_from);
            chunk->borrowed = false;
        }
    }
    WORKING_SET_EACH(operand, displaced)
    {
        OPERAND_EACH_CHUNK(chunk, operand)
        {
            if (chunk->place == ON_HOST && residency_reclaim(chunk_size(chunk)))
                residency_bring(chunk);
        }
    }
}

static void keep(struct paged_buffer *buffer, const char *reason)
{
    static const char *last_site, *last_reason;
    buffer->kept = true;
    budget_count_kept((int64_t)buffer->size);
    residency_touch(buffer);
    recorder_keep(buffer);
    for (uint32_t i = 0; i < buffer->chunk_count; i++)
        mover_forget_copy(&buffer->chunks[i]);

    if (buffer->live.site != last_site || reason != last_reason)
        message("keeping buffers from %s resident: %s", buffer->live.site, reason);
    last_site = buffer->live.site;
    last_reason = reason;
}

CUresult pager_keep(const struct working_set *targets, const char *reason)
{
    struct working_set whole;
    working_set_init(&whole);
    WORKING_SET_EACH(operand, targets)
    {
        if (!operand->buffer->kept)
            working_set_add_whole(&whole, operand->buffer);
    }
    CUresult result = pager_acquire(&whole, "keeping buffers resident");
    if (result == CUDA_SUCCESS && whole.count) {
        WORKING_SET_EACH(operand, &whole)
        {
            if (!operand->buffer->kept)
                keep(operand->buffer, reason);
        }
        unpin(&whole);
    }
    working_set_clear(&whole);
    return result;
}

CUresult pager_keep_address(CUdeviceptr address, const char *reason)
{
    struct working_set target;
    working_set_init(&target);
    struct paged_buffer *buffer = arena_near(address);
    if (buffer)
        working_set_add_whole(&target, buffer);
    CUresult result = buffer ? pager_keep(&target, reason) : CUDA_SUCCESS;
    working_set_clear(&target);
    return result;
}

void pager_forget(struct paged_buffer *buffer)
{
    if (buffer->kept) {
        /* Any of the work so far may be using it. */
        streams_add_latest(&buffer->users);
        budget_count_kept(-(int64_t)buffer->size);
        buffer->kept = false;
    }
    residency_cache(buffer);
}
