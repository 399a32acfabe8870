#include "launcher/timing.h"

#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"

/* No launch takes this long to reach an idle device. */
#define LAUNCH_NS 20000

static int by_start(const void *left, const void *right, void *context)
{
    const struct timing *timings = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return timings[a].start != timings[b].start ? compare_u64(timings[a].start, timings[b].start)
                                                : compare_u64(a, b);
}

static uint64_t beyond(uint64_t time, uint64_t earlier)
{
    return time > earlier ? time - earlier : 0;
}

/* Any one step may also have waited for the shim's own work, so this is the least of their delays.
 * It is 0 if none shows it, since a bound must count no time that a run can do without. */
static uint64_t launch_latency(const struct timing *timings, size_t count)
{
    uint64_t least = LAUNCH_NS;
    for (const struct timing *timing = timings; timing < timings + count; timing++)
        if (timing->called && timing->end)
            least = min_u64(least, beyond(timing->start, timing->called));
    return least < LAUNCH_NS ? least : 0;
}

void timing_apply(const struct timing *timings, struct profile *profile)
{
    size_t count = 0;
    uint32_t *order = xcalloc(profile->step_count, sizeof *order);
    for (uint32_t i = 0; i < profile->step_count; i++)
        if (timings[i].end)
            order[count++] = i;
    qsort_r(order, count, sizeof *order, by_start, (void *)timings);

    uint64_t program_end = 0, device_end = 0;
    uint64_t latency = launch_latency(timings, profile->step_count);
    for (size_t i = 0; i < count; i++) {
        const struct timing *timing = &timings[order[i]];
        struct step *step = &profile->steps[order[i]];
        /* The timeline runs one step at a time, so time in which streams overlapped counts once. */
        uint64_t ns = beyond(timing->end, max_u64(timing->start, program_end));
        /* A copy that was split to fit the limit is timed without the moves between its parts. */
        step->ns = (double)(step_is_transfer(step) ? min_u64(ns, timing->busy) : ns);
        if (timing->entered >= device_end)
            step->idle_ns =
                (double)(beyond(timing->entered, max_u64(device_end, timing->resumed)) + latency);
        program_end = max_u64(program_end, timing->end);
        device_end = max_u64(device_end, max_u64(timing->end, timing->own_end));
    }
    free(order);
}
