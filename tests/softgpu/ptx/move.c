/* Moves between registers, with packing and unpacking. */
#include "decode.h"
#include "machine.h"

__extension__ typedef unsigned __int128 uint128;

/* Joins the source operands, and splits them among the first TARGETS. */
static void regroup(struct warp *warp, const struct instruction *in, unsigned lane,
                    unsigned targets)
{
    unsigned bits = type_bytes(in->type) * 8, sources = in->operand_count - targets;
    uint128 whole = 0;
    for (unsigned i = 0; i < sources; i++)
        whole |=
            (uint128)low_bits(lane_read(warp, &in->operands[targets + i], lane), bits / sources)
            << i * bits / sources;
    for (unsigned i = 0; i < targets; i++)
        lane_write(warp, &in->operands[i], lane, (uint64_t)(whole >> i * bits / targets));
}

static void move_one(struct warp *warp, const struct operand *to, const struct operand *from,
                     lane_mask lanes)
{
    bool special = from->kind == OPERAND_SPECIAL;
    const union row *row = special ? special_row(warp, (unsigned)from->place) : NULL;
    if (from->kind == OPERAND_IMMEDIATE || (special && special_is_uniform((unsigned)from->place))) {
        lanes_write(warp, to, lanes, lane_read(warp, from, 0));
    } else if (row && to->kind == OPERAND_NARROW) {
        union row *target = operand_row(warp, to);
        ACROSS_LANES(lanes, target->u32[lane] = row->u32[lane])
    } else {
        EACH_LANE(lanes, lane_write(warp, to, lane, lane_read(warp, from, lane)))
    }
}

static void run_move(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    if (in->operand_count == 2 * in->vector) {
        for (unsigned i = 0; i < in->vector; i++)
            move_one(warp, &in->operands[i], &in->operands[in->vector + i], lanes);
        return;
    }
    unsigned targets = in->list_count && !in->list_start        ? in->list_count
                       : in->type.bits * in->type.elements > 64 ? 2
                                                                : 1;
    if (targets < in->operand_count)
        EACH_LANE(lanes, regroup(warp, in, lane, targets))
}

const struct opcode move_opcodes[] = {
    {"mov", .run = run_move},
    {0},
};
