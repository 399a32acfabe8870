/* What one process tells the launcher. The shim maps it from a file, so it is current however the
 * process ends. */
#ifndef FRUGAL_SESSION_PROCESS_H
#define FRUGAL_SESSION_PROCESS_H

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "format/profile.h"
#include "session/rank.h"

/* Control state: what the launcher is to do about the process. */
struct status {
    pid_t pid;
    struct rank rank;
    uint64_t command;    /* its session_command_digest */
    bool exit_failed;    /* it called exit, and not with 0 */
    bool started;        /* it allocated device memory, and so was managed */
    bool planned;        /* it has a plan */
    bool needs_ranges;   /* see plan_needs_ranges */
    bool failed;         /* the launcher must exit 125; the shim has said why */
    bool stopped;        /* by --stop-after */
    bool awaits_signal;  /* it has stopped, its trace is on disk, and it goes on unrecorded */
    bool ended;          /* the trace is complete */
    bool ended_early;    /* before the plan did */
    bool trace_lost;     /* the shim has said why */
    bool other_contexts; /* it used a context besides the managed one */
    bool bypassed;       /* it initialised the driver without calling the shim */
    bool faulted;        /* a kernel touched memory that was not mapped */
    bool deep_uploads;   /* see struct profile */
    unsigned frameworks; /* a bit for each loaded enum framework */
    /* For --ranges. A process has the same role in both runs. */
    bool runs_differ; /* the shim has said where */
    uint64_t role, first_run_steps;
    char profile[PATH_MAX], report[PATH_MAX];
};

/* The managed device, as the shim found it. */
struct card {
    char name[256];
    uint64_t memory, granularity;
    uint64_t free;  /* before the program allocated any */
    bool maps_host; /* host memory can be mapped at a buffer's address */
    bool in_place;  /* and steps may be placed on it */

    /* Measured only while profiling. */
    struct link link[2];         /* to the host, by enum direction */
    struct link managed_link[2]; /* the same for prefetches; zeros if there were none */
    struct store store;
    uint64_t memory_bandwidth; /* bytes a second; 0 if the driver does not say */
    double map_ns, unmap_ns;
    double host_map_ns, host_map_byte_ns, lock_byte_ns;
};

#define OVERSIZED_BUFFERS 3

/* A step whose working set did not fit the limit. */
struct oversized_step {
    uint64_t step;
    uint64_t bytes; /* the limit that it needs; 0 if there was no such step */
    char name[1024];
    uint32_t buffer_count;
    struct {
        uint64_t bytes; /* 0 if there are fewer */
        char site[512];
    } largest[OVERSIZED_BUFFERS];
};

/* Counters for the report and the closing remarks. frugal-run(1) defines those in the report. */
struct stats {
    uint64_t start_ns, end_ns;

    uint64_t limit, peak, fixed, host, non_evictable;
    uint64_t highest_limit; /* `limit` is the latest */
    uint64_t store;         /* the most bytes held on the device that --store names */
    uint64_t managed;       /* the most bytes of managed buffers placed on the device */
    uint64_t own_vmm;       /* allocated in all as handles that never move */
    uint64_t moved[2], dropped;

    uint64_t steps, matched, divergences, first_divergence;
    char first_divergence_name[256];
    uint64_t demand_fetches, last_demand_step;
    uint64_t demand_bytes;    /* fetched by the step that needed them */
    uint64_t prefetched;      /* fetched ahead of their step, by the plan's moves */
    uint64_t wasted;          /* of those, evicted or freed before any use */
    uint64_t adapted_steps;   /* whose moves were rescheduled from the profile at run time */
    uint64_t unadvised_steps; /* paged on demand because the plan did not fit them */

    uint64_t unvouched_steps; /* kernels that ran with all live memory mapped */
    uint64_t over_limit_steps, in_place_steps;
    uint64_t in_place_bytes;         /* the most that one step used in host memory */
    struct oversized_step oversized; /* the largest of either kind */

    uint64_t graphs_split, graphs_whole, graphs_reordered, graph_orders_repaired;
};

/* Grows whenever a step finds some of its memory off the device. */
static inline uint64_t stats_paged(const struct stats *stats)
{
    return stats->demand_bytes + stats->in_place_steps;
}

/* Between frugal-ctl and the shim: see control.h. */
struct control {
    _Atomic uint32_t asked, answered; /* counts of requests */
    atomic_bool is_listening;         /* if not, a request is answered once a context is managed */
    uint64_t limit;                   /* that was last asked for */
    enum { CONTROL_DONE, CONTROL_TOO_LITTLE, CONTROL_HOST_FULL, CONTROL_FAILED } answer;
    uint64_t least; /* the limit that would have worked */

    /* These are refreshed several times a second. */
    int device;
    uint64_t on_device, on_host, allocated;
};

/* The names in the cache. Each has a job's digest, and a plan's has its own besides. */
#define CACHE_PLAN "%s/%016" PRIx64 "-%016" PRIx64 ".yaml"
#define CACHE_FAULTED "%s/%016" PRIx64 "-faulted"

struct cache_place {
    uint64_t job, entry;
    bool chooses_chunk; /* a run takes its chunk from the plan there */
};

/* Between the shim, which records, and the launcher's process that reads the trace as it grows.
 * Recordings count from 1, and each of the first five is the latest that has got so far. */
struct learning {
    _Atomic uint32_t begun;
    _Atomic uint32_t enough;   /* the launcher has seen all that it needs */
    _Atomic uint32_t ended;    /* the shim has stopped */
    _Atomic uint32_t answered; /* its plan has been written, or there will be none */
    _Atomic uint32_t improved; /* a better plan has replaced that */
    _Atomic bool is_abandoned; /* the launcher is gone, so no recording will be read */
    uint32_t fruitless;        /* the recordings in a row that have got none */
    uint64_t chunk;
    uint64_t paged_before;    /* stats_paged, as the latest began */
    struct cache_place place; /* the latest recording's */
    uint64_t followed;        /* the entry of the plan that was last followed */
    bool is_barred;           /* an earlier run faulted under a plan */
};

struct process {
    struct status status;
    struct card card;
    struct stats stats;
    struct control control;
    struct learning learning;
};

#endif
