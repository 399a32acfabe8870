/* The placer finds memory for an arrival; the mapper shows it to the program once it is filled. */
#include "shim/memory/usage.h"
#include "shim/mover/job.h"

static struct handle *idle_of_size(uint64_t size)
{
    LIST_EACH (item, *size_cache_bucket(&mover.idle_handles, size), cache_entry, by_size) {
        if (item->size == size)
            return CACHED_RECORD(item, handle);
    }
    return NULL;
}

static struct handle *idle_to_release(void)
{
    LIST_EACH (item, mover.idle_handles.by_age, cache_entry, by_age) {
        if (fence_passed(CACHED_RECORD(item, handle)->digested))
            return CACHED_RECORD(item, handle);
    }
    return NULL;
}

enum placement { WAIT, REUSE, CREATE, RELEASE };

static enum placement choose(const struct job *job)
{
    uint64_t held = handles_bytes();
    if (held <= job->ceiling && idle_of_size(job->size))
        return REUSE;
    if (held + job->size <= job->ceiling && !mover.device_is_full)
        return CREATE;
    /* Releasing too few to make room would only cost the handles that the next jobs could reuse. */
    return held - mover.idle_handles.bytes + job->size <= job->ceiling && idle_to_release()
               ? RELEASE
               : WAIT;
}

static struct job *pick_to_place(void)
{
    struct job *job = job_first(PLACING);
    return job && choose(job) != WAIT ? job : NULL;
}

static void release_one(void)
{
    struct handle *handle = idle_to_release();
    size_cache_take(&mover.idle_handles, &handle->cache_entry);
    shim_unlock();
    handle_release(handle);
    shim_lock();
    mover.device_is_full = false;
}

static void create_for(struct job *job)
{
    struct handle *handle = NULL;
    shim_unlock();
    CUresult result = handle_create(job->size, &handle);
    shim_lock();
    job->handle = handle;
    usage_note_peak();
    /* Another process has taken memory. Handles that are idle, or soon will be, may still do. */
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        mover.device_is_full = true;
    else
        shim_check(result, "cuMemCreate");
}

static void place(struct job *job)
{
    enum placement placement = choose(job);
    if (placement == RELEASE) {
        release_one();
    } else if (!job->chunk) {
        job_finish(job);
        return;
    } else if (placement == CREATE) {
        create_for(job);
    } else {
        job->handle = idle_of_size(job->size);
        size_cache_take(&mover.idle_handles, &job->handle->cache_entry);
    }
    if (!job->handle)
        return;

    if (job->with_data && !job->handle->alias) {
        shim_unlock();
        handle_give_alias(job->handle);
        shim_lock();
    }
    job_move(job, job->with_data ? INBOUND : MAPPING);
}

const struct worker placer = {.pick = pick_to_place, .work = place};

static struct job *pick_to_map(void)
{
    LIST_EACH (job, mover.queues[MAPPING], job, link) {
        if (job_has_turn(job))
            return job;
    }
    return NULL;
}

static void map(struct job *job)
{
    CUdeviceptr address = chunk_address(job->chunk);
    shim_unlock();
    bool mapped = handle_map(job->handle, address);
    shim_lock();
    if (mapped) {
        job->chunk->handle = job->handle;
        job_finish(job);
    }
}

const struct worker mapper = {.pick = pick_to_map, .work = map};
