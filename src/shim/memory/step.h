/* A launch, copy or memset that the program is issuing, as the recorder and the player see it. */
#ifndef FRUGAL_SHIM_MEMORY_STEP_H
#define FRUGAL_SHIM_MEMORY_STEP_H

#include "shim/core/intern.h"
#include "shim/memory/working_set.h"

#define STEP_BYSTANDERS 8

struct live_step {
    struct name *name; /* NULL for a call that is not a step, such as a stream's wait */
    enum step_kind kind;
    uint64_t signature, bytes;
    struct tracked_stream *tracked; /* NULL in another context */
    uint32_t number;
    bool is_held;   /* it is not the program's: see learn/held.h */
    bool continued; /* a copy or memset is issued in pieces, and this is not the first */

    /* Of a kernel of the program's, or a graph that runs whole. */
    bool has_code;
    uint64_t code; /* the digest of a kernel's module, or 0 */
    enum doubt doubt;
    bool is_stranger; /* the plan lacks it, and a new profile would not */
    /* How often its kernel has come under the suspicion of a distance, or been cleared of it. So an
     * odd number means that it is suspected. */
    uint32_t verdicts;
    /* Buffers that its arguments lead to, most likely by chance: see call/distance.h. */
    CUdeviceptr bystanders[STEP_BYSTANDERS];
    uint32_t bystander_count;
    bool bystanders_need_net;

    /* Of a graph, or one of its nodes. */
    uint32_t nodes, node;
    const uint32_t *after; /* steps */
    size_t after_count;

    /* The recorder's. */
    bool recorded;
    bool has_footprints; /* from the first run of --ranges */
    uint64_t entered;

    /* The starts of the regions that it is known to reach. */
    CUdeviceptr *regions;
    size_t region_count, region_capacity;

    /* Its managed buffers, or NULL. They are kept apart, since no call's safety rests on them. */
    struct working_set *managed;

    struct working_set working_set; /* last: see call_reset */
};

/* Never NULL. It is empty once another thread has ended one of them, so ask again after a wait. */
struct working_set *step_managed(const struct live_step *step);

/* The working set that BUFFER belongs in. Fails the shim and gives NULL if memory runs out. */
struct working_set *step_set_for(struct live_step *step, const struct paged_buffer *buffer);

/* Adds the managed buffer, if any, that holds POINTER for a kernel, or RANGE for a copy. */
void step_add_managed_pointer(struct live_step *step, CUdeviceptr pointer);
void step_add_managed_range(struct live_step *step, struct address_range range);

void step_clear_managed(struct live_step *step);

/* The managed operands and then the plain ones. SET is the working set of EACH. */
#define STEP_EACH_OPERAND(each, set, step)                                                         \
    for (struct working_set * (set) = step_managed(step); (set);                                   \
         (set) = (set) == &(step)->working_set ? NULL : &(step)->working_set)                      \
        WORKING_SET_EACH (each, set)

static inline bool step_runs_kernels(const struct live_step *step)
{
    return step->name && (step->kind == STEP_KERNEL || (step->kind == STEP_GRAPH && !step->nodes));
}

#endif
