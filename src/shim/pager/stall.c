#include "shim/pager/stall.h"

#include "shim/memory/region.h"
#include "shim/stream/streams.h"

/* Once a gate has stalled a call, later calls wait only this long behind one. They do wait, so that
 * a program does not queue all of its work in place behind a host function that is merely slow. */
#define GATED_MS 20
/* As long as STALLED periods. */
#define STUCK_SECONDS 6

static struct fence shut_gate;
static bool gates_stall;
static CUdeviceptr mailbox; /* the latest memory that a kernel shared with the host */

/* The work that had been issued at some time, and how far it had got. */
static struct {
    struct fences fences;
    uint64_t left, moved;
    time_t at;
} earlier;

void stall_start(void)
{
    earlier.fences.count = 0;
    shut_gate = (struct fence){0};
    gates_stall = false;
}

static uint64_t count_unfinished(const struct fences *fences)
{
    uint64_t count = 0;
    for (size_t i = 0; i < fences->count; i++) {
        struct fence fence = fences->items[i];
        count += fence_passed(fence) ? 0 : fence.sequence - fence.tracked->finished;
    }
    return count;
}

/* Whether nothing has moved for some time, and none of the work from before then has ended. */
static bool earlier_work_is_stuck(time_t now)
{
    if (now - earlier.at < STUCK_SECONDS)
        return false;
    streams_have_advanced();
    uint64_t left = count_unfinished(&earlier.fences);
    uint64_t moved = shim.stats->moved[TO_DEVICE] + shim.stats->moved[TO_HOST];
    if (left && left == earlier.left && moved == earlier.moved)
        return true;
    earlier.fences.count = 0;
    streams_add_latest(&earlier.fences);
    earlier.left = count_unfinished(&earlier.fences);
    earlier.moved = moved;
    earlier.at = now;
    return false;
}

bool stall_wait(const char *what, struct stall *stall)
{
    unsigned *idle = &stall->idle;
    if (*idle >= STALLED)
        return shim_wait(what);
    time_t now = lock_deadline(CLOCK_MONOTONIC, 0).tv_sec;
    stall->began = stall->began ? stall->began : now;
    if (now > stall->began && earlier_work_is_stuck(now) && now - stall->began > STUCK_SECONDS) {
        *idle = STALLED;
        return !shim.error;
    }
    if (fence_poll(shut_gate) && streams_have_gates()) {
        streams_have_advanced();
        if (gates_stall)
            shut_gate = streams_gate();
    }
    if (!fence_poll(shut_gate)) {
        *idle = shim_wait_for(GATED_MS) || fence_poll(shut_gate) ? 0 : STALLED;
    } else if (shim_wait_briefly() || streams_have_advanced()) {
        *idle = 0;
    } else {
        shut_gate = streams_gate();
        gates_stall |= !fence_passed(shut_gate);
        *idle = fence_passed(shut_gate) ? *idle + 1 : STALLED;
    }
    return !shim.error;
}

bool stall_wait_for(struct fence fence, const char *what)
{
    fence_watch(fence, NULL);
    for (struct stall stall = {0};
         !fence_passed(fence) && stall.idle < STALLED && stall_wait(what, &stall);)
        continue;
    return fence_passed(fence);
}

bool stall_wait_for_device(const char *what)
{
    struct fences latest = {0};
    bool ended = true;
    streams_add_latest(&latest);
    for (size_t i = 0; ended && i < latest.count; i++)
        ended = stall_wait_for(latest.items[i], what);
    free(latest.items);
    return ended;
}

bool stall_note_step(const struct live_step *step)
{
    for (size_t i = 0; step_runs_kernels(step) && i < step->region_count; i++) {
        const struct region *region = region_find(step->regions[i]);
        if (region_is_written_by_host(region)) {
            mailbox = region->start;
            return true;
        }
    }
    return false;
}

bool stall_may_wait_for_host(void)
{
    const struct region *region = mailbox ? region_find(mailbox) : NULL;
    return streams_have_gates() || (region && !fence_poll(region->last_use));
}
