/* A pinned chunk stays where it is. CHANGE is +1 or -1. */
#ifndef FRUGAL_SHIM_PAGER_PINS_H
#define FRUGAL_SHIM_PAGER_PINS_H

#include "shim/memory/working_set.h"

/* On what SET wants on the device. */
static inline void pins_on_wanted(const struct working_set *set, int change)
{
    WORKING_SET_EACH (operand, set) {
        if (operand->reach == REACH_WHOLE)
            operand->buffer->pins += (uint32_t)change;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (part->kind == PART_IN_PLACE)
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            chunk->pins += (uint32_t)change;
        }
    }
}

/* On all that SET needs mapped. */
static inline void pins_on_mapped(const struct working_set *set, int change)
{
    WORKING_SET_EACH (operand, set) {
        if (operand_is_whole(operand))
            operand->buffer->pins += (uint32_t)change;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (operand_is_whole(part_operand(set, part)))
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            chunk->pins += (uint32_t)change;
        }
    }
}

#endif
