#include "shim/pager/managed.h"

#include "shim/mover/migrate.h"
#include "shim/pager/budget.h"
#include "shim/pager/pins.h"
#include "shim/pager/placement.h"
#include "shim/pager/reuse.h"
#include "shim/pager/stall.h"

static bool is_moving(const struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (operand->reach == REACH_WHOLE && operand->buffer->jobs)
            return true;
    }
    WORKING_SET_EACH_PART (part, set) {
        PART_EACH_CHUNK (chunk, set, part) {
            if (chunk->migration.moves)
                return true;
        }
    }
    return false;
}

/* A kernel that ran ahead of its prefetches would fault. */
static void wait_for_moves(const struct working_set *set)
{
    for (struct stall stall = {0};
         !migrate_is_stalled() && is_moving(set) && stall_wait("managed memory to move", &stall);)
        if (stall.idle == STALLED)
            migrate_note_stall();
}

static void place(struct working_set *set, const struct placement *placement)
{
    WORKING_SET_EACH (operand, set) {
        operand->buffer->stays_mapped &= !operand_is_whole(operand);
    }
    placement_arrange(set, placement);
    if (set->in_place && shim.card->in_place)
        budget_note_in_place(set, placement->step);
    reuse_note_set(set, placement->step, residency_now() + 1);
}

void managed_acquire(struct live_step *step, next_use_function *next_use)
{
    struct working_set *plain = &step->working_set, *set = step_managed(step);
    if (!step->name || (!set->count && !residency_managed()))
        return;
    struct placement placement = {
        .step = step->name->text, .cause = CAUSE_DEMAND, .eviction.next_use = next_use};
    residency_begin_sharing(placement_missing(plain));
    pins_on_wanted(plain, +1);
    if (set->count)
        place(set, &placement);
    eviction_make_room(0, &(struct eviction){.next_use = next_use, .spared = set});
    pins_on_wanted(plain, -1);
    residency_end_sharing();
    /* Otherwise pager_acquire counts the call. */
    if (set->count && !plain->count && !plain->unvouched)
        residency_tick();
    wait_for_moves(set);
}

void managed_release(const struct live_step *step, struct fence used)
{
    const struct working_set *set = step_managed(step);
    WORKING_SET_EACH (operand, set) {
        if (operand->reach == REACH_WHOLE)
            operand->buffer->last_work = used;
        residency_touch(operand->buffer);
    }
    WORKING_SET_EACH_PART (part, set) {
        PART_EACH_CHUNK (chunk, set, part) {
            chunk->migration.last_work = used;
        }
    }
}
