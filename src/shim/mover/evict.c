/* The unmapper takes a chunk from the program, and a digest then decides whether to copy it. */
#include "shim/memory/digest.h"
#include "shim/mover/job.h"

/* A slow link's rate. A digest that takes longer than a copy at this rate is late. */
#define ASSUMED_BYTES_A_MS 2.5e7

static struct job *pick_to_unmap(void)
{
    LIST_EACH (job, mover.queues[LEAVING], job, link) {
        if (job_has_turn(job) && fences_passed(&job->users))
            return job;
    }
    return NULL;
}

static uint32_t slot_of(const struct job *job)
{
    return DIGEST_RECORDER_SLOTS + job->handle->slot;
}

static void unmap(struct job *job)
{
    struct handle *handle = job->handle = job->chunk->handle;
    CUstream stream = mover.digests->stream;
    job->chunk->handle = NULL;
    shim_unlock();
    bool done = handle_unmap(handle) &&
                (!job->with_data || (handle_give_alias(handle) &&
                                     digest_sum(stream, handle->alias, job->size, slot_of(job)) &&
                                     digest_publish(stream, slot_of(job))));
    shim_lock();
    if (!done)
        return;
    if (!job->with_data) {
        job_finish(job);
        return;
    }
    job->digested = handle->digested = fence_record(mover.digests);
    fence_watch(job->digested, mover_advance);
    job_move(job, job->chunk->has_digest ? COMPARING : OUTBOUND);
}

const struct worker unmapper = {.pick = pick_to_unmap, .work = unmap};

void mover_collect_digests(void)
{
    for (struct job *job; (job = job_first(COMPARING)) && fence_passed(job->digested);) {
        if (digest_equal(digest_answer(slot_of(job)), job->chunk->digest)) {
            shim.stats->dropped += job->size;
            job_finish(job);
        } else {
            job_move(job, OUTBOUND);
        }
    }
}

/* Lateness is judged by the device's clock, which a host that is short of processors cannot
 * disturb. */
static struct {
    CUstream stream;
    CUevent events[2];
    uint64_t job; /* the number, plus 1, of the one being waited for */
    bool timing;  /* the first event has been recorded for it */
} watch;

bool mover_hurry_start(void)
{
    watch.job = 0;
    return MUST(cuStreamCreateWithPriority, &watch.stream, CU_STREAM_NON_BLOCKING, 0) &&
           MUST(cuEventCreate, &watch.events[0], CU_EVENT_BLOCKING_SYNC) &&
           MUST(cuEventCreate, &watch.events[1], CU_EVENT_BLOCKING_SYNC);
}

static double milliseconds_waited(void)
{
    float milliseconds = 0;
    CUevent event = watch.events[watch.timing];
    shim_unlock();
    if (MUST(cuEventRecord, event, watch.stream) && MUST(cuEventSynchronize, event) && watch.timing)
        MUST(cuEventElapsedTime, &milliseconds, watch.events[0], event);
    shim_lock();
    watch.timing = true;
    return milliseconds;
}

bool mover_hurry_digests(void)
{
    struct job *job = job_first(COMPARING);
    if (!job)
        return false;
    if (watch.job != job->number + 1) {
        watch.job = job->number + 1;
        watch.timing = false;
        return true;
    }
    double allowed = 1 + (double)job->size / ASSUMED_BYTES_A_MS;
    if (milliseconds_waited() > allowed && (job = job_first(COMPARING)) &&
        watch.job == job->number + 1)
        job_move(job, OUTBOUND);
    return true;
}
