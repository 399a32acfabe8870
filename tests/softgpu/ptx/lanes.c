/* The general way to run arithmetic: one lane at a time. vector.c has the fast ways. */
#include <fenv.h>

#include "machine.h"

#define MOST_SOURCES 4

void lanes_write(const struct warp *warp, const struct operand *operand, lane_mask lanes,
                 uint64_t value)
{
    union row *row = operand_row(warp, operand);
    if (operand->kind == OPERAND_NARROW) {
        ACROSS_LANES(lanes, row->u32[lane] = (uint32_t)value)
    } else if (operand->kind == OPERAND_WIDE) {
        ACROSS_LANES(lanes, row->u64[lane] = value)
    } else {
        predicate_write(warp, operand, lanes, value & 1 ? ALL_LANES : 0);
    }
}

static int rounding_mode(const struct instruction *in)
{
    if (HAS(in, rz) || HAS(in, rzi))
        return FE_TOWARDZERO;
    if (HAS(in, rm) || HAS(in, rmi))
        return FE_DOWNWARD;
    return HAS(in, rp) || HAS(in, rpi) ? FE_UPWARD : FE_TONEAREST;
}

static uint64_t compute_packed(const struct instruction *in, uint64_t *sources)
{
    uint64_t low = low_bits(in->compute(in, sources), in->type.bits);
    for (unsigned i = 0; i < MOST_SOURCES; i++)
        sources[i] >>= in->type.bits;
    return low | in->compute(in, sources) << in->type.bits;
}

static void run_lanes(struct warp *warp, const struct instruction *in, lane_mask lanes, bool packed)
{
    int mode = rounding_mode(in);
    if (mode != FE_TONEAREST)
        fesetround(mode);
    EACH_LANE(lanes, {
        uint64_t sources[MOST_SOURCES] = {0};
        for (unsigned i = 0; i < MOST_SOURCES && i + 1 < in->operand_count; i++)
            sources[i] = lane_read(warp, &in->operands[i + 1], lane);
        lane_write(warp, &in->operands[0], lane,
                   packed ? compute_packed(in, sources) : in->compute(in, sources));
    })
    if (mode != FE_TONEAREST)
        fesetround(FE_TONEAREST);
}

void run_each_lane(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    run_lanes(warp, in, lanes, false);
}

void run_each_element(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    run_lanes(warp, in, lanes, in->type.elements > 1);
}
