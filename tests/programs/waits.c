/* Programs that count on a call to wait, on a call not to, or on an error to end with its call. */
#include <pthread.h>

#include "observers.h"

#define TURNS 6

static CUstream green_stream(void)
{
    CUdevResource resource;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    CU(cuDeviceGetDevResource(0, &resource, CU_DEV_RESOURCE_TYPE_SM));
    CU(cuDevResourceGenerateDesc(&description, &resource, 1));
    CU(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

/* Its only wait is the free. The result is then read from an array and by another process, and the
 * stream is asked whether it is done. small=1 frees an allocation too small to move. */
static void free_waits(void)
{
    reader_fork();
    start();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUarray array = new_array();
    CUdeviceptr shared = reader_share();
    size_t count = OBSERVED_BYTES / sizeof(uint32_t);
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        CUdeviceptr temporary = ALLOCATE(option("small", 0) ? OBSERVED_BYTES : block);
        crowd_out(stream);
        launch("fill", stream, ARGUMENTS(&temporary, &count, &turn));
        launch("mix", stream, ARGUMENTS(&shared, &temporary, &count, &turn, &kernel_ns));
        copy_to_array(array, temporary, stream);
        CU(cuMemFree(temporary));
        printf("query %d\n", cuStreamQuery(stream));
        reader_print("other process");
        print_array("array", array);
    }
}

/* An array is read back in=destroyed|green stream, and by=free|synchronize waits for that. */
static void unfollowed_work(void)
{
    CUarray array = new_array();
    char *seen = new_pinned(OBSERVED_BYTES);
    CUstream green = option_is("in", "green") ? green_stream() : NULL;
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        CUdeviceptr source = new_block(turn);
        copy_to_array(array, source, NULL);
        CU(cuStreamSynchronize(NULL));
        crowd_out(NULL);
        CUstream stream = green ? green : new_stream(CU_STREAM_NON_BLOCKING);
        CU(cuMemcpyAtoHAsync(seen, array, 0, OBSERVED_BYTES, stream));
        if (!green)
            CU(cuStreamDestroy(stream));
        CU(option_is("by", "free") ? cuMemFree(source) : cuCtxSynchronize());
        print_host("seen", seen, OBSERVED_BYTES);
    }
}

/* A synchronous copy to the host, or from page-locked memory, leaves its stream empty. */
static void query_after_copy(void)
{
    void *pinned = new_pinned(block);
    CUdeviceptr buffer = new_block(1);
    for (int turn = 0; turn < TURNS; turn++) {
        crowd_out(NULL);
        CU(turn % 2 ? cuMemcpyHtoD(buffer, pinned, block) : cuMemcpyDtoH(pinned, buffer, block));
        printf("query %d\n", cuStreamQuery(NULL));
    }
}

