#include "shim/replay/narrow.h"

#include "shim/pager/residency.h"

void narrow_add_hidden(const struct advisor *advisor, struct live_step *step)
{
    uint32_t cursor = 0;
    for (struct live_buffer *live;
         (live = follower_next_hidden(advisor_follower(advisor), &cursor));) {
        struct paged_buffer *buffer = (struct paged_buffer *)live;
        struct working_set *set = step_set_for(step, buffer);
        if (set && !buffer->freed && !working_set_find(set, buffer))
            working_set_add_whole(set, buffer);
    }
}

void narrow_to_footprints(struct live_step *step, bool speculates)
{
    STEP_EACH_OPERAND (operand, set, step) {
        const struct expected_footprint *touched = &operand->buffer->live.touched;
        if (touched->known)
            working_set_narrow(set, operand, &touched->footprint,
                               speculates && touched->may_overlap);
    }
}

void narrow_in_place(const struct advisor *advisor, struct live_step *step)
{
    struct live_move run;
    for (size_t cursor = 0; advisor_next_in_place(advisor, &cursor, &run);) {
        struct paged_buffer *buffer = (struct paged_buffer *)run.buffer;
        struct working_set *set = step_set_for(step, buffer);
        if (set)
            working_set_use_in_place(set, working_set_find(set, buffer), run.first, run.count);
    }
}

void narrow_passing(const struct advisor *advisor)
{
    struct live_move run;
    for (size_t cursor = 0; advisor_next_in_place(advisor, &cursor, &run);) {
        struct paged_buffer *buffer = (struct paged_buffer *)run.buffer;
        /* Each piece of the copy is a call of its own. */
        for (uint32_t i = run.first; i < min_u64(run.first + run.count, buffer->chunk_count); i++)
            buffer->chunks[i].surplus_at = residency_now() + buffer->chunk_count;
    }
}
