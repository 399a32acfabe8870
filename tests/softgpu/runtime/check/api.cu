// Each family of the runtime API, against values worked out on the host. It ends at the first
// wrong one. Under frugal its buffers are large enough to be paged.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <initializer_list>
#include <pthread.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define OK(call) EXPECT((call) == cudaSuccess)

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("line %d: %s (%s)\n", line, condition, cudaGetErrorName(cudaPeekAtLastError()));
    exit(1);
}

enum { COUNT = 4096, BYTES = COUNT * sizeof(int), THREADS = 128, BLOCKS = COUNT / THREADS };

__constant__ int offsets[4] = {1, 2, 3, 4};
__device__ int total;
__managed__ int tally = 5;

__global__ void add(int *values, int amount)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void use_variables(int index)
{
    __shared__ int staged[32];
    staged[threadIdx.x] = offsets[index];
    __syncthreads();
    atomicAdd(&total, staged[31 - threadIdx.x]);
    atomicAdd(&tally, 1);
}

static int *zeroed()
{
    int *values;
    OK(cudaMalloc(&values, BYTES));
    OK(cudaMemset(values, 0, BYTES));
    return values;
}

static bool all_equal(const int *values, int wanted)
{
    static int copy[COUNT];
    OK(cudaMemcpy(copy, values, BYTES, cudaMemcpyDefault));
    for (int value : copy)
        if (value != wanted)
            return false;
    return true;
}

static void devices()
{
    int count, device, threads;
    cudaDeviceProp properties;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDevice(&device));
    OK(cudaGetDeviceProperties(&properties, device));
    OK(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerBlock, device));
    EXPECT(count >= 1 && device == 0 && threads == 1024 && properties.warpSize == 32);
    EXPECT(properties.sharedMemPerBlock == 48 << 10 && properties.maxGridSize[1] == 65535);
    EXPECT(cudaSetDevice(count) == cudaErrorInvalidDevice);
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaSuccess);
}

static void errors()
{
    void *pointer = &pointer;
    OK(cudaMalloc(&pointer, 0));
    EXPECT(!pointer);
    OK(cudaFree(nullptr));
    add<<<0, THREADS>>>(nullptr, 1);
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
    EXPECT(cudaGetSymbolAddress(&pointer, (const void *)&pointer) == cudaErrorInvalidSymbol);
    EXPECT(cudaMemcpyToSymbol(total, &pointer, sizeof pointer) == cudaErrorInvalidValue);
    EXPECT(strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidValue") == 0);
    EXPECT(strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory") == 0);
}

static void launches()
{
    int *values = zeroed(), amount = 10, blocks, threads;
    void *arguments[] = {&values, &amount};
    cudaLaunchConfig_t configuration = {BLOCKS, THREADS, 0, nullptr, nullptr, 0};
    cudaKernel_t kernel;
    add<<<BLOCKS, THREADS>>>(values, 1);
    OK(cudaLaunchKernelEx(&configuration, add, values, 100));
    OK(cudaGetKernel(&kernel, add));
    OK(cudaLaunchKernel((const void *)kernel, BLOCKS, THREADS, arguments, 0, nullptr));
    EXPECT(all_equal(values, 111));

    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, use_variables));
    EXPECT(attributes.sharedSizeBytes == 32 * sizeof(int) && attributes.ptxVersion == 75);
    OK(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 1024, 0));
    EXPECT(blocks == 2);
    OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, add));
    EXPECT(threads == 1024);
}

static void variables()
{
    int value = 7;
    size_t size;
    OK(cudaMemcpyToSymbol(offsets, &value, sizeof value, sizeof value));
    use_variables<<<1, 32>>>(1);
    use_variables<<<1, 32>>>(3);
    OK(cudaMemcpyFromSymbol(&value, total, sizeof value));
    OK(cudaGetSymbolSize(&size, offsets));
    OK(cudaDeviceSynchronize());
    EXPECT(value == 32 * (7 + 4) && size == 4 * sizeof(int) && tally == 5 + 64);
}

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void host_memory()
{
    int *pinned, *managed, *device = zeroed();
    OK(cudaMallocHost(&pinned, BYTES));
    OK(cudaMallocManaged(&managed, BYTES));
    EXPECT(type_of(pinned) == cudaMemoryTypeHost && type_of(managed) == cudaMemoryTypeManaged);
    EXPECT(type_of(device + 1) == cudaMemoryTypeDevice);
    EXPECT(type_of(&pinned) == cudaMemoryTypeUnregistered);
    memset(managed, 0, BYTES);
    OK(cudaMemPrefetchAsync(managed, BYTES, {cudaMemLocationTypeDevice, 0}, 0));
    add<<<BLOCKS, THREADS>>>(managed, 3);
    OK(cudaMemcpyAsync(device, managed, BYTES, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost));
    add<<<BLOCKS, THREADS>>>(pinned, 1);
    OK(cudaDeviceSynchronize());
    EXPECT(managed[COUNT - 1] == 3 && pinned[COUNT - 1] == 4);
    OK(cudaFreeHost(pinned));
    OK(cudaFree(managed));
}

