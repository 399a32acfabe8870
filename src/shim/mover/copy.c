/* The copier keeps both directions of the link busy. */
#include "shim/memory/digest.h"
#include "shim/mover/job.h"

/* The program's own copies queue behind those in flight, so there are only enough to hide the
 * time it takes to start the next: two chunks, or more small ones. */
#define FLIGHT_GRANULES 8

static bool has_room(enum stage flight)
{
    uint64_t count = 0, bytes = 0;
    for (const struct job *job = mover.stages[flight]; job; job = job->next) {
        count++;
        bytes += job->size;
    }
    return count < 2 || bytes < FLIGHT_GRANULES * shim.granularity;
}

static struct job *pick_to_copy(void)
{
    if (mover.stages[COPIED])
        return mover.stages[COPIED];
    bool in = has_room(COPYING_IN), out = has_room(COPYING_OUT);
    for (struct job *job = mover.stages[COPY_QUEUE]; job; job = job->next)
        if (job->is_clear || (job_is_fetch(job) ? in : out))
            return job;
    return NULL;
}

static void put_in_flight(struct job *job, struct tracked_stream *tracked, enum stage stage)
{
    job->copied = fence_record(tracked);
    fence_watch(job->copied, mover_advance);
    job_move(job, stage);
}

static void copy(struct job *job)
{
    enum direction direction = job_is_fetch(job) ? TO_DEVICE : TO_HOST;
    if (job->stage == COPIED) {
        digests_begin(job, job->target);
        job_move(job, DIGESTING);
    } else if (job->is_clear) {
        if (backing_queue_clear(job->target, mover.digests->stream))
            put_in_flight(job, mover.digests, CLEARING);
    } else if (backing_copy(job->target, job->source, mover.copies[direction]->stream)) {
        shim.stats->moved[direction] += job->size;
        put_in_flight(job, mover.copies[direction],
                      direction == TO_DEVICE ? COPYING_IN : COPYING_OUT);
    }
}

const struct worker copier = {.pick = pick_to_copy, .work = copy, .idle = digests_hurry};

static struct job *first_landed(enum stage flight)
{
    struct job *job = mover.stages[flight];
    return job && fence_passed(job->copied) ? job : NULL;
}

void copies_collect(void)
{
    for (struct job *job; (job = first_landed(CLEARING));)
        job_attach(job);
    for (struct job *job; (job = first_landed(COPYING_IN));) {
        if (job->request.from == IN_PLACE && !job->request.releases_copy)
            job_move(job, COPIED);
        else
            job_attach(job);
    }
    for (struct job *job; (job = first_landed(COPYING_OUT));) {
        struct chunk *chunk = job->chunk;
        /* A digest that is still running may see the memory's next contents. */
        chunk->has_digest = job->source == chunk->device && fence_passed(job->digested);
        if (chunk->has_digest)
            chunk->digest = digest_answer(digest_slot(job->source));
        job_attach(job);
    }
}
