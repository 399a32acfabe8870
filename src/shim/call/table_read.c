#include "shim/call/table_read.h"

#include "shim/call/pointer_probe.h"
#include "shim/memory/arena.h"

static bool is_operand(const struct call *call, const struct paged_buffer *buffer)
{
    WORKING_SET_EACH (operand, &call->step.working_set) {
        if (operand->buffer == buffer)
            return true;
    }
    return false;
}

static bool must_wait_for(const struct call *call, const struct candidate *candidate)
{
    const struct paged_buffer *target = arena_near(candidate->target);
    /* A likely one's answer also tells which pointers were overwritten. */
    if (candidate->odds >= CANDIDATE_LIKELY)
        return candidate->odds == CANDIDATE_LIKELY;
    return target && (candidate->odds == CANDIDATE_UNTRIED || !buffer_is_settled(target)) &&
           !is_operand(call, target);
}

/* A candidate whose answer CALL must wait for, or NULL. */
static struct candidate *awaited(const struct call *call)
{
    for (size_t i = 0; pointer_probe_is_pending() && i < call->reach.pointer_count; i++) {
        const struct pointer_table *table = reachable_table_at(call->reach.pointers[i]);
        for (size_t j = 0; table && j < table->candidate_count; j++)
            if (must_wait_for(call, &table->candidates[j]))
                return &table->candidates[j];
    }
    return NULL;
}

bool table_read_is_in_doubt(const struct call *call)
{
    return call->reach.pointer_count &&
           (call->discoveries != pointer_probe_discoveries() || awaited(call));
}

/* Not for ever: the probed kernel might be waiting for this very call. */
void table_read_resolve(struct call *call)
{
    bool patient = true;
    for (struct candidate *candidate; !shim.error && (candidate = awaited(call));) {
        if (patient) {
            fence_watch(candidate->probed, NULL);
            patient = shim_wait_briefly();
        } else {
            candidate->odds = CANDIDATE_PRESUMED;
        }
    }
    call->discoveries = pointer_probe_discoveries();
    reachable_refresh(&call->reach);
}

/* CALL went ahead of some answers. A positive one holds back its own stream's fences, but not those
 * of others. */
static void note_use(const struct call *call, CUdeviceptr pointer, struct fence fence)
{
    const struct pointer_table *table = reachable_table_at(pointer);
    struct paged_buffer *target;
    for (size_t i = 0; table && i < table->candidate_count; i++)
        if (table->candidates[i].probed.tracked != fence.tracked &&
            (target = arena_near(table->candidates[i].target)))
            fences_add(&target->users, fence);
    for (size_t i = 0;
         table && call->discoveries != pointer_probe_discoveries() && i < table->slot_count; i++)
        if ((target = arena_near(table->slots[i].target)))
            fences_add(&target->users, fence);
}

void table_read_finish(const struct call *call, struct fence fence)
{
    bool went_ahead =
        pointer_probe_is_pending() || call->discoveries != pointer_probe_discoveries();
    for (size_t i = 0; i < call->reach.pointer_count; i++) {
        CUdeviceptr pointer = call->reach.pointers[i];
        struct region *region = arena_contains(pointer) ? NULL : region_find(pointer);
        if (region)
            region->last_use = fence;
        if (went_ahead)
            note_use(call, pointer, fence);
    }
}
