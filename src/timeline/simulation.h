/* The timeline one event at a time, for code that decides as it goes. Whole plans are
 * simulated through timeline.h. Every step needs its buffers whole: see extents.h for the rest.
 *
 * A call that is refused leaves the simulation fit only for simulation_end. */
#ifndef FRUGAL_TIMELINE_SIMULATION_H
#define FRUGAL_TIMELINE_SIMULATION_H

#include "timeline/blanks.h"
#include "timeline/facts.h"
#include "timeline/pauses.h"
#include "timeline/timeline.h"

/* The most chunks of moving buffers that a simulation follows at once. */
#define SIMULATION_MAX_CHUNKS ((size_t)1 << 26)

/* How many freed buffers stay mapped for the next of their size, while memory allows. */
#define SIMULATION_MAPPED_RANGES 32

enum simulation_result {
    SIMULATION_OK,
    SIMULATION_UNUSED, /* the buffer's first use is still to come */
    SIMULATION_FREED,
    SIMULATION_MISPLACED, /* the chunk is where the move would take it, or a step's buffer is
                             evicted */
    SIMULATION_IN_USE,    /* an offload between two adjacent uses */
    SIMULATION_NO_MEMORY,
    SIMULATION_TOO_FINE, /* past SIMULATION_MAX_CHUNKS */
};

struct simulation_chunk {
    double copied;    /* when its last move was done */
    uint32_t version; /* the buffer's version that the host holds, or 0 */
    /* While evicted: one more than `unvouched_steps` was then; 0 if it was mapped at once. */
    uint32_t unmapped;
    bool evicted;
};

struct simulation_buffer {
    struct simulation_chunk *chunks; /* NULL until one moves */
    uint64_t size, host;
    double used, arrived; /* the end of its last step, and of its last prefetch */
    uint32_t version;     /* 0 before its first use; raised by each write */
    uint32_t evicted;     /* chunks on the host */
    uint32_t last_place;  /* of its last use */
    uint32_t next_place;  /* equals the simulation's `marked` if that place's step uses it */
    uint32_t next_freed;  /* the next buffer that is freed after the same place */
    bool freed;
};

/* Callers may read the fields. */
struct simulation {
    const struct profile *profile;
    const uint32_t *order;
    const struct timeline_observer *observer;
    uint64_t limit, chunk;

    uint32_t place;       /* of the coming step */
    double now;           /* the previous step's start, or its end if it ran under the safety net */
    double end;           /* the previous step's end */
    double engine[2];     /* when each copy engine is free, by enum direction */
    double busy_since[2]; /* the start of each one's latest run of copies */
    double engine_before[2]; /* `engine`, without the moves since the previous step */
    double unmapper;         /* when the host is free to unmap */
    double mapper;           /* and to map what was fetched */
    double host_unmapper;    /* and to unmap host memory ahead of a fetch */
    struct heap pool;        /* free memory: bytes, keyed by the time from which they can be used */
    uint64_t free, host;     /* `host` is without the blanks */
    uint32_t missing;        /* after a step is SIMULATION_MISPLACED, the buffer that is evicted */
    struct predicted totals; /* so far; without bound_ns */

    struct simulation_buffer *buffers;
    uint32_t marked;       /* the last place whose buffers were given their `next_place` */
    uint32_t *first_freed; /* by place */
    size_t chunk_count;
    uint64_t
        mapped[SIMULATION_MAPPED_RANGES]; /* sizes of freed buffers still mapped, oldest first */
    uint64_t mapped_bytes;
    size_t mapped_count;
    struct pauses pauses;

    uint32_t unvouched_steps;                 /* how many steps have run under the safety net */
    uint64_t unmapped_chunks, unmapped_bytes; /* evicted since the last of those */
    struct blanks blanks;
    double *blanks_ns; /* by place: to map the buffers that become blank; or NULL */
    /* By place: host memory behind chunks of extents that no step has touched. The caller may set
     * it. */
    const uint64_t *untouched;
    bool starts_on_host; /* some chunk does, for the coming step */
    uint64_t *live;      /* facts_live_bytes, once a graph needs them */
};

