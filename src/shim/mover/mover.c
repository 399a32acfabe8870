#include "shim/memory/host_store.h"
#include "shim/mover/job.h"

#define IDLE_POLL_MS 1

struct mover mover;

static struct thread {
    const struct worker *worker;
    pthread_t id;
    pthread_cond_t wanted;
    bool started, asleep, polling;
} threads[] = {
    {.worker = &placer}, {.worker = &mapper}, {.worker = &unmapper}, {.worker = &copier}};

static uint64_t next_number, job_count, trim_count;
static bool stopping;

void job_move(struct job *job, enum stage stage)
{
    list_remove(&mover.queues[job->stage], &job->link);
    job->stage = stage;
    /* A copy engine ends its copies in the order it was given them. */
    bool sorted = stage != COPYING_OUT && stage != COPYING_IN && stage != COMPARING;
    struct list_link *previous = mover.queues[stage].last;
    while (sorted && previous && LIST_RECORD(previous, job, link)->number > job->number)
        previous = previous->previous;
    list_insert(&mover.queues[stage], previous, &job->link);
}

void mover_forget_copy(struct chunk *chunk)
{
    if (!chunk->pages || chunk->jobs_done != chunk->jobs_issued)
        return;
    list_remove(&mover.redundant, &chunk->redundant);
    host_store_give(chunk->pages, chunk_size(chunk));
    chunk->pages = NULL;
    chunk->has_digest = false;
    chunk->owner->copies--;
    if (mover.host_is_full) {
        mover.host_is_full = false;
        mover_advance();
    }
}

static void job_free(struct job *job)
{
    list_remove(&mover.queues[job->stage], &job->link);
    job_count--;
    trim_count -= !job->chunk;
    free(job->users.items);
    free(job);
}

void job_finish(struct job *job)
{
    struct chunk *chunk = job->chunk;
    mover.host_is_full = mover.device_is_full = false;
    if (job->stage < PLACING) {
        size_cache_put(&mover.idle_handles, &job->handle->cache_entry, job->size);
        mover.leaving -= job->size;
    }
    if (chunk) {
        chunk->jobs_done++;
        chunk->owner->jobs--;
        if (chunk->place == NOWHERE || (chunk->handle && chunk->gives_up_copy))
            mover_forget_copy(chunk);
        else if (chunk->handle && chunk->pages && chunk->jobs_done == chunk->jobs_issued)
            list_append(&mover.redundant, &chunk->redundant);
    }
    job_free(job);
    shim_wake();
}

/* Whether some job will move on without any other. */
static bool can_progress(void)
{
    for (size_t i = 0; i < ARRAY_COUNT(threads); i++)
        if (!threads[i].asleep || threads[i].worker->pick())
            return true;
    LIST_EACH (job, mover.queues[LEAVING], job, link) {
        if (!fences_passed(&job->users))
            return true;
    }
    return job_first(COMPARING) || job_first(COPYING_OUT) || job_first(COPYING_IN) ||
           !fence_passed(fence_latest(mover.digests));
}

static void give_up(void)
{
    const char *source;
    uint64_t limit = host_store_limit(&source);
    if (!shim_fail(CUDA_ERROR_OUT_OF_MEMORY))
        return;
    if (mover.host_is_full)
        message("out of host memory: the buffers that do not fit the device need more than the %s "
                "that %s allows",
                size_text(limit).text, source);
    else
        message("out of device memory: the card has less free than the limit allows for");
}

void mover_advance(void)
{
    if (shim.error || stopping)
        return;
    mover_collect_digests();
    mover_collect_copies();
    for (struct thread *thread = threads; thread < threads + ARRAY_COUNT(threads); thread++) {
        bool should_poll = thread->worker->idle && !thread->polling && job_first(COMPARING);
        if (thread->asleep && (should_poll || thread->worker->pick()))
            pthread_cond_signal(&thread->wanted);
    }
    if ((mover.host_is_full || mover.device_is_full) && !can_progress())
        give_up();
}

