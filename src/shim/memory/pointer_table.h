/* The pointers that one allocation or module variable is known to hold. A kernel that can reach the
 * allocation can reach their targets. A target is kept as an address, since it may be freed first.
 *
 * Each function fails the shim if memory runs out. */
#ifndef FRUGAL_SHIM_MEMORY_POINTER_TABLE_H
#define FRUGAL_SHIM_MEMORY_POINTER_TABLE_H

#include "shim/stream/fence.h"

/* The address of a pointer whose place in the allocation is not known. */
#define SLOT_ANYWHERE 0

struct slot {
    CUdeviceptr address, target;
};

/* A pointer that a kernel was given and may have stored here. A probe will tell. */
struct candidate {
    CUdeviceptr target;
    struct fence probed;
    enum {
        CANDIDATE_UNLIKELY,
        CANDIDATE_UNTRIED,  /* no probe of that kernel has answered, and a profile wants to know */
        CANDIDATE_LIKELY,   /* that kernel has stored pointers before */
        CANDIDATE_PRESUMED, /* the probe took too long, so it counts as stored meanwhile */
    } odds;
};

/* All zeros is an empty table. */
struct pointer_table {
    struct slot *slots; /* sorted by address */
    size_t slot_count, slot_capacity;
    struct candidate *candidates;
    size_t candidate_count, candidate_capacity;
    uint64_t changed; /* grows with each change from the host, across all tables */
    uint64_t visit;   /* the last search that came here */
};

void pointer_table_clear(struct pointer_table *table);

/* Returns whether it is new. */
bool pointer_table_add(struct pointer_table *table, struct slot slot);
void pointer_table_remove(struct pointer_table *table, struct slot slot);

/* Forgets the pointers that lie wholly within BYTES at ADDRESS, or with WHOLE all of them. */
void pointer_table_overwrite(struct pointer_table *table, CUdeviceptr address, uint64_t bytes,
                             bool whole);

/* The index of the first slot at ADDRESS or above. */
size_t pointer_table_seek(const struct pointer_table *table, CUdeviceptr address);

/* Replaces an earlier candidate for the same target and stream. */
void pointer_table_add_candidate(struct pointer_table *table, struct candidate candidate);
void pointer_table_remove_candidate(struct pointer_table *table, CUdeviceptr target,
                                    struct fence probed);

#endif
