#include "shim/stream/streams.h"

static struct entry *by_handle;
/* The lanes of the managed context that have been used. A destroyed stream's is kept, since marks
 * refer to it, and serves a new stream once its work is done. */
static struct list used;
static uint32_t used_count;
static uint64_t epoch;
static bool incomplete; /* a stream may exist that has no lane */

static bool is_used(const struct lane *lane)
{
    return lane->link.previous || used.first == &lane->link;
}

static void drop(struct lane *lane)
{
    table_remove(&by_handle, &lane->entry);
    if (is_used(lane))
        lane->destroyed = true;
    else
        lane_free(lane);
}

/* A thread's own stream ends with it. */
static void end_thread(void *key)
{
    shim_lock();
    struct lane *lane = table_find(by_handle, (uintptr_t)key);
    if (lane)
        drop(lane);
    /* A later destructor may still use it. */
    *(bool *)key = false;
    shim_unlock();
}

static uint64_t key_of(CUstream stream)
{
    static pthread_key_t ending;
    static bool has_ending;
    static _Thread_local bool known; /* its address is the thread's key */
    if (stream != CU_STREAM_PER_THREAD)
        return (uintptr_t)stream;
    if (!known) {
        has_ending = has_ending || pthread_key_create(&ending, end_thread) == 0;
        known = shim_have_memory(has_ending && pthread_setspecific(ending, &known) == 0);
    }
    return (uintptr_t)&known;
}

static struct lane *add_lane(CUstream stream, CUcontext context)
{
    struct lane *lane = NULL;
    LIST_EACH (old, used, lane, link) {
        if (old->destroyed && old->context == context && mark_poll(lane_latest(old))) {
            lane = old;
            break;
        }
    }
    if (!lane)
        lane = table_create(&by_handle, key_of(stream), sizeof *lane);
    else if (!table_add(&by_handle, key_of(stream), &lane->entry))
        return NULL;
    if (lane) {
        lane->stream = stream;
        lane->context = context;
        lane->destroyed = false;
        lane->epoch = 0;
    }
    return lane;
}

CUresult streams_find(CUstream stream, struct lane **found, CUcontext *context)
{
    struct lane *lane = table_find(by_handle, key_of(stream));
    bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    CUresult result = CUDA_SUCCESS;
    if (is_default)
        result = driver.cuCtxGetCurrent(context);
    else if (lane)
        *context = lane->context;
    else
        result = driver.cuStreamGetCtx(stream, context);

    *found = NULL;
    if (result != CUDA_SUCCESS || *context != shim.context)
        return result;
    if (!lane && !(lane = add_lane(stream, *context)))
        return shim.error;
    if (!is_used(lane)) {
        lane->number = used_count++;
        list_append(&used, &lane->link);
    }
    *found = lane;
    return CUDA_SUCCESS;
}

void streams_note_created(CUstream stream)
{
    CUcontext context;
    streams_note_destroyed(stream);
    if (driver.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS || !add_lane(stream, context))
        incomplete = true;
}

void streams_note_destroyed(CUstream stream)
{
    struct lane *lane = table_find(by_handle, (uintptr_t)stream);
    if (lane && stream != CU_STREAM_LEGACY)
        drop(lane);
}

bool streams_barrier(void)
{
    epoch++;
    LIST_EACH (lane, used, lane, link) {
        lane->barrier = lane->issued;
    }
    LIST_EACH (lane, used, lane, link) {
        mark_wait((struct mark){lane, lane->visible}, "the work before a free");
    }
    return !shim.error;
}

void streams_honour_barrier(struct lane *lane)
{
    if (lane->epoch == epoch)
        return;
    lane->epoch = epoch;
    LIST_EACH (other, used, lane, link) {
        lane_follow(lane, (struct mark){other, other->barrier});
    }
}

bool streams_await_barrier(void)
{
    LIST_EACH (lane, used, lane, link) {
        mark_wait((struct mark){lane, lane->barrier}, "the work before a free");
    }
    return !shim.error;
}

void streams_add_latest(struct marks *marks)
{
    LIST_EACH (lane, used, lane, link) {
        marks_add(marks, lane_latest(lane));
    }
}

void streams_poll(void)
{
    LIST_EACH (lane, used, lane, link) {
        mark_poll(lane_latest(lane));
    }
}

bool streams_wait(void)
{
    struct marks latest = {0};
    streams_add_latest(&latest);
    for (size_t i = 0; i < latest.count; i++)
        mark_wait(latest.items[i], "the program's work");
    free(latest.items);
    return !shim.error;
}

/* The legacy stream stands for the other threads' own streams, which this one cannot name. */
bool streams_synchronize(void)
{
    struct lane *lane;
    CUcontext context;
    if (incomplete || streams_find(CU_STREAM_LEGACY, &lane, &context) != CUDA_SUCCESS || !lane)
        return false;
    for (struct lane *each = (struct lane *)by_handle; each; each = each->entry.hh.next) {
        if (each->context != context || each->stream == CU_STREAM_PER_THREAD)
            continue;
        CUstreamCaptureStatus status;
        if (driver.cuStreamIsCapturing(each->stream, &status) != CUDA_SUCCESS ||
            status != CU_STREAM_CAPTURE_STATUS_NONE ||
            streams_find(each->stream, &lane, &context) != CUDA_SUCCESS)
            return false;
        lane_mark(each);
    }
    return streams_wait();
}

/* Returns whether there were any. */
static bool drop_where(bool managed)
{
    bool any = false;
    for (struct lane *next = (struct lane *)by_handle; next;) {
        struct lane *lane = next;
        next = lane->entry.hh.next;
        if ((lane->context == shim.context) == managed) {
            drop(lane);
            any = true;
        }
    }
    return any;
}

void streams_forget_others(void)
{
    /* They may have belonged to a context that lives on and is managed later. */
    incomplete |= drop_where(false) && !shim.running;
}

void streams_stop(void)
{
    drop_where(true);
    struct lane *next = LIST_RECORD(used.first, lane, link);
    used = (struct list){0};
    while (next) {
        struct lane *lane = next;
        next = LIST_RECORD(lane->link.next, lane, link);
        lane_free(lane);
    }
}
