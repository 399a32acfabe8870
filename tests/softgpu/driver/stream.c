#include "stream.h"

#include <utlist.h>

#include "base/xalloc.h"
#include "call.h"
#include "clock.h"
#include "settings.h"

#define QUEUE_DEPTH 2048

static void stream_free(void *handle)
{
    struct stream *stream = handle;
    operation_release(stream->last);
    operation_release(stream->checkpoint);
    capture_point_clear(&stream->capture);
    DL_DELETE(stream->context->streams, stream);
    object_remove(&stream->object);
    free(stream);
}

struct stream *stream_new(struct context *context, unsigned flags, int priority)
{
    for (struct stream *old = context->streams, *next; old; old = next) {
        next = old->next;
        if (old->destroyed && (!old->last || old->last->done))
            stream_free(old);
    }
    struct stream *stream = xcalloc(1, sizeof *stream);
    *stream = (struct stream){
        .context = context, .id = unique_id(), .flags = flags, .priority = priority};
    object_add_to_context(&stream->object, stream, OBJECT_STREAM, context, stream_free);
    DL_APPEND(context->streams, stream);
    return stream;
}

static struct stream *per_thread_stream(struct context *context)
{
    struct stream *stream;
    DL_SEARCH_SCALAR(context->streams, stream, owner, caller.id);
    if (!stream) {
        stream = stream_new(context, 0, 0);
        stream->owner = caller.id;
    }
    return stream;
}

CUresult stream_find(CUstream handle, struct stream **stream)
{
    if (handle && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        *stream = object_find(handle, OBJECT_STREAM);
        return *stream && !(*stream)->destroyed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    }
    struct context *context;
    TRY(context_find(NULL, &context));
    if (context_green(NULL)) {
        *stream = context_green(NULL)->legacy;
        return CUDA_SUCCESS;
    }
    bool per_thread = handle ? handle == CU_STREAM_PER_THREAD : caller.per_thread;
    *stream = per_thread ? per_thread_stream(context) : context->legacy;
    return CUDA_SUCCESS;
}

