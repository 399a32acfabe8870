/* A random program, chosen by the option `program`: kernels, copies, memsets, graphs, allocations
 * and frees of uneven sizes on three streams, ordered by events no more than its results need.
 * Streams are replaced while they have work, and some results are read straight after a free. With
 * gates=1 some work is queued behind a gate. */
#include "observers.h"

#define STREAMS 3
#define BUFFERS 8

struct buffer {
    CUdeviceptr data;
    size_t words;
    bool pooled;
    CUevent written, used[STREAMS];
};

static struct buffer buffers[BUFFERS];
static CUstream streams[STREAMS];
static uint32_t state;
static CUarray array;
static CUdeviceptr shared;
static void *pinned;

static void wait_to_use(size_t stream, const struct buffer *target, const struct buffer *source)
{
    CU(cuStreamWaitEvent(streams[stream], source->written, 0));
    for (size_t i = 0; i < STREAMS; i++)
        CU(cuStreamWaitEvent(streams[stream], target->used[i], 0));
}

static void note_use(size_t stream, const struct buffer *target, const struct buffer *source)
{
    CU(cuEventRecord(target->written, streams[stream]));
    CU(cuEventRecord(target->used[stream], streams[stream]));
    CU(cuEventRecord(source->used[stream], streams[stream]));
}

/* From a few words to two blocks. */
static void renew(struct buffer *buffer, CUstream stream)
{
    /* cuMemFree does not wait for the users of a pool's memory. */
    if (buffer->data)
        CU(buffer->pooled || draw(&state, 2) ? cuMemFreeAsync(buffer->data, stream)
                                             : cuMemFree(buffer->data));
    buffer->words = (1 + draw(&state, 16)) * words / 8 - draw(&state, 4);
    size_t bytes = buffer->words * sizeof(uint32_t);
    buffer->pooled = draw(&state, 2);
    CU(buffer->pooled ? cuMemAllocAsync(&buffer->data, bytes, stream)
                      : cuMemAlloc(&buffer->data, bytes));
    launch("fill", stream, ARGUMENTS(&buffer->data, &buffer->words, &state));
}

static void operate(const struct buffer *target, const struct buffer *source, CUstream stream)
{
    size_t shorter = target->words < source->words ? target->words : source->words;
    size_t count = 1 + draw(&state, (uint32_t)shorter);
    CUdeviceptr to = target->data + 4ULL * draw(&state, (uint32_t)(target->words - count + 1));
    CUdeviceptr from = source->data + 4ULL * draw(&state, (uint32_t)(source->words - count + 1));
    uint64_t ns = kernel_ns * draw(&state, 8) / 4;
    uint32_t kind = draw(&state, 6);
    if (kind == 0)
        CU(cuMemsetD32Async(to, state, count / 4 + 1, stream));
    else if (kind == 1)
        CU(cuMemcpyDtoDAsync(to, from, count * sizeof(uint32_t), stream));
    else
        launch(kind == 2 ? "update" : "mix", stream, ARGUMENTS(&to, &from, &count, &state, &ns));
}

static void operate_in_graph(const struct buffer *target, const struct buffer *source,
                             CUstream stream)
{
    CUgraph graph;
    CUgraphExec executable;
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int node = 0; node < 3; node++)
        operate(target, source, stream);
    CU(cuStreamEndCapture(stream, &graph));
    CU(cuGraphInstantiate(&executable, graph, 0));
    CU(cuGraphLaunch(executable, stream));
    CU(cuGraphExecDestroy(executable));
    CU(cuGraphDestroy(graph));
}

/* Only the free orders the three readers behind the copies. */
static void observe_after_free(const struct buffer *source, CUstream stream)
{
    CUdeviceptr temporary = ALLOCATE(draw(&state, 2) ? block : OBSERVED_BYTES);
    CU(cuMemcpyDtoDAsync(temporary, source->data, OBSERVED_BYTES, stream));
    copy_to_array(array, temporary, stream);
    CU(cuMemcpyDtoDAsync(shared, temporary, OBSERVED_BYTES, stream));
    CU(cuMemcpyDtoHAsync(pinned, temporary, OBSERVED_BYTES, stream));
    CU(cuMemFree(temporary));
    print_host("pinned", pinned, OBSERVED_BYTES);
    reader_print("other process");
    print_array("array", array);
}

static void replace_stream(size_t stream)
{
    CU(cuStreamDestroy(streams[stream]));
    streams[stream] = new_stream(stream == 1 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
}

static void show(const struct buffer *buffer)
{
    CU(cuEventSynchronize(buffer->written));
    print_device("buffer", buffer->data, buffer->words * sizeof(uint32_t));
}

static void take_turn(struct buffer *target)
{
    size_t stream = draw(&state, STREAMS);
    uint32_t kind = target->data ? draw(&state, 16) : 0;
    struct buffer *source =
        kind < 2 ? target : &buffers[(target - buffers + 1 + draw(&state, BUFFERS - 1)) % BUFFERS];
    if (target->data && kind < 2)
        show(target);
    wait_to_use(stream, target, source);
    bool gated = (kind == 2 || kind > 13) && option("gates", 0);
    if (gated)
        gate_close(streams[stream]);
    if (kind < 2)
        renew(target, streams[stream]);
    else if (kind == 2)
        operate_in_graph(target, source, streams[stream]);
    else if (kind == 3)
        observe_after_free(source, streams[stream]);
    else
        operate(target, source, streams[stream]);
    note_use(stream, target, source);
    if (gated)
        gate_open();
    if (kind == 4 && stream > 0)
        replace_stream(stream);
}

static void shuffle(void)
{
    reader_fork();
    start();
    array = new_array();
    shared = reader_share();
    pinned = new_pinned(OBSERVED_BYTES);
    state = (uint32_t)option("program", 0);
    streams[0] = CU_STREAM_PER_THREAD;
    streams[1] = new_stream(CU_STREAM_DEFAULT);
    streams[2] = new_stream(CU_STREAM_NON_BLOCKING);
    for (struct buffer *buffer = buffers; buffer < buffers + BUFFERS; buffer++) {
        buffer->written = new_event();
        for (size_t i = 0; i < STREAMS; i++)
            buffer->used[i] = new_event();
        take_turn(buffer);
    }
    for (uint64_t turn = option("turns", 60); turn > 0; turn--)
        take_turn(&buffers[draw(&state, BUFFERS)]);
    for (size_t i = 0; i < BUFFERS; i++)
        show(&buffers[i]);
}

const struct scenario shuffle_scenarios[] = {{"shuffle", shuffle, true}, {0}};
