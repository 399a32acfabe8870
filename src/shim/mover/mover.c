/* The mover's threads, and the pager's requests. */
#include "shim/mover/job.h"

#define IDLE_POLL_MS 1

struct mover mover;

static struct thread {
    const struct worker *worker;
    pthread_t id;
    pthread_cond_t wanted;
    bool started, asleep, polling;
} threads[] = {{.worker = &device_supplier},
               {.worker = &store_supplier},
               {.worker = &mapper},
               {.worker = &unmapper},
               {.worker = &copier}};

static bool stopping;

void mover_advance(void)
{
    if (shim.error || stopping)
        return;
    digests_collect();
    copies_collect();
    bool awaits_digest = mover.stages[COMPARING] || mover.stages[DIGESTING];
    for (struct thread *thread = threads; thread < threads + ARRAY_COUNT(threads); thread++) {
        bool should_poll = thread->worker->idle && !thread->polling && awaits_digest;
        if (thread->asleep && (should_poll || thread->worker->pick()))
            pthread_cond_signal(&thread->wanted);
    }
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
        shim_sleep(&thread->wanted, thread->polling ? IDLE_POLL_MS : 0);
        thread->asleep = false;
    }
    shim_wake();
}

/* With one hardware connection, an event waits for the kernels queued in every other stream. The
 * mover then learns of a copy's end from its stream, and alternates two to keep the link busy. */
static bool create_streams(void)
{
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    bool eventless = connections && strtol(connections, NULL, 10) == 1;
    for (int direction = 0; direction < 2; direction++) {
        for (int i = 0; i < (eventless ? COPY_STREAMS : 1); i++) {
            if (!(mover.copies[direction][i] = tracked_stream_create(false)))
                return false;
            mover.copies[direction][i]->eventless = eventless;
        }
    }
    if ((mover.digests = tracked_stream_create(true)))
        mover.digests->eventless = eventless;
    return mover.digests;
}

bool mover_start(refusal_function *on_refusal)
{
    stopping = false;
    mover.on_refusal = on_refusal;
    mover.device_refused_at = UINT64_MAX;
    if (!create_streams() || !digests_start())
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
        for (struct job *job = mover.stages[stage], *next; job; job = next) {
            next = job->next;
            job_free(job);
        }
    for (int i = 0; i < COPY_STREAMS; i++) {
        tracked_stream_free(mover.copies[TO_DEVICE][i]);
        tracked_stream_free(mover.copies[TO_HOST][i]);
    }
    tracked_stream_free(mover.digests);
    handle_pool_clear(&mover.device_pool);
    memset(&mover, 0, sizeof mover);
}

void mover_request(struct chunk *chunk, const struct move_request *request)
{
    job_add(chunk, request);
    mover_advance();
}

void mover_cancel(struct chunk *chunk)
{
    for (struct job *job = chunk->jobs; job; job = job->later)
        job_cancel(job, SHORT_OF_NOTHING);
    mover_advance();
}

enum place mover_place(const struct chunk *chunk)
{
    return chunk->device   ? ON_DEVICE
           : chunk->mapped ? IN_PLACE
           : chunk->stored ? IN_STORE
                           : NOWHERE;
}

/* An eviction frees its memory only in a pause. While one is under way kernels are launched one at
 * a time, so that a pause is never more than one kernel away. */
bool mover_can_overlap(const struct paged_buffer *buffer)
{
    return !buffer->blocking_jobs &&
           (!buffer->evicting_jobs || (!buffer->launching && fences_passed(&buffer->overlapping)));
}

void mover_begin_overlap(struct paged_buffer *buffer)
{
    buffer->launching++;
}

void mover_end_overlap(struct paged_buffer *buffer, struct fence used)
{
    buffer->launching--;
    if (!buffer->jobs)
        return;
    fences_add(&buffer->overlapping, used);
    fence_watch(used, mover_advance);
    mover_advance();
    shim_wake();
}

bool mover_is_within(uint64_t ceiling)
{
    return vmm_bytes(AT_DEVICE) + mover.arriving <= ceiling;
}

void mover_trim(uint64_t ceiling)
{
    if (!mover_is_within(ceiling))
        mover_request(NULL, &(struct move_request){.to = ON_DEVICE, .ceiling = ceiling});
}

void mover_raise_ceilings(uint64_t ceiling)
{
    for (struct job *job = mover.device_queue; job; job = job->supply_next)
        job->request.ceiling = max_u64(job->request.ceiling, ceiling);
    mover_advance();
}

uint64_t mover_leaving(void)
{
    return mover.leaving;
}

uint64_t mover_saving(void)
{
    return mover.saving;
}

bool mover_is_idle(void)
{
    return !mover.job_count;
}

bool mover_is_trimming(void)
{
    return mover.trim_count;
}

bool mover_drain(void)
{
    while (mover.job_count && shim_wait("buffers to move"))
        continue;
    return fence_wait(fence_latest(mover.digests), "a digest");
}
