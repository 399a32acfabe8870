/* Runs a warp in lockstep. Where its lanes part, the path that is furthest behind runs first, so
 * that they meet again as early as the order of the code allows. */
#include "machine.h"

/* A loop that has polled so often lets other threads run. */
#define POLLS_IN_A_TURN 32

void warp_park(struct warp *warp, struct path path)
{
    if (!path.lanes)
        return;
    for (struct path *other = warp->paths; other < warp->paths + warp->path_count; other++) {
        if (other->at == path.at && other->frame == path.frame &&
            (other->state == PATH_AT_BARRIER) == (path.state == PATH_AT_BARRIER)) {
            other->lanes |= path.lanes;
            other->state = path.state == PATH_AT_WARP_SYNC ? PATH_READY : path.state;
            return;
        }
    }
    warp->paths[warp->path_count++] = path;
}

bool warp_wake(struct warp *warp, enum path_state state)
{
    bool any = false;
    for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
        if (path->state == state) {
            path->state = PATH_READY;
            any = true;
        }
    }
    return any;
}

static bool is_behind(const struct path *one, const struct path *other)
{
    return one->frame->depth != other->frame->depth ? one->frame->depth > other->frame->depth
                                                    : one->at < other->at;
}

/* Takes the path that is furthest behind among those in STATE. False if there is none. */
static bool take_path(struct warp *warp, enum path_state state, struct path *taken)
{
    struct path *best = NULL;
    for (struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state == state && (!best || is_behind(path, best)))
            best = path;
    if (!best)
        return false;
    *taken = *best;
    *best = warp->paths[--warp->path_count];
    return true;
}

/* Where the running path must stop, to join another or to let it catch up. */
static uintptr_t find_horizon(const struct warp *warp)
{
    uintptr_t horizon = UINTPTR_MAX;
    for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
        if (path->state == PATH_READY && path->frame == warp->frame &&
            (uintptr_t)path->at < horizon)
            horizon = (uintptr_t)path->at;
    return horizon;
}

/* Whether all that a warp-level instruction waits for are among ARRIVED. */
static bool members_arrived(struct warp *warp, const struct instruction *in, lane_mask lanes,
                            lane_mask arrived)
{
    lane_mask absent = warp->alive & ~arrived, members = 0;
    if (!absent)
        return true;
    if (in->flow == FLOW_WHOLE_WARP || !in->operand_count)
        return false;
    EACH_LANE(lanes,
              members |= (lane_mask)lane_read(warp, &in->operands[in->operand_count - 1], lane))
    return !(members & absent);
}

/* Handles an instruction that is neither plain nor a branch. Returns whether the path goes on. */
static bool run_other(struct warp *warp, const struct instruction *in, lane_mask lanes,
                      const struct path *path)
{
    if (in->flow == FLOW_OWN) {
        warp_park(warp, (struct path){path->frame, in + 1, path->lanes & ~lanes, PATH_READY});
        in->run(warp, in, lanes);
        return false;
    }
    bool forced = path->state == PATH_AT_WARP_SYNC && in == path->at;
    if (!forced && !members_arrived(warp, in, lanes, path->lanes)) {
        warp_park(warp, (struct path){path->frame, in, path->lanes, PATH_AT_WARP_SYNC});
        return false;
    }
    in->run(warp, in, lanes);
    return true;
}

static void run_path(struct warp *warp, const struct path *path)
{
    warp_enter(warp, path->frame);
    const uintptr_t horizon = find_horizon(warp);
    const lane_mask active = path->lanes;
    const struct instruction *in = path->at;
    const uint64_t first_step = machine.step;
    uint64_t flops = 0, polls = 0;
    struct path rest = {path->frame, NULL, active, PATH_READY};
    do {
        lane_mask lanes = in->guard.kind ? active & predicate_lanes(warp, &in->guard) : active;
        machine.step++;
        if (!lanes) {
            in++;
        } else if (in->flow == FLOW_NEXT) {
            in->run(warp, in, lanes);
            flops += (uint64_t)in->flops * lane_count(lanes);
            polls += in->polls;
            in++;
        } else if (in->flow != FLOW_BRANCH) {
            if (!run_other(warp, in++, lanes, path)) {
                rest.lanes = 0;
                break;
            }
        } else {
            if (polls >= POLLS_IN_A_TURN && in->target <= in)
                rest.state = PATH_YIELDED;
            if (lanes != active)
                warp_park(warp, (struct path){path->frame, in + 1, active & ~lanes, PATH_READY});
            in = in->target;
            rest.lanes = lanes;
        }
    } while ((uintptr_t)in < horizon && rest.lanes == active && rest.state == PATH_READY);
    rest.at = in;
    warp_park(warp, rest);
    machine.usage.instructions += (machine.step - first_step) * lane_count(active);
    machine.usage.flops += flops;
}

bool warp_run(struct warp *warp)
{
    struct path path;
    for (bool moved = false;; moved = true) {
        if (!take_path(warp, PATH_READY, &path)) {
            if (warp_wake(warp, PATH_YIELDED)) {
                machine.yields++;
                return true;
            }
            /* If a path is left at a warp-level instruction, the lanes that it waits for are at
             * another such instruction. */
            if (!take_path(warp, PATH_AT_WARP_SYNC, &path)) {
                if (warp->alive)
                    barrier_arrive(warp);
                return moved;
            }
        }
        run_path(warp, &path);
    }
}
