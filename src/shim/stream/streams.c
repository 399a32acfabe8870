#include "shim/stream/streams.h"

static struct entry *by_handle;
/* The tracked streams of the managed context that have been used. A destroyed stream's is kept,
 * since marks refer to it, and serves a new stream once its work is done. */
static struct list used;
static uint32_t used_count;
static uint64_t epoch;
static bool incomplete; /* a stream may exist that has no tracked stream */

static bool is_used(const struct tracked_stream *tracked)
{
    return tracked->link.previous || used.first == &tracked->link;
}

static void drop(struct tracked_stream *tracked)
{
    table_remove(&by_handle, &tracked->entry);
    if (is_used(tracked))
        tracked->destroyed = true;
    else
        tracked_stream_free(tracked);
}

/* A thread's own stream ends with it. */
static void end_thread(void *key)
{
    shim_lock();
    struct tracked_stream *tracked = table_find(by_handle, (uintptr_t)key);
    if (tracked)
        drop(tracked);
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

static struct tracked_stream *track(CUstream stream, CUcontext context)
{
    struct tracked_stream *tracked = NULL;
    LIST_EACH (old, used, tracked_stream, link) {
        if (old->destroyed && old->context == context && fence_poll(fence_latest(old))) {
            tracked = old;
            break;
        }
    }
    if (!tracked)
        tracked = table_create(&by_handle, key_of(stream), sizeof *tracked);
    else if (!table_add(&by_handle, key_of(stream), &tracked->entry))
        return NULL;
    if (tracked) {
        tracked->stream = stream;
        tracked->context = context;
        tracked->destroyed = false;
        tracked->epoch = 0;
    }
    return tracked;
}

CUresult streams_find(CUstream stream, struct tracked_stream **found, CUcontext *context)
{
    struct tracked_stream *tracked = table_find(by_handle, key_of(stream));
    bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    CUresult result = CUDA_SUCCESS;
    if (is_default)
        result = driver.cuCtxGetCurrent(context);
    else if (tracked)
        *context = tracked->context;
    else
        result = driver.cuStreamGetCtx(stream, context);

    *found = NULL;
    if (result != CUDA_SUCCESS || *context != shim.context)
        return result;
    if (!tracked && !(tracked = track(stream, *context)))
        return shim.error;
    if (!is_used(tracked)) {
        tracked->number = used_count++;
        list_append(&used, &tracked->link);
    }
    *found = tracked;
    return CUDA_SUCCESS;
}

void streams_note_created(CUstream stream)
{
    CUcontext context;
    streams_note_destroyed(stream);
    if (driver.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS || !track(stream, context))
        incomplete = true;
}

void streams_note_destroyed(CUstream stream)
{
    struct tracked_stream *tracked = table_find(by_handle, (uintptr_t)stream);
    if (tracked && stream != CU_STREAM_LEGACY)
        drop(tracked);
}

bool streams_barrier(void)
{
    epoch++;
    LIST_EACH (tracked, used, tracked_stream, link) {
        tracked->barrier = tracked->issued;
    }
    LIST_EACH (tracked, used, tracked_stream, link) {
        fence_wait((struct fence){tracked, tracked->visible}, "the work before a free");
    }
    return !shim.error;
}

void streams_honour_barrier(struct tracked_stream *tracked)
{
    if (tracked->epoch == epoch)
        return;
    tracked->epoch = epoch;
    LIST_EACH (other, used, tracked_stream, link) {
        fence_order_before(tracked, (struct fence){other, other->barrier});
    }
}

bool streams_await_barrier(void)
{
    LIST_EACH (tracked, used, tracked_stream, link) {
        fence_wait((struct fence){tracked, tracked->barrier}, "the work before a free");
    }
    return !shim.error;
}

void streams_add_latest(struct fences *fences)
{
    LIST_EACH (tracked, used, tracked_stream, link) {
        fences_add(fences, fence_latest(tracked));
    }
}

void streams_poll(void)
{
    LIST_EACH (tracked, used, tracked_stream, link) {
        fence_poll(fence_latest(tracked));
    }
}

bool streams_wait(void)
{
    struct fences latest = {0};
    streams_add_latest(&latest);
    for (size_t i = 0; i < latest.count; i++)
        fence_wait(latest.items[i], "the program's work");
    free(latest.items);
    return !shim.error;
}

/* The legacy stream stands for the other threads' own streams, which this one cannot name. */
bool streams_synchronize(void)
{
    struct tracked_stream *tracked;
    CUcontext context;
    if (incomplete || streams_find(CU_STREAM_LEGACY, &tracked, &context) != CUDA_SUCCESS ||
        !tracked)
        return false;
    for (struct tracked_stream *each = (struct tracked_stream *)by_handle; each;
         each = each->entry.hh.next) {
        if (each->context != context || each->stream == CU_STREAM_PER_THREAD)
            continue;
        CUstreamCaptureStatus status;
        if (driver.cuStreamIsCapturing(each->stream, &status) != CUDA_SUCCESS ||
            status != CU_STREAM_CAPTURE_STATUS_NONE ||
            streams_find(each->stream, &tracked, &context) != CUDA_SUCCESS)
            return false;
        fence_record(each);
    }
    return streams_wait();
}

/* Returns whether there were any. */
static bool drop_where(bool managed)
{
    bool any = false;
    for (struct tracked_stream *next = (struct tracked_stream *)by_handle; next;) {
        struct tracked_stream *tracked = next;
        next = tracked->entry.hh.next;
        if ((tracked->context == shim.context) == managed) {
            drop(tracked);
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
    struct tracked_stream *next = LIST_RECORD(used.first, tracked_stream, link);
    used = (struct list){0};
    while (next) {
        struct tracked_stream *tracked = next;
        next = LIST_RECORD(tracked->link.next, tracked_stream, link);
        tracked_stream_free(tracked);
    }
}
