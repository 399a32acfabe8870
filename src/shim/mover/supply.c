#include "shim/mover/supply.h"

#include "shim/memory/store.h"
#include "shim/memory/usage.h"
#include "shim/mover/migrate.h"

static void hand_over(struct job *job, struct handle *backing)
{
    job_leave_supply_queue(job);
    job->target = backing;
    job->being_supplied = true;
    bool usable = (job->request.from == NOWHERE && !job->source && backing_is_blank(backing)) ||
                  backing_give_alias(backing);
    job->being_supplied = false;
    if (usable && job->stage == AWAITING)
        job_proceed(job);
}

struct store_choice {
    enum location location;
    struct supply supply;
    struct chunk *redundant; /* if set, its copy is to be given up first */
};

/* The newest: one that has lasted is of a buffer that nothing writes, and may be of use again. */
static struct chunk *redundant_at(enum location location)
{
    for (struct chunk *chunk = mover.redundant ? mover.redundant->prev : NULL; chunk;
         chunk = chunk == mover.redundant ? NULL : chunk->prev)
        if (chunk->stored->location == location)
            return chunk;
    return NULL;
}

static struct store_choice choose_at(enum location location, uint64_t size, uint64_t ceiling)
{
    struct store_choice choice = {location, store_choose(location, size, ceiling), NULL};
    if (choice.supply.action == SUPPLY_WAIT)
        choice.redundant = redundant_at(location);
    return choice;
}

static bool can_act(struct store_choice choice)
{
    return choice.supply.action != SUPPLY_WAIT || choice.redundant;
}

static bool may_use_peer(const struct job *job)
{
    return vmm_has_peer() && !job->request.unused &&
           (job->request.to == IN_STORE || vmm_can_map(AT_PEER));
}

static struct store_choice choose_in_store(const struct job *job)
{
    struct store_choice choice;
    if (may_use_peer(job) && can_act(choice = choose_at(AT_PEER, job->size, UINT64_MAX)))
        return choice;
    uint64_t granted = max_u64(vmm_bytes(AT_HOST), store_expected());
    choice = choose_at(AT_HOST, job->size, max_u64(job->request.ceiling, granted));
    /* Freeing ordinary page-locked memory would wait for the whole device. */
    bool slow = choice.supply.action == SUPPLY_RELEASE && !vmm_can_map(AT_HOST);
    return can_act(choice) && !slow ? choice : choose_at(AT_HOST, job->size, UINT64_MAX);
}

static struct job *pick_to_store(void)
{
    struct job *job = mover.store_queue;
    return job && can_act(choose_in_store(job)) ? job : NULL;
}

static void supply_store(struct job *job)
{
    struct store_choice choice = choose_in_store(job);
    struct handle_pool *pool = store_pool(choice.location);
    if (choice.location == AT_HOST && may_use_peer(job))
        SAY_ONCE(
            "the store's device is full with %s, so the rest goes to the host, which is slower",
            size_text(vmm_bytes(AT_PEER)).text);
    mover.suppliers_at_work++;
    if (choice.redundant)
        job_forget_copy(choice.redundant);
    else if (choice.supply.action == SUPPLY_CREATE)
        store_grow(choice.location, choice.supply.bytes);
    else if (choice.supply.action == SUPPLY_RELEASE)
        handle_release(handle_pool_take(pool, &choice.supply));
    else
        hand_over(job, handle_pool_take(pool, &choice.supply));
    mover.suppliers_at_work--;
}

static bool store_is_behind(void)
{
    return store_expected();
}

static void grow_store_ahead(void)
{
    mover.suppliers_at_work++;
    store_grow_ahead();
    mover.suppliers_at_work--;
    shim_wake();
}

struct worker store_supplier = {.pick = pick_to_store,
                                .work = supply_store,
                                .has_chore = store_is_behind,
                                .chore = grow_store_ahead};

static struct supply choose_on_device(const struct job *job)
{
    return handle_pool_choose(&mover.device_pool, job->size, vmm_bytes(AT_DEVICE),
                              min_u64(job->request.ceiling, mover.device_refused_at));
}

static struct job *pick_cancelled(void)
{
    for (struct job *job = mover.cancelled_count ? mover.stages[AWAITING] : NULL; job;
         job = job->next)
        if (job->cancelled && !job->being_supplied)
            return job;
    return NULL;
}

/* The work that a job is DETACHING behind may be waiting for a gated call. */
static bool any_job_can_move_on(void)
{
    for (enum stage stage = mover.gated_calls ? COPY_QUEUE : DETACHING; stage < STAGES; stage++)
        if (mover.stages[stage])
            return true;
    return mover.suppliers_at_work || pick_to_store() || !fence_passed(fence_latest(mover.digests));
}

static struct job *pick_for_device(void)
{
    struct job *job = pick_cancelled();
    if (job)
        return job;
    job = mover.device_queue;
    struct supply supply = job ? choose_on_device(job) : (struct supply){.action = SUPPLY_WAIT};
    if (supply.action == SUPPLY_CREATE && migrate_is_making_room(supply.bytes))
        return NULL;
    if (supply.action != SUPPLY_WAIT)
        return job;
    job = mover.store_queue ? mover.store_queue : job;
    return job && !any_job_can_move_on() ? job : NULL;
}

static void create_on_device(uint64_t bytes)
{
    struct handle *handle;
    CUresult result = handle_create(AT_DEVICE, bytes, &handle);
    usage_note_peak();
    /* Another process has taken memory. Handles that are idle, or soon will be, may still do. */
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        mover.device_refused_at = vmm_bytes(AT_DEVICE);
    else if (shim_check(result, "cuMemCreate"))
        handle_pool_give(&mover.device_pool, handle);
}

static void end_trim(struct job *job)
{
    job_leave_supply_queue(job);
    job_finish(job);
}

static void refuse(struct job *job)
{
    if (!job->chunk)
        end_trim(job);
    else if (!job_is_fetch(job))
        job_cancel(job, SHORT_OF_STORE);
    else
        job_cancel(job, mover.device_refused_at < UINT64_MAX ? SHORT_OF_DEVICE : SHORT_OF_NOTHING);
}

static void supply_device(struct job *job)
{
    if (job->cancelled) {
        job_undo(job);
        return;
    }
    struct supply supply = choose_on_device(job);
    mover.suppliers_at_work++;
    if (!job_is_fetch(job) || supply.action == SUPPLY_WAIT)
        refuse(job);
    else if (supply.action == SUPPLY_CREATE)
        create_on_device(supply.bytes);
    else if (supply.action == SUPPLY_RELEASE)
        backing_release(handle_pool_take(&mover.device_pool, &supply));
    else if (job->chunk)
        hand_over(job, handle_pool_take(&mover.device_pool, &supply));
    else
        end_trim(job);
    mover.suppliers_at_work--;
}

struct worker device_supplier = {.pick = pick_for_device, .work = supply_device};
