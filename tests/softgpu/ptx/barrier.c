/* A block's barriers. A warp arrives, as 32 threads, once all its live lanes wait. */
#include "decode.h"
#include "machine.h"

/* bar.red has a destination first, and a predicate last. */
static bool reduces(const struct instruction *in)
{
    return in->type.bits != 0;
}

/* The barrier that IN names, which learns how many threads it expects. */
static struct barrier *barrier_of(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    const struct operand *operands = in->operands + reduces(in);
    struct barrier *barrier =
        &warp->block->barriers[lane_read(warp, &operands[0], first_lane(lanes)) % BARRIERS];
    bool counted = in->operand_count == (reduces(in) ? 4 : 2);
    barrier->expected = counted ? (unsigned)lane_read(warp, &operands[1], first_lane(lanes)) : 0;
    return barrier;
}

static void release(struct warp *warp, const struct barrier *barrier)
{
    for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        const struct instruction *in = path->at++;
        path->state = PATH_READY;
        if (!reduces(in))
            continue;
        warp_enter(warp, path->frame);
        lanes_write(warp, &in->operands[0], path->lanes,
                    HAS(in, popc)  ? barrier->votes
                    : HAS(in, and) ? barrier->votes == barrier->voters
                                   : barrier->votes != 0);
    }
    warp->arrived = NULL;
}

static void open_if_complete(struct block *block, struct barrier *barrier)
{
    unsigned expected = barrier->expected ? barrier->expected : block->live_warps * LANES;
    if (!barrier->arrived || barrier->arrived < expected)
        return;
    for (unsigned i = 0; i < machine.warps_per_block; i++)
        if (block->warps[i].arrived == barrier)
            release(&block->warps[i], barrier);
    *barrier = (struct barrier){0};
}

void barrier_arrive(struct warp *warp)
{
    const struct path *path = &warp->paths[0];
    warp_enter(warp, path->frame);
    warp->arrived = barrier_of(warp, path->at, path->lanes);
    warp->arrived->arrived += LANES;
    open_if_complete(warp->block, warp->arrived);
}

void barrier_review(struct block *block)
{
    for (unsigned i = 0; i < machine.warps_per_block; i++)
        if (block->warps[i].arrived)
            open_if_complete(block, block->warps[i].arrived);
}

static void run_wait(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    if (reduces(in)) {
        struct barrier *barrier = barrier_of(warp, in, lanes);
        barrier->voters += lane_count(lanes);
        barrier->votes +=
            lane_count(lanes & predicate_lanes(warp, &in->operands[in->operand_count - 1]));
    }
    warp_park(warp, (struct path){warp->frame, in, lanes, PATH_AT_BARRIER});
}

static void run_arrive(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    struct barrier *barrier = barrier_of(warp, in, lanes);
    barrier->arrived += LANES;
    open_if_complete(warp->block, barrier);
}

#define BARRIER_OPCODES(name)                                                                      \
    {name ".sync", run_wait, .flow = FLOW_OWN}, {name ".red", run_wait, .flow = FLOW_OWN},         \
    {                                                                                              \
        name ".arrive", run_arrive, .flow = FLOW_WHOLE_WARP                                        \
    }

const struct opcode barrier_opcodes[] = {
    BARRIER_OPCODES("bar"),
    BARRIER_OPCODES("bar.cta"),
    BARRIER_OPCODES("barrier"),
    BARRIER_OPCODES("barrier.cta"),
    {"bar.warp.sync", run_nothing, .flow = FLOW_WARP_SYNC},
    {0},
};
