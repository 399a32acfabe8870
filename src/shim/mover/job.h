/* The inside of the mover: a job passes through stages, each a queue in order of request.
 *
 *   departure  LEAVING -unmapper-> [COMPARING] -> [OUTBOUND -copier-> COPYING_OUT] -> done
 *   arrival    PLACING -placer-> [INBOUND -copier-> COPYING_IN] -> MAPPING -mapper-> done
 *
 * A mapping call may block until unrelated device work ends, so each kind has its own thread, and
 * none of them holds up a copy. */
#ifndef FRUGAL_SHIM_MOVER_JOB_H
#define FRUGAL_SHIM_MOVER_JOB_H

#include "shim/memory/vmm.h"
#include "shim/mover/mover.h"

enum stage {
    LEAVING,
    COMPARING,
    OUTBOUND,
    COPYING_OUT,
    PLACING,
    INBOUND,
    COPYING_IN,
    MAPPING,
    STAGES,
};

struct job {
    struct list_link link;
    enum stage stage;
    uint64_t number;
    struct chunk *chunk; /* NULL for a trim */
    uint32_t turn;       /* the chunk's jobs_done when this one may touch it */
    bool with_data;
    uint64_t size, ceiling;
    struct handle *handle;
    struct fences users;
    struct fence copied, digested;
};

struct worker {
    /* The job that it could work on now, or NULL. Changes nothing. */
    struct job *(*pick)(void);
    /* May let go of the lock. */
    void (*work)(struct job *job);
    /* If set: whether to call it again soon, though there is no job. */
    bool (*idle)(void);
};

extern const struct worker placer, mapper, unmapper, copier;

extern struct mover {
    struct list queues[STAGES];
    struct size_cache idle_handles;
    struct list redundant; /* chunks that are mapped and have a host copy too, oldest first */
    struct tracked_stream *copies[2], *digests;
    uint64_t leaving;
    bool host_is_full, device_is_full; /* until a job ends */
} mover;

static inline struct job *job_first(enum stage stage)
{
    return LIST_RECORD(mover.queues[stage].first, job, link);
}

static inline bool job_has_turn(const struct job *job)
{
    return job->chunk->jobs_done == job->turn;
}

/* Collects what has finished, and wakes the threads that now have a job. */
void mover_advance(void);

void job_move(struct job *job, enum stage stage);

/* Ends JOB and frees it. A departure's handle becomes idle. */
void job_finish(struct job *job);

/* Moves on the departures whose digests have answered, and the copies that have ended. */
void mover_collect_digests(void);
void mover_collect_copies(void);

/* For the copier's idle. */
bool mover_hurry_digests(void);

bool mover_hurry_start(void);

#endif