static CUgraphExec end_capture(CUstream stream)
{
    CUgraph graph;
    CUgraphExec executable;
    CU(cuStreamEndCapture(stream, &graph));
    CU(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

/* A graph that copies from and to pageable memory is launched and destroyed behind a gate, and
 * its input is written only then. */
static void gated_graph(void)
{
    char input[OBSERVED_BYTES] = {0}, output[OBSERVED_BYTES] = {0};
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    crowd_out(NULL);
    CUdeviceptr buffer = new_block(1), pooled;
    CU(cuMemAllocAsync(&pooled, block, stream));
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CU(cuMemcpyHtoDAsync(buffer, input, sizeof input, stream));
    mix(buffer, buffer, 2, stream);
    CU(cuMemcpyDtoHAsync(output, buffer, sizeof output, stream));
    CUgraphExec executable = end_capture(stream);
    mix(buffer, buffer, 1, stream);
    CU(cuStreamSynchronize(stream));

    gate_close(stream);
    CU(cuGraphLaunch(executable, stream));
    CU(cuGraphExecDestroy(executable));
    CU(cuMemFree(pooled));
    pattern(input, sizeof input, 3);
    gate_open();
    CU(cuStreamSynchronize(stream));
    print_host("output", output, sizeof output);
    crowd_out(NULL);
}

static pthread_barrier_t barrier;

static void *open_after_a_step(void *counter)
{
    CUstream stream;
    CU(cuCtxSetCurrent(context));
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    pthread_barrier_wait(&barrier);
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    launch("fill", stream, ARGUMENTS(counter, &(size_t){1}, &(uint32_t){7}));
    CU(cuStreamSynchronize(stream));
    gate_open();
    return NULL;
}

/* A graph too large for a tight limit is launched behind a gate. Another thread opens that, after a
 * launch of its own that needs no room. */
static void gated_by_thread(void)
{
    pthread_t thread;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr counter = ALLOCATE(sizeof(uint32_t)), buffers[MANY];
    for (uint32_t i = 0; i < MANY; i++)
        buffers[i] = new_block(i);
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (uint32_t i = 0; i < MANY; i++)
        mix(buffers[i], buffers[i], i, stream);
    CUgraphExec executable = end_capture(stream);

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, open_after_a_step, &counter);
    gate_close(stream);
    pthread_barrier_wait(&barrier);
    CU(cuGraphLaunch(executable, stream));
    pthread_join(thread, NULL);
    CU(cuStreamSynchronize(stream));
    for (uint32_t i = 0; i < MANY; i++)
        print_device("buffer", buffers[i], block);
}

static void *free_block(void *buffer)
{
    CU(cuCtxSetCurrent(context));
    CU(cuMemFree(*(CUdeviceptr *)buffer));
    return NULL;
}

/* One thread's free does not spoil another's capture. */
static void free_beside_capture(void)
{
    pthread_t thread;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr freed = new_block(1), kept = new_block(2);
    CU(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    mix(kept, kept, 3, stream);
    pthread_create(&thread, NULL, free_block, &freed);
    pthread_join(thread, NULL);
    CU(cuGraphLaunch(end_capture(stream), stream));
    crowd_out(stream);
    CU(cuStreamSynchronize(stream));
    print_device("kept", kept, block);
}

struct stray {
    CUfunction function;
    CUstream stream;
    CUdeviceptr target, source;
};

static void *launch_strays(void *argument)
{
    struct stray *stray = argument;
    void **arguments =
        ARGUMENTS(&stray->target, &stray->source, &words, &(uint32_t){1}, &kernel_ns);
    printf("launch %d\n", cuLaunchKernel(stray->function, 1, 1, 1, KIT_THREADS, 1, 1, 0,
                                         stray->stream, arguments, NULL));
    printf("memset %d\n", cuMemsetD8Async(stray->source, 9, block / 2, stray->stream));
    return NULL;
}

/* Calls that the driver may refuse: from a thread with no context, and with a block too large. */
static void stray_calls(void)
{
    pthread_t thread;
    struct stray stray = {kit_function(module, "mix"), new_stream(CU_STREAM_DEFAULT), new_block(1),
                          new_block(2)};
    crowd_out(NULL);
    pthread_create(&thread, NULL, launch_strays, &stray);
    pthread_join(thread, NULL);
    printf("too large %d\n",
           cuLaunchKernel(stray.function, 1, 1, 1, 1U << 20, 1, 1, 0, NULL,
                          ARGUMENTS(&stray.target, &stray.source, &words, &words, &words), NULL));
    crowd_out(NULL);
    print_device("target", stray.target, block);
    print_device("source", stray.source, block);
}

const struct scenario wait_scenarios[] = {{"free-waits", free_waits, true},
                                          {"unfollowed-work", unfollowed_work, false},
                                          {"query-after-copy", query_after_copy, false},
                                          {"gated-graph", gated_graph, false},
                                          {"gated-by-thread", gated_by_thread, false},
                                          {"free-beside-capture", free_beside_capture, false},
                                          {"stray-calls", stray_calls, false},
                                          {0}};
