/* Instructions in which the lanes of a warp exchange values. */
#include "decode.h"
#include "machine.h"

/* The lanes that take part with LANE. Instructions without .sync have no mask of members. */
static lane_mask members_of(struct warp *warp, const struct instruction *in, lane_mask lanes,
                            unsigned lane)
{
    if (in->flow != FLOW_WARP_SYNC || !in->operand_count)
        return lanes;
    return lanes & (lane_mask)lane_read(warp, &in->operands[in->operand_count - 1], lane);
}

/* The lane that LANE reads from, or -1 if that is outside its segment. */
static int shuffle_source(const struct instruction *in, int lane, uint64_t distance,
                          uint64_t limits)
{
    int by = (int)(distance & 31), segment = (int)(limits >> 8 & 31);
    int bound = (lane & segment) | ((int)(limits & 31) & ~segment);
    if (HAS(in, up))
        return lane - by >= bound ? lane - by : -1;
    int source = HAS(in, down)   ? lane + by
                 : HAS(in, bfly) ? lane ^ by
                                 : (lane & segment) | (by & ~segment);
    return source <= bound ? source : -1;
}

static void read_all(struct warp *warp, const struct operand *operand, uint32_t *values)
{
    if (operand->kind == OPERAND_NARROW)
        memcpy(values, operand_row(warp, operand), LANES * sizeof *values);
    else if (operand->kind == OPERAND_IMMEDIATE)
        for (unsigned lane = 0; lane < LANES; lane++)
            values[lane] = (uint32_t)operand->addend;
    else
        EACH_LANE(ALL_LANES, values[lane] = (uint32_t)lane_read(warp, operand, lane))
}

static void run_shuffle(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint32_t values[LANES], distances[LANES], limits[LANES], results[LANES];
    lane_mask within = 0;
    read_all(warp, &in->operands[1], values);
    read_all(warp, &in->operands[2], distances);
    read_all(warp, &in->operands[3], limits);
    for (int lane = 0; lane < LANES; lane++) {
        int source = shuffle_source(in, lane, distances[lane], limits[lane]);
        within |= (lane_mask)(source >= 0) << lane;
        results[lane] = values[source >= 0 ? source : lane];
    }
    if (lanes == ALL_LANES && in->operands[0].kind == OPERAND_NARROW)
        memcpy(operand_row(warp, &in->operands[0]), results, sizeof results);
    else
        EACH_LANE(lanes, lane_write(warp, &in->operands[0], lane, results[lane]))
    predicate_write(warp, &in->second, lanes, within);
}

/* The lanes that take part with the first of LEFT, which have yet to get their result. */
static lane_mask next_group(struct warp *warp, const struct instruction *in, lane_mask left)
{
    return members_of(warp, in, left, first_lane(left)) | 1U << first_lane(left);
}

static void run_vote(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    lane_mask holding = predicate_lanes(warp, &in->operands[1]);
    for (lane_mask members; lanes; lanes &= ~members) {
        members = next_group(warp, in, lanes);
        lane_mask ayes = members & holding;
        lanes_write(warp, &in->operands[0], members,
                    HAS(in, ballot) ? ayes
                    : HAS(in, any)  ? ayes != 0
                                    : ayes == members || (HAS(in, uni) && !ayes));
    }
}

static void read_sources(struct warp *warp, const struct instruction *in, lane_mask lanes,
                         uint64_t *values)
{
    EACH_LANE(lanes, values[lane] = type_extend(in->type, lane_read(warp, &in->operands[1], lane)))
}

static lane_mask lanes_equal_to(const uint64_t *values, lane_mask lanes, uint64_t value)
{
    lane_mask equal = 0;
    EACH_LANE(lanes, equal |= (lane_mask)(values[lane] == value) << lane)
    return equal;
}

static void run_match(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint64_t values[LANES];
    read_sources(warp, in, lanes, values);
    EACH_LANE(lanes, {
        lane_mask members = members_of(warp, in, lanes, lane);
        lane_mask equal = lanes_equal_to(values, members, values[lane]);
        lane_write(warp, &in->operands[0], lane, HAS(in, any) || equal == members ? equal : 0);
        lane_write(warp, &in->second, lane, equal == members);
    })
}

static uint64_t reduce(const struct instruction *in, const uint64_t *values, lane_mask members)
{
    uint64_t result = values[first_lane(members)];
    EACH_LANE(members & (members - 1), result = reduce_pair(in, result, values[lane]))
    return result;
}

static void run_reduce(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint64_t values[LANES];
    read_sources(warp, in, lanes, values);
    for (lane_mask left = lanes, members; left; left &= ~members) {
        members = next_group(warp, in, left);
        lanes_write(warp, &in->operands[0], members, reduce(in, values, members));
    }
}

static void run_elect(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    EACH_LANE(lanes, {
        unsigned leader = first_lane(members_of(warp, in, lanes, lane) | 1U << lane);
        lane_write(warp, &in->operands[0], lane, leader);
        lane_write(warp, &in->second, lane, leader == lane);
    })
}

static void run_active_mask(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    lanes_write(warp, &in->operands[0], lanes, lanes);
}

const struct opcode collective_opcodes[] = {
    {"shfl", run_shuffle, .flow = FLOW_WARP_SYNC},
    {"vote", run_vote, .flow = FLOW_WARP_SYNC},
    {"match", run_match, .flow = FLOW_WARP_SYNC},
    {"redux", run_reduce, .flow = FLOW_WARP_SYNC},
    {"elect", run_elect, .flow = FLOW_WARP_SYNC},
    {"activemask", .run = run_active_mask},
    {0},
};