static void volumes()
{
    enum { WIDTH = 12, HEIGHT = 5, DEPTH = 3 };
    char host[DEPTH][HEIGHT][WIDTH], rows[2][4] = {"abc", "def"};
    cudaPitchedPtr volume;
    const cudaExtent whole = {WIDTH, HEIGHT, DEPTH};
    OK(cudaMalloc3D(&volume, whole));
    OK(cudaMemset3D(volume, '.', whole));
    char *corner = (char *)volume.ptr + (HEIGHT + 1) * volume.pitch + 2;
    OK(cudaMemcpy2D(corner, volume.pitch, rows, 4, 3, 2, cudaMemcpyHostToDevice));
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = volume;
    copy.dstPtr = {host, WIDTH, WIDTH, HEIGHT};
    copy.extent = whole;
    copy.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
    EXPECT(memcmp(host[1][1], "..abc.........def.......", 2 * WIDTH) == 0);
    EXPECT(host[DEPTH - 1][HEIGHT - 1][WIDTH - 1] == '.');

    cudaArray_t array;
    const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<unsigned char>();
    OK(cudaMallocArray(&array, &bytes, WIDTH, HEIGHT));
    OK(cudaMemcpy2DToArray(array, 1, 1, corner, volume.pitch, 3, 2, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy2DFromArray(host, WIDTH, array, 1, 2, 3, 1, cudaMemcpyDeviceToHost));
    EXPECT(memcmp(host, "def", 3) == 0);
    OK(cudaFreeArray(array));
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static void streams()
{
    cudaStream_t first, second;
    cudaEvent_t start, added;
    int *values, calls = 0;
    float milliseconds;
    OK(cudaStreamCreate(&first));
    OK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&added));
    OK(cudaEventRecord(start, first));
    OK(cudaMallocAsync(&values, BYTES, first));
    OK(cudaMemsetAsync(values, 0, BYTES, first));
    add<<<BLOCKS, THREADS, 0, first>>>(values, 2);
    OK(cudaEventRecord(added, first));
    OK(cudaStreamWaitEvent(second, added));
    add<<<BLOCKS, THREADS, 0, second>>>(values, 3);
    OK(cudaLaunchHostFunc(second, count_call, &calls));
    OK(cudaStreamSynchronize(second));
    OK(cudaEventElapsedTime(&milliseconds, start, added));
    EXPECT(calls == 1 && milliseconds > 0 && all_equal(values, 5));
    OK(cudaFreeAsync(values, second));
    OK(cudaStreamDestroy(first));
    OK(cudaStreamDestroy(second));
}

static void captured_graph()
{
    int *values = zeroed();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t node;
    cudaKernelNodeParams kernel;
    size_t count = 1;
    OK(cudaDeviceSynchronize());
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    add<<<BLOCKS, THREADS, 0, cudaStreamPerThread>>>(values, 4);
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    OK(cudaGraphGetNodes(graph, &node, &count));
    OK(cudaGraphKernelNodeGetParams(node, &kernel));
    EXPECT(kernel.func == (void *)add && kernel.gridDim.x == BLOCKS);
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, nullptr));

    int amount = 30;
    void *arguments[] = {&values, &amount};
    kernel.kernelParams = arguments;
    OK(cudaGraphExecKernelNodeSetParams(executable, node, &kernel));
    OK(cudaGraphLaunch(executable, nullptr));
    EXPECT(all_equal(values, 34));
}

static void built_graph()
{
    int *values = zeroed(), *copy = zeroed(), amount = 1;
    void *arguments[] = {&values, &amount};
    const cudaMemsetParams fill = {values, BYTES, 8, sizeof(int), COUNT, 1};
    const cudaKernelNodeParams kernel = {(void *)add, BLOCKS, THREADS, 0, arguments, nullptr};
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaGraphNode_t filled, added, copied;
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
    OK(cudaGraphAddKernelNode(&added, graph, &filled, 1, &kernel));
    OK(cudaGraphAddMemcpyNode1D(&copied, graph, &added, 1, copy, values, BYTES,
                                cudaMemcpyDeviceToDevice));
    OK(cudaGraphInstantiate(&executable, graph));
    OK(cudaGraphLaunch(executable, nullptr));
    EXPECT(all_equal(copy, 9));
    OK(cudaGraphExecDestroy(executable));
    OK(cudaGraphDestroy(graph));
}

static void several_passes()
{
    int *buffers[6];
    for (int *&values : buffers)
        values = zeroed();
    for (int amount : {1, 2})
        for (int *values : buffers)
            add<<<BLOCKS, THREADS>>>(values, amount);
    for (int *values : buffers) {
        EXPECT(all_equal(values, 3));
        OK(cudaFree(values));
    }
}

static void *add_six(void *values)
{
    add<<<BLOCKS, THREADS>>>((int *)values, 6);
    OK(cudaStreamSynchronize(nullptr));
    return nullptr;
}

static void another_thread()
{
    int *values = zeroed();
    pthread_t thread;
    OK(cudaStreamSynchronize(nullptr));
    EXPECT(pthread_create(&thread, nullptr, add_six, values) == 0);
    EXPECT(pthread_join(thread, nullptr) == 0 && all_equal(values, 6));
}

// Only the per-thread default stream can be captured.
static void default_stream()
{
    cudaError_t status = cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeRelaxed);
    cudaGraph_t graph;
    if (status == cudaSuccess)
        OK(cudaStreamEndCapture(nullptr, &graph));
    printf("default stream: %s\n", status == cudaSuccess ? "per thread" : "legacy");
}

int main(int argc, char **argv)
{
    for (auto family :
         {devices, errors, launches, variables, host_memory, volumes, streams, captured_graph,
          built_graph, several_passes, another_thread, default_stream})
        family();
    if (argc > 1 && strcmp(argv[1], "reset") == 0) {
        OK(cudaDeviceReset());
        launches();
    }
    puts("all right");
}