/* Takes the profile, order, limit (at least `fixed`) and chunk from PLAN, which must outlive the
 * simulation, and ignores its moves. OBSERVER may be NULL. */
void simulation_begin(struct simulation *sim, const struct plan *plan,
                      const struct timeline_observer *observer);
void simulation_end(struct simulation *sim);

/* Move one chunk ahead of the coming step. */
enum simulation_result simulation_offload(struct simulation *sim, uint32_t buffer, uint32_t chunk);
enum simulation_result simulation_prefetch(struct simulation *sim, uint32_t buffer, uint32_t chunk);

/* If no step has used BUFFER yet, puts all of it on the host with no copy, and returns true. */
bool simulation_start_on_host(struct simulation *sim, uint32_t buffer);

/* Gives up the host's copy of a clean chunk that is on the device. */
void simulation_release(struct simulation *sim, uint32_t buffer, uint32_t chunk);

/* The same for all such chunks of BUFFER. */
void simulation_release_all(struct simulation *sim, uint32_t buffer);

/* The bytes of BUFFER that are on the host and not on the device. */
uint64_t simulation_evicted_bytes(const struct simulation *sim, uint32_t buffer);

/* Runs the coming step and frees what it completes. */
enum simulation_result simulation_step(struct simulation *sim);

static inline uint64_t simulation_chunk_bytes(const struct simulation *sim, uint32_t buffer,
                                              uint32_t chunk)
{
    uint64_t rest = sim->buffers[buffer].size - chunk * sim->chunk;
    return rest < sim->chunk ? rest : sim->chunk;
}

static inline bool simulation_is_clean(const struct simulation *sim, uint32_t buffer,
                                       uint32_t chunk)
{
    const struct simulation_buffer *state = &sim->buffers[buffer];
    return state->chunks && state->chunks[chunk].version == state->version;
}

static inline double link_copy_ns(const struct link *link, uint64_t bytes)
{
    return link->latency_ns + (double)bytes * 1e9 / link->bytes_per_second;
}

/* The same for BYTES in CHUNKS copies, at least one. */
static inline double link_chunks_ns(const struct link *link, uint64_t bytes, uint32_t chunks)
{
    return link_copy_ns(link, bytes) + (chunks - 1) * link->latency_ns;
}

/* The host's time to map BYTES of its own memory as CHUNKS handles. */
static inline double host_map_chunks_ns(const struct profile *profile, uint64_t bytes,
                                        uint64_t chunks)
{
    uint64_t granule = profile->device.granularity;
    if (!chunks)
        return 0;
    return (double)(chunks - 1) * profile_host_map_ns(profile, granule) +
           profile_host_map_ns(profile, bytes - (chunks - 1) * granule);
}

/* Whether STEP takes both engines: it works in place or is unvouched. */
static inline bool step_stops_link(const struct profile *profile, const struct step *step)
{
    return step->derived.in_place || step_needs_net(profile, step);
}

/* Whether no move can use the engine for DIRECTION during STEP, as during a copy of the program's
 * own. */
static inline bool step_takes_engine(const struct profile *profile, const struct step *step,
                                     enum direction direction)
{
    return step_stops_link(profile, step) ||
           step->kind == (direction == TO_DEVICE ? STEP_TO_DEVICE : STEP_TO_HOST);
}

/* A P such that in any run the copies one way, and P times those the other way, take no longer than
 * the run does outside the steps that stop the link. docs/planner.md has the proof. */
static inline double link_duplex(const struct profile *profile)
{
    return fmin(
        1, fmin(profile->link[TO_DEVICE].duplex_penalty, profile->link[TO_HOST].duplex_penalty));
}

static inline double later(double a, double b)
{
    return a > b ? a : b;
}

#endif
