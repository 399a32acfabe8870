/* The copier keeps both directions of the link busy. */
#include "shim/memory/digest.h"
#include "shim/memory/host_store.h"
#include "shim/mover/job.h"

/* The program's own copies queue behind those in flight, so there are only enough to hide the
 * time it takes to start the next: two chunks, or more small ones. */
#define FLIGHT_GRANULES 8

static bool has_room(enum stage flight)
{
    uint64_t count = 0, bytes = 0;
    LIST_EACH (job, mover.queues[flight], job, link) {
        count++;
        bytes += job->size;
    }
    return count < 2 || bytes < FLIGHT_GRANULES * shim.granularity;
}

static struct job *pick_to_copy(void)
{
    if (has_room(COPYING_IN)) {
        LIST_EACH (job, mover.queues[INBOUND], job, link) {
            if (job_has_turn(job))
                return job;
        }
    }
    if (has_room(COPYING_OUT)) {
        LIST_EACH (job, mover.queues[OUTBOUND], job, link) {
            if (job->chunk->pages || !mover.host_is_full)
                return job;
        }
    }
    return NULL;
}

/* Copies that the device makes redundant are given up only when nothing else will do. */
static bool find_pages(struct chunk *chunk)
{
    while (!(chunk->pages = host_store_take(chunk_size(chunk)))) {
        if (host_store_grow())
            continue;
        if (!mover.redundant.first) {
            mover.host_is_full = true;
            return false;
        }
        mover_forget_copy(LIST_RECORD(mover.redundant.first, chunk, redundant));
    }
    chunk->owner->copies++;
    return true;
}

static void copy(struct job *job)
{
    struct chunk *chunk = job->chunk;
    enum direction direction = job->stage == INBOUND ? TO_DEVICE : TO_HOST;
    if (direction == TO_HOST && !chunk->pages && !find_pages(chunk))
        return;

    struct tracked_stream *tracked = mover.copies[direction];
    size_t count = job->size / shim.granularity;
    for (size_t first = 0, run; first < count; first += run) {
        run = host_store_run(chunk->pages, first, count);
        CUdeviceptr device = job->handle->alias + first * shim.granularity;
        char *host = chunk->pages[first];
        size_t bytes = run * shim.granularity;
        if (direction == TO_DEVICE ? !MUST(cuMemcpyHtoDAsync, device, host, bytes, tracked->stream)
                                   : !MUST(cuMemcpyDtoHAsync, host, device, bytes, tracked->stream))
            return;
    }
    shim.stats->moved[direction] += job->size;
    job->copied = fence_record(tracked);
    fence_watch(job->copied, mover_advance);
    job_move(job, direction == TO_DEVICE ? COPYING_IN : COPYING_OUT);
}

const struct worker copier = {.pick = pick_to_copy, .work = copy, .idle = mover_hurry_digests};

void mover_collect_copies(void)
{
    for (struct job *job; (job = job_first(COPYING_IN)) && fence_passed(job->copied);)
        job_move(job, MAPPING);
    for (struct job *job; (job = job_first(COPYING_OUT)) && fence_passed(job->copied);) {
        /* A digest that is still running may see the handle's next contents. */
        job->chunk->has_digest = fence_passed(job->digested);
        if (job->chunk->has_digest)
            job->chunk->digest = digest_answer(DIGEST_RECORDER_SLOTS + job->handle->slot);
        job_finish(job);
    }
}