CUresult stream_open(CUstream handle, struct stream **stream)
{
    TRY(stream_find(handle, stream));
    const struct context *context = (*stream)->context;
    if (*stream == context->legacy)
        REQUIRE_OR(!capture_spoil_all(context, true), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE_OR(capture_status(*stream) != CU_STREAM_CAPTURE_STATUS_INVALIDATED,
               CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

struct operation *stream_operation(const struct stream *stream, struct work *work)
{
    struct operation *operation = operation_new(work);
    operation->device = stream->context->device;
    operation->context = (uint32_t)stream->context->id;
    operation->green = stream->green ? (uint32_t)stream->green->id : 0;
    operation->stream = (uint32_t)stream->id;
    operation->priority = stream->priority;
    return operation;
}

static void follow_stream(struct operation *operation, const struct stream *stream)
{
    const struct context *context = stream->context;
    const struct stream *legacy = stream->green ? stream->green->legacy : context->legacy;
    if (stream == legacy) {
        for (const struct stream *other = context->streams; other; other = other->next)
            if (!(other->flags & CU_STREAM_NON_BLOCKING) && other->green == stream->green)
                operation_follow(operation, other->last);
        return;
    }
    operation_follow(operation, stream->last);
    if (!(stream->flags & CU_STREAM_NON_BLOCKING))
        operation_follow(operation, legacy->last);
}

void stream_append(struct stream *stream, struct operation *operation)
{
    follow_stream(operation, stream);
    operation_assign(&stream->last, operation);
    operation_submit(operation);
    caller.polls = 0;
}

static bool is_kernel_beside(const struct operation *operation, const void *record)
{
    return operation->work.type == CU_GRAPH_NODE_TYPE_KERNEL &&
           operation->context == ((const struct operation *)record)->context;
}

struct operation *stream_record(struct stream *stream)
{
    struct operation *record = stream_operation(stream, NULL);
    /* With one connection, all streams' kernels and records go through one hardware queue. */
    if (settings.connections == 1)
        operation_follow_all(record, is_kernel_beside, record);
    stream_append(stream, record);
    return record;
}

struct operation *stream_marker(const struct stream *stream)
{
    struct operation *marker = operation_new(NULL);
    follow_stream(marker, stream);
    operation_submit(marker);
    return marker;
}

CUresult stream_issue(struct stream *stream, struct work *work, struct operation *after)
{
    if (capture_status(stream))
        return capture_add(stream, work);
    struct operation *operation = stream_operation(stream, work);
    operation_follow(operation, after);
    stream_append(stream, operation);
    if (++stream->issued % QUEUE_DEPTH) {
        operation_release(operation);
        return CUDA_SUCCESS;
    }
    struct operation *previous = stream->checkpoint;
    stream->checkpoint = operation;
    return previous ? clock_wait(previous) : CUDA_SUCCESS;
}

CUresult stream_create(CUstream *handle, struct context *context, struct context *green,
                       unsigned flags, int priority)
{
    REQUIRE(handle && flags <= CU_STREAM_NON_BLOCKING);
    priority = priority > 0 ? 0 : priority < HIGHEST_PRIORITY ? HIGHEST_PRIORITY : priority;
    struct stream *stream = stream_new(context, flags, priority);
    stream->green = green;
    *handle = (CUstream)stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    return stream_create(handle, caller.context, context_green(NULL), flags, 0);
}

CUresult cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    return stream_create(handle, caller.context, context_green(NULL), flags, priority);
}

CUresult cuStreamDestroy(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT);
    struct stream *stream = object_find(handle, OBJECT_STREAM);
    REQUIRE_OR(stream && !stream->destroyed, CUDA_ERROR_INVALID_HANDLE);
    stream->destroyed = true;
    return CUDA_SUCCESS;
}

static void event_free(void *handle)
{
    struct event *event = handle;
    operation_release(event->record);
    capture_point_clear(&event->capture);
    object_remove(&event->object);
    free(event);
}

CUresult cuEventCreate(CUevent *handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle && flags < 2 * CU_EVENT_INTERPROCESS);
    struct event *event = xcalloc(1, sizeof *event);
    event->flags = flags;
    object_add_to_context(&event->object, event, OBJECT_EVENT, caller.context, event_free);
    *handle = (CUevent)event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT);
    REQUIRE_OR(object_find(handle, OBJECT_EVENT), CUDA_ERROR_INVALID_HANDLE);
    event_free(handle);
    return CUDA_SUCCESS;
}

/* The latest record, which is NULL if there has been none. */
static CUresult find_record(CUevent handle, struct operation **record)
{
    const struct event *event = object_find(handle, OBJECT_EVENT);
    REQUIRE_OR(event, CUDA_ERROR_INVALID_HANDLE);
    if (event->capture.id) {
        capture_spoil(&event->capture);
        return CUDA_ERROR_CAPTURED_EVENT;
    }
    *record = event->record;
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT | NEEDS_NO_CAPTURE);
    struct operation *record;
    TRY(find_record(handle, &record));
    return record ? clock_poll(record) : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent handle)
{
    ENTER(NEEDS_NO_FAULT | NEEDS_NO_CAPTURE);
    struct operation *record, *held = NULL;
    TRY(find_record(handle, &record));
    operation_assign(&held, record);
    return held ? clock_wait(held) : CUDA_SUCCESS;
}

static CUresult find_time(CUevent handle, uint64_t *ns)
{
    struct operation *record;
    TRY(find_record(handle, &record));
    REQUIRE_OR(record && !(((struct event *)handle)->flags & CU_EVENT_DISABLE_TIMING),
               CUDA_ERROR_INVALID_HANDLE);
    TRY(clock_poll(record));
    *ns = record->end;
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent first, CUevent last)
{
    ENTER(NEEDS_NO_FAULT);
    uint64_t start, end;
    REQUIRE(milliseconds);
    TRY(find_time(first, &start));
    TRY(find_time(last, &end));
    *milliseconds = (float)(((double)end - (double)start) / 1e6);
    return CUDA_SUCCESS;
}
