#include "shim/replay/narrow.h"

void narrow_to_footprints(const struct footprint_advisor *footprints, struct working_set *set)
{
    uint32_t cursor = 0;
    for (struct live_buffer *live; (live = footprint_next_hidden(footprints, &cursor));) {
        struct paged_buffer *buffer = (struct paged_buffer *)live;
        if (!buffer->freed && !working_set_find(set, buffer))
            working_set_add_whole(set, buffer);
    }
    WORKING_SET_EACH (operand, set) {
        struct live_buffer *live = &operand->buffer->live;
        if (footprint_is_hidden(footprints, live))
            working_set_note_hidden(operand->buffer);
        if (live->touched.known)
            working_set_narrow(set, operand, &live->touched.footprint, live->touched.may_overlap);
    }
    working_set_add_hidden(set, footprint_launch_matches(footprints));
}

void narrow_in_place(const struct advisor *advisor, struct working_set *set)
{
    struct advice advice;
    for (size_t cursor = 0; advisor_next_in_place(advisor, &cursor, &advice);)
        working_set_use_in_place(set, working_set_find(set, (struct paged_buffer *)advice.buffer),
                                 advice.first, advice.count);
}
