/* The calls that ask about a stream, order it, wait for it or capture it. */
#include "../call.h"
#include "../clock.h"
#include "../graph.h"

#define ENTER_QUERY(handle, answer)                                                                \
    ENTER(NEEDS_NO_FAULT);                                                                         \
    struct stream *stream;                                                                         \
    TRY(stream_find(handle, &stream));                                                             \
    REQUIRE(answer)

#define QUERY_CALL(name, parameter, value)                                                         \
    CUresult name(CUstream handle, parameter)                                                      \
    {                                                                                              \
        ENTER_QUERY(handle, answer);                                                               \
        *answer = value;                                                                           \
        return CUDA_SUCCESS;                                                                       \
    }

QUERY_CALL(cuStreamGetId, unsigned long long *answer, stream->id)
QUERY_CALL(cuStreamGetFlags, unsigned *answer, stream->flags)
QUERY_CALL(cuStreamGetPriority, int *answer, stream->priority)
QUERY_CALL(cuStreamGetDevice, CUdevice *answer, stream->context->device)
QUERY_CALL(cuStreamGetCtx, CUcontext *answer,
           (CUcontext)(stream->green ? stream->green : stream->context))

CUresult cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green)
{
    ENTER_QUERY(handle, context || green);
    if (context)
        *context = (CUcontext)stream->context;
    if (green)
        *green = (CUgreenCtx)stream->green;
    return CUDA_SUCCESS;
}

/* The priority is the one attribute that is not a mere hint. */
CUresult cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue *value)
{
    ENTER_QUERY(handle, value);
    *value = (CUstreamAttrValue){0};
    if (id == CU_STREAM_ATTRIBUTE_PRIORITY)
        value->priority = stream->priority;
    return CUDA_SUCCESS;
}

CUresult cuStreamSetAttribute(CUstream handle, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    ENTER_QUERY(handle, value);
    if (id == CU_STREAM_ATTRIBUTE_PRIORITY)
        stream->priority = value->priority;
    return CUDA_SUCCESS;
}

static CUresult mark_end(CUstream handle, struct operation **marker)
{
    struct stream *stream;
    TRY(stream_open(handle, &stream));
    TRY(capture_forbid(stream));
    *marker = stream_marker(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT | NEEDS_NO_CAPTURE);
    struct operation *marker;
    TRY(mark_end(handle, &marker));
    return clock_wait(marker);
}

CUresult cuStreamQuery(CUstream handle)
{
    ENTER(NEEDS_NO_FAULT | NEEDS_NO_CAPTURE);
    struct operation *marker;
    TRY(mark_end(handle, &marker));
    CUresult result = clock_poll(marker);
    operation_release(marker);
    return result;
}

static CUresult record(CUevent event_handle, CUstream handle, unsigned flags)
{
    struct stream *stream;
    struct event *event = object_find(event_handle, OBJECT_EVENT);
    TRY(stream_open(handle, &stream));
    REQUIRE_OR(event && event->object.context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    if (flags == CU_EVENT_RECORD_EXTERNAL) {
        struct work work = {.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = event_handle};
        return capture_status(stream) ? capture_add(stream, &work) : CUDA_ERROR_ILLEGAL_STATE;
    }
    REQUIRE(!flags);
    capture_record(stream, event);
    operation_release(event->record);
    event->record = capture_status(stream) ? NULL : stream_record(stream);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(NEEDS_NO_FAULT);
    return record(event, stream, 0);
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    ENTER(NEEDS_NO_FAULT);
    return record(event, stream, flags);
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned flags)
{
    ENTER(NEEDS_NO_FAULT);
    struct stream *stream;
    const struct event *event = object_find(event_handle, OBJECT_EVENT);
    TRY(stream_open(handle, &stream));
    REQUIRE_OR(event, CUDA_ERROR_INVALID_HANDLE);
    if (flags == CU_EVENT_WAIT_EXTERNAL) {
        struct work work = {.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = event_handle};
        return capture_status(stream) ? capture_add(stream, &work) : CUDA_ERROR_ILLEGAL_STATE;
    }
    REQUIRE(!flags);
    if (capture_status(stream) || event->capture.id)
        return capture_wait(stream, event);
    return event->record ? stream_issue(stream, NULL, event->record) : CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    ENTER_QUERY(handle, true);
    return capture_begin(stream, NULL, mode);
}

static CUresult add_tips(struct stream *stream, const CUgraphNode *nodes,
                         const CUgraphEdgeData *data, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct node *node = nodes ? object_find(nodes[i], OBJECT_NODE) : NULL;
        REQUIRE(node && (CUgraph)node->graph == capture_graph(stream));
        edges_add(&stream->capture.tips, nodes[i], data ? &data[i] : NULL);
    }
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCaptureToGraph(CUstream handle, CUgraph graph, const CUgraphNode *nodes,
                                     const CUgraphEdgeData *data, size_t count,
                                     CUstreamCaptureMode mode)
{
    ENTER_QUERY(handle, object_find(graph, OBJECT_GRAPH));
    TRY(capture_begin(stream, graph, mode));
    return add_tips(stream, nodes, data, count);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *nodes,
                                           const CUgraphEdgeData *data, size_t count,
                                           unsigned flags)
{
    ENTER_QUERY(handle, flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    REQUIRE_OR(capture_status(stream), CUDA_ERROR_ILLEGAL_STATE);
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        stream->capture.tips.count = 0;
    return add_tips(stream, nodes, data, count);
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER_QUERY(handle, true);
    return capture_end(stream, graph);
}

static CUresult get_status(const struct stream *stream, CUstreamCaptureStatus *status)
{
    REQUIRE_OR(stream != stream->context->legacy || !capture_blocks_legacy(stream->context),
               CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    *status = capture_status(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status)
{
    ENTER_QUERY(handle, status);
    return get_status(stream, status);
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes,
                                const CUgraphEdgeData **data, size_t *count)
{
    ENTER_QUERY(handle, status);
    TRY(get_status(stream, status));
    if (id)
        *id = stream->capture.id;
    if (graph)
        *graph = capture_graph(stream);
    if (nodes)
        *nodes = stream->capture.tips.nodes;
    if (data)
        *data = stream->capture.tips.data;
    if (count)
        *count = stream->capture.tips.count;
    return CUDA_SUCCESS;
}
