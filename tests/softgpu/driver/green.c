/* Green contexts. One has streams of its own and shares all else with the primary context. Its
 * share of the multiprocessors is not modelled. */
#include "base/xalloc.h"
#include "call.h"
#include "stream.h"

#define ENTER_GREEN(handle, condition)                                                             \
    ENTER(NEEDS_NO_FAULT);                                                                         \
    struct context *green = object_find(handle, OBJECT_CONTEXT);                                   \
    REQUIRE_OR(green && green->parent, CUDA_ERROR_INVALID_CONTEXT);                                \
    REQUIRE(condition)

static CUresult describe(CUdevResource *resource, CUdevResourceType type, unsigned count)
{
    REQUIRE(resource);
    REQUIRE_OR(type == CU_DEV_RESOURCE_TYPE_SM, CUDA_ERROR_INVALID_RESOURCE_TYPE);
    *resource = (CUdevResource){.type = type, .sm = {count, 1, 1}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDevResource(CUdevice device, CUdevResource *resource, CUdevResourceType type)
{
    ENTER_DEVICE(device, true);
    return describe(resource, type, MULTIPROCESSORS);
}

CUresult cuCtxGetDevResource(CUcontext handle, CUdevResource *resource, CUdevResourceType type)
{
    ENTER(NEEDS_INIT);
    TRY(context_find(handle, &(struct context *){0}));
    const struct context *green = context_green(handle);
    return describe(resource, type, green ? green->multiprocessors : MULTIPROCESSORS);
}

CUresult cuGreenCtxGetDevResource(CUgreenCtx handle, CUdevResource *resource,
                                  CUdevResourceType type)
{
    ENTER_GREEN(handle, true);
    return describe(resource, type, green->multiprocessors);
}

CUresult cuDevSmResourceSplitByCount(CUdevResource *groups, unsigned *count,
                                     const CUdevResource *whole, CUdevResource *rest,
                                     unsigned flags, unsigned least)
{
    (void)flags;
    ENTER(NEEDS_INIT);
    REQUIRE(count && whole);
    /* Programs ask for shares of a real card, which has far more. */
    unsigned all = whole->sm.smCount, each = least && least <= all ? least : 1;
    if (!groups || *count > all / each)
        *count = all / each;
    for (unsigned i = 0; groups && i < *count; i++)
        TRY(describe(&groups[i], whole->type, each));
    return rest ? describe(rest, whole->type, all - *count * each) : CUDA_SUCCESS;
}

/* A descriptor is its count of multiprocessors. */
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *descriptor, CUdevResource *resources,
                                   unsigned count)
{
    ENTER(NEEDS_INIT);
    REQUIRE(descriptor && resources && count);
    uintptr_t sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += resources[i].sm.smCount;
    *descriptor = (CUdevResourceDesc)sum;
    return CUDA_SUCCESS;
}

/* Like any context it is never freed, since a thread may still have it current. */
static void retire(void *handle)
{
    static struct context *retired;
    struct context *green = handle;
    object_remove(&green->object);
    green->active = false;
    green->next_retired = retired;
    retired = green;
}

CUresult cuGreenCtxCreate(CUgreenCtx *handle, CUdevResourceDesc descriptor, CUdevice device,
                          unsigned flags)
{
    ENTER(NEEDS_NO_FAULT);
    struct context *primary;
    REQUIRE(handle && descriptor && flags == CU_GREEN_CTX_DEFAULT_STREAM);
    TRY(context_retain_primary(device, &primary));
    struct context *green = xcalloc(1, sizeof *green);
    *green = (struct context){.device = device,
                              .id = unique_id(),
                              .active = true,
                              .parent = primary,
                              .multiprocessors = (unsigned)(uintptr_t)descriptor,
                              .legacy = stream_new(primary, 0, 0)};
    green->legacy->green = green;
    object_add_to_context(&green->object, green, OBJECT_CONTEXT, primary, retire);
    *handle = (CUgreenCtx)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxDestroy(CUgreenCtx handle)
{
    ENTER_GREEN(handle, true);
    for (struct stream *stream = green->parent->streams; stream; stream = stream->next)
        stream->destroyed |= stream->green == green && stream != green->legacy;
    retire(green);
    return context_release_primary(green->parent);
}

CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx handle)
{
    ENTER_GREEN(handle, context);
    *context = (CUcontext)green;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxGetId(CUgreenCtx handle, unsigned long long *id)
{
    ENTER_GREEN(handle ? (void *)handle : context_green(NULL), id);
    *id = green->id;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxStreamCreate(CUstream *stream, CUgreenCtx handle, unsigned flags, int priority)
{
    ENTER_GREEN(handle, flags == CU_STREAM_NON_BLOCKING);
    return stream_create(stream, green->parent, green, flags, priority);
}

CUresult cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green)
{
    ENTER(NEEDS_NO_FAULT);
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    REQUIRE(green);
    *green = (CUgreenCtx)stream->green;
    return CUDA_SUCCESS;
}

/* The two calls that order a whole context, green or not, with an event. */
static CUresult find_for_event(CUcontext handle, CUevent event_handle, struct context **context,
                               struct event **event)
{
    TRY(context_find(handle, context));
    *event = object_find(event_handle, OBJECT_EVENT);
    REQUIRE_OR(*event, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE_OR(!capture_spoil_all(*context, false), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext handle, CUevent event_handle)
{
    ENTER(NEEDS_NO_FAULT);
    struct context *context, *green = context_green(handle);
    struct event *event;
    TRY(find_for_event(handle, event_handle, &context, &event));
    capture_point_clear(&event->capture);
    operation_release(event->record);
    event->record = context_barrier(green ? green : context);
    return CUDA_SUCCESS;
}

CUresult cuCtxWaitEvent(CUcontext handle, CUevent event_handle)
{
    ENTER(NEEDS_NO_FAULT);
    struct context *context, *green = context_green(handle);
    struct event *event;
    TRY(find_for_event(handle, event_handle, &context, &event));
    for (struct stream *stream = context->streams; stream; stream = stream->next) {
        if (stream->destroyed || (green && stream->green != green))
            continue;
        struct operation *wait = stream_operation(stream, NULL);
        operation_follow(wait, event->record);
        stream_append(stream, wait);
        operation_release(wait);
    }
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxRecordEvent(CUgreenCtx green, CUevent event)
{
    return green ? cuCtxRecordEvent((CUcontext)green, event) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGreenCtxWaitEvent(CUgreenCtx green, CUevent event)
{
    return green ? cuCtxWaitEvent((CUcontext)green, event) : CUDA_ERROR_INVALID_VALUE;
}
