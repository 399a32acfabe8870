/* The pauses in which a guarded buffer's mappings change.
 *
 * A plain buffer is guarded if some kernel gets only part of it. It stays mapped whole, on the
 * device or the host, under every kernel that is passed it, so its chunks are remapped between
 * those kernels. A GUARD is a number from 1 to GUARD_COUNT; more buffers than that share them. */
#ifndef FRUGAL_TIMELINE_PAUSES_H
#define FRUGAL_TIMELINE_PAUSES_H

#include "base/heap.h"
#include "format/profile.h"

#define GUARD_COUNT 64

static inline uint64_t guard_bit(unsigned guard)
{
    return guard ? (uint64_t)1 << (guard - 1) : 0;
}

struct guard {
    double free_at; /* when the last kernel or pause that involves the buffer ends */
    /* The ends of copies whose chunks are still to be remapped, and the nanoseconds for that. */
    struct heap copies;
    bool reached;       /* by some kernel so far */
    double deferred_ns; /* to map what was evicted before that */
};

/* All zeros is the start. */
struct pauses {
    struct guard guards[GUARD_COUNT];
};

void pauses_free(struct pauses *pauses);

/* Pauses for NS once it is FROM and the kernels issued so far have ended. Returns the end. */
double pauses_now(struct pauses *pauses, unsigned guard, double from, double ns);

/* A chunk is to be remapped, in NS, at the first chance after COPIED. Returns the earliest end of
 * that. */
double pauses_after_copy(struct pauses *pauses, unsigned guard, double copied, double ns);

/* If no kernel has reached the buffer yet, leaves NS of mapping to the first, and returns true. */
bool pauses_defer(struct pauses *pauses, unsigned guard, double ns);

/* Makes the pauses that are due ahead of STEP, which could otherwise start at START. Returns when
 * it does. */
double pauses_before_step(struct pauses *pauses, const struct step *step, double start);
void pauses_after_step(struct pauses *pauses, const struct step *step, double end);

#endif
