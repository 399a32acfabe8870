/* What a launcher and the shims beneath it share, through files in one temporary folder.
 *
 * The launcher writes the settings. Each process that uses CUDA keeps a shared statistics, mapped
 * into memory so that it is current however the process ends, and while profiling a trace beside
 * it. Both sides come from one build, so these layouts are no stored format. */
#ifndef FRUGAL_SESSION_SESSION_H
#define FRUGAL_SESSION_SESSION_H

#include <limits.h>
#include <sys/types.h>

#include "format/plan.h"

/* Holds the folder's path. */
#define SESSION_VARIABLE "FRUGAL_SESSION"
#define SESSION_SETTINGS "settings"
#define SESSION_STATS ".stats"
#define SESSION_TRACE ".trace"
/* The name under which the shim depends on the real driver. */
#define SESSION_DRIVER "libfrugal-driver.so.1"

#define LIMIT_AUTO UINT64_MAX

struct settings {
    char command[32];
    bool record, verify, strict;
    uint64_t limit;      /* 0 for the plan's */
    uint64_t host_limit; /* 0 for none */
    uint64_t chunk;      /* 0 for the default */
    uint64_t stop_steps; /* 0 for never */
    double stop_ns;
    char folder[PATH_MAX]; /* that relative names start from */
    /* Before expansion; empty if not wanted. */
    char plan[PATH_MAX], profile[PATH_MAX], report[PATH_MAX];
    char selectors[1 << 16]; /* strings one after another, up to an empty one */
};

struct stats {
    pid_t pid;
    bool started; /* it allocated device memory, and so was managed */
    bool planned;
    bool failed;      /* the launcher must exit 125; the shim has said why */
    bool stopped;     /* by --stop-after */
    bool ended;       /* the trace is complete */
    bool ended_early; /* before the plan did */
    bool trace_lost;
    bool other_contexts;
    char profile[PATH_MAX], report[PATH_MAX];

    char device[256];
    uint64_t memory, granularity, free;
    struct link link[2];
    double map_ns, unmap_ns;
    uint64_t start_ns, end_ns;

    uint64_t limit, peak, fixed, host, kept;
    uint64_t moved[2], dropped;
    uint64_t steps, matched, divergences, first_divergence;
    char first_divergence_name[256];
    uint64_t demand_fetches, last_demand_step, over_limit_steps;
    uint64_t graphs_split, graphs_whole, graphs_reordered, graph_orders_repaired;
};

/* Whether NAME has a %p or %q{VAR}, so that each process has its own. */
bool session_name_varies(const char *name);

/* Whether each % in NAME begins %p, %q{VAR} or %%. */
bool session_name_is_valid(const char *name);

/* Expands a valid NAME for the calling process. Reports and returns false if a variable is not set
 * or the result is too long. */
bool session_expand(const char *name, char expanded[PATH_MAX]);

/* The most host memory that may be page-locked: the least of LIMIT (0 for none) and the control
 * group's limits, or UINT64_MAX. *SOURCE names which it was. */
uint64_t session_host_limit(uint64_t limit, const char **source);

/* Reports and returns false if PLAN needs more host memory than that. */
bool session_host_suffices(const struct plan *plan, uint64_t limit);

#endif