static void run(void *argument)
{
    struct thread *thread = argument;
    while (!stopping && !shim.error) {
        struct job *job = thread->worker->pick();
        if (job) {
            thread->worker->work(job);
            mover_advance();
            continue;
        }
        thread->polling = thread->worker->idle && thread->worker->idle();
        if (stopping || thread->worker->pick())
            continue;
        thread->asleep = true;
        if (mover.host_is_full || mover.device_is_full)
            mover_advance();
        shim_sleep(&thread->wanted, thread->polling ? IDLE_POLL_MS : 0);
        thread->asleep = false;
    }
    shim_wake();
}

bool mover_start(void)
{
    stopping = false;
    if (!(mover.copies[TO_DEVICE] = tracked_stream_create(false)) ||
        !(mover.copies[TO_HOST] = tracked_stream_create(false)) ||
        !(mover.digests = tracked_stream_create(true)) || !mover_hurry_start())
        return false;
    for (struct thread *thread = threads; thread < threads + ARRAY_COUNT(threads); thread++) {
        pthread_cond_init(&thread->wanted, NULL);
        thread->started = shim_spawn(run, thread, &thread->id);
    }
    return !shim.error;
}

void mover_stop(void)
{
    stopping = true;
    for (struct thread *thread = threads; thread < threads + ARRAY_COUNT(threads); thread++) {
        pthread_cond_signal(&thread->wanted);
        if (thread->started)
            shim_join(thread->id);
        thread->started = false;
    }
    for (enum stage stage = 0; stage < STAGES; stage++)
        for (struct job *job = job_first(stage), *next; job; job = next) {
            next = LIST_RECORD(job->link.next, job, link);
            job_free(job);
        }
    tracked_stream_free(mover.copies[TO_DEVICE]);
    tracked_stream_free(mover.copies[TO_HOST]);
    tracked_stream_free(mover.digests);
    memset(&mover, 0, sizeof mover);
}

static struct job *job_add(struct chunk *chunk, enum stage stage)
{
    /* Counted even if it cannot be made, so that nobody takes the chunk to be in place. */
    uint32_t turn = chunk ? chunk->jobs_issued++ : 0;
    if (chunk) {
        chunk->owner->jobs++;
        list_remove(&mover.redundant, &chunk->redundant);
    }
    struct job *job = malloc(sizeof *job);
    if (!job) {
        shim_have_memory(false);
        return NULL;
    }
    *job = (struct job){.stage = stage,
                        .number = next_number++,
                        .chunk = chunk,
                        .turn = turn,
                        .size = chunk ? chunk_size(chunk) : 0};
    list_append(&mover.queues[stage], &job->link);
    job_count++;
    trim_count += !chunk;
    return job;
}

void mover_bring(struct chunk *chunk, bool with_data, uint64_t ceiling)
{
    struct job *job = job_add(chunk, PLACING);
    if (!job)
        return;
    job->with_data = with_data;
    job->ceiling = ceiling;
    if (job == job_first(PLACING))
        mover_advance();
}

void mover_trim(uint64_t ceiling)
{
    if (job_first(PLACING) || handles_bytes() > ceiling)
        mover_bring(NULL, false, ceiling);
}

void mover_send(struct chunk *chunk, bool keep_data)
{
    struct job *job = job_add(chunk, LEAVING);
    if (!job)
        return;
    job->with_data = keep_data;
    mover.leaving += job->size;
    const struct fences *users = &chunk->owner->users;
    for (size_t i = 0; i < users->count; i++) {
        fences_add(&job->users, users->items[i]);
        fence_watch(users->items[i], mover_advance);
    }
    if (fences_passed(&job->users))
        mover_advance();
}

uint64_t mover_leaving(void)
{
    return mover.leaving;
}

bool mover_is_idle(void)
{
    return !job_count;
}

bool mover_is_trimming(void)
{
    return trim_count;
}

bool mover_drain(void)
{
    while (job_count && shim_wait("buffers to move"))
        continue;
    return fence_wait(fence_latest(mover.digests), "a digest");
}
