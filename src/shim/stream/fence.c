#include "shim/stream/fence.h"

void (*lane_on_progress)(void);

struct lane *lane_create(bool urgent)
{
    int least, greatest;
    CUstream stream;
    if (!MUST(cuCtxGetStreamPriorityRange, &least, &greatest) ||
        !MUST(cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING,
              urgent ? greatest : least))
        return NULL;
    struct lane *lane = calloc(1, sizeof *lane);
    if (lane)
        lane->stream = stream;
    shim_have_memory(lane);
    return lane;
}

void lane_free(struct lane *lane)
{
    if (lane && lane->has_watcher) {
        lane->stopping = true;
        pthread_cond_signal(&lane->wanted);
        shim_join(lane->watcher);
        pthread_cond_destroy(&lane->wanted);
    }
    free(lane);
}

struct mark lane_mark(struct lane *lane)
{
    size_t slot = (lane->issued + 1) % LANE_EVENTS;
    if (!lane->events[slot]) {
        CUstreamCaptureMode mode = shim_enter_context();
        MUST(cuEventCreate, &lane->events[slot], CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
        shim_leave_context(mode);
    }
    if (lane->events[slot] && MUST(cuEventRecord, lane->events[slot], lane->stream)) {
        /* Whoever watched the mark that this one replaces gets the oldest that is left. */
        lane->watched[(slot + 1) % LANE_EVENTS] |= lane->watched[slot];
        lane->watched[slot] = false;
        lane->issued++;
    }
    return lane_latest(lane);
}

/* The earliest mark from SEQUENCE on that still has its event. */
static uint64_t with_event(const struct lane *lane, uint64_t sequence)
{
    return sequence + LANE_EVENTS > lane->issued ? sequence : lane->issued - LANE_EVENTS + 1;
}

static void note_passed(struct lane *lane, uint64_t sequence)
{
    for (uint64_t at = with_event(lane, lane->finished + 1); at <= sequence; at++)
        lane->watched[at % LANE_EVENTS] = false;
    lane->finished = max_u64(lane->finished, sequence);
    if (lane_on_progress)
        lane_on_progress();
    shim_wake();
}

bool mark_poll(struct mark mark)
{
    if (mark_passed(mark))
        return true;
    uint64_t sequence = with_event(mark.lane, mark.sequence);
    CUstreamCaptureMode mode = driver_relax();
    CUresult result = driver.cuEventQuery(mark.lane->events[sequence % LANE_EVENTS]);
    driver_unrelax(mode);
    if (result == CUDA_ERROR_NOT_READY || !shim_check(result, "cuEventQuery"))
        return false;
    note_passed(mark.lane, sequence);
    return true;
}

static void watch(void *argument)
{
    struct lane *lane = argument;
    while (!lane->stopping && !shim.error) {
        if (lane->finished >= lane->watched_until) {
            shim_sleep(&lane->wanted, 0);
            continue;
        }
        uint64_t sequence = with_event(lane, lane->finished + 1);
        while (sequence < lane->watched_until && !lane->watched[sequence % LANE_EVENTS])
            sequence++;
        CUevent event = lane->events[sequence % LANE_EVENTS];
        shim_unlock();
        CUresult result = driver.cuEventSynchronize(event);
        shim_lock();
        if (shim_check(result, "cuEventSynchronize"))
            note_passed(lane, sequence);
    }
}

void mark_watch(struct mark mark)
{
    if (mark_passed(mark))
        return;
    struct lane *lane = mark.lane;
    lane->watched[with_event(lane, mark.sequence) % LANE_EVENTS] = true;
    lane->watched_until = max_u64(lane->watched_until, mark.sequence);
    if (lane->has_watcher) {
        pthread_cond_signal(&lane->wanted);
        return;
    }
    pthread_cond_init(&lane->wanted, NULL);
    lane->has_watcher = shim_spawn(watch, lane, &lane->watcher);
}

bool mark_wait(struct mark mark, const char *what)
{
    mark_watch(mark);
    while (!mark_passed(mark) && shim_wait(what))
        continue;
    return !shim.error;
}

void lane_follow(struct lane *lane, struct mark mark)
{
    if (mark.lane != lane && !mark_poll(mark))
        MUST(cuStreamWaitEvent, lane->stream,
             mark.lane->events[with_event(mark.lane, mark.sequence) % LANE_EVENTS], 0);
}

void marks_add(struct marks *marks, struct mark mark)
{
    size_t kept = 0;
    for (size_t i = 0; i < marks->count; i++)
        if (marks->items[i].lane != mark.lane && !mark_passed(marks->items[i]))
            marks->items[kept++] = marks->items[i];
    marks->count = kept;
    if (shim_have_memory(ARRAY_RESERVE(marks->items, marks->capacity, kept + 1)))
        marks->items[marks->count++] = mark;
}

bool marks_passed(const struct marks *marks)
{
    for (size_t i = 0; i < marks->count; i++)
        if (!mark_passed(marks->items[i]))
            return false;
    return true;
}
