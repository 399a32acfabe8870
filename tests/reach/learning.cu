/* Jobs for frugal to learn. Each has eight arrays, and goes on until a file appears. */
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "common.h"

static std::vector<Array> arrays;

extern "C" __global__ void combine(Word *data, const Word *other, size_t count)
{
    FOR_EACH (i, count)
        data[i] = mixed(data[i], other[i]);
}

extern "C" __global__ void decode(uint64_t encoded, Change change)
{
    change.apply((Word *)~encoded);
}

extern "C" __global__ void follow_any(Word *const *table, size_t at, Change change)
{
    if (table[at])
        change.apply(table[at]);
}

extern "C" __global__ void follow_any_texel(cudaTextureObject_t texture, int at, Change change)
{
    uint2 halves = tex1Dfetch<uint2>(texture, at);
    if (halves.y)
        change.apply((Word *)((uintptr_t)halves.y << 32 | halves.x));
}

static void fill_arrays()
{
    for (int i = 0; i < 8; i++)
        arrays.push_back(Array::filled());
}

static void stir_all()
{
    for (Array &array : arrays)
        array.stir();
}

static void combine_two(Array &array, const Array &other)
{
    CUDA(LAUNCH(combine, 0, array.data, other.data, words));
    for (size_t i = 0; i < words; i++)
        array.model[i] = mixed(array.model[i], other.model[i]);
}

static void verify_arrays()
{
    for (const Array &array : arrays)
        array.verify();
}

/* One loop for turns=N or until=FILE, and another up to then=FILE. */
static void phases()
{
    fill_arrays();
    for (long turn = 0; turn < option("turns", 0) || is_before("until"); turn++)
        stir_all();
    while (is_before("then"))
        for (size_t i = 1; i < arrays.size(); i++)
            combine_two(arrays[i], arrays[i - 1]);
    verify_arrays();
}

/* Each iteration has a peak, and then a long inner loop that needs little. */
static void nested()
{
    fill_arrays();
    while (is_before("until")) {
        Array large = Array::filled(8);
        CUDA(cudaFree(large.data));
        for (int i = 0; i < 28; i++) {
            combine_two(arrays[0], arrays[1]);
            usleep(10000);
        }
        stir_all();
    }
    verify_arrays();
}

static void no_loop()
{
    fill_arrays();
    for (Word step = 1, state = 1; step < option("steps", 12); step++) {
        state = mixed(state, step);
        size_t one = state >> 8 & 7, other = (one + 1 + (state >> 16) % 7) % 8;
        combine_two(arrays[one], arrays[other]);
    }
    verify_arrays();
}

/* Threads that launch kernels and graphs at their own pace, each in its stream. */
static void threads()
{
    fill_arrays();
    std::vector<std::thread> workers;
    Change change = arrays[0].stirring();
    std::vector<cudaGraphExec_t> graphs;
    for (size_t first = 0; first < arrays.size(); first += 4)
        graphs.push_back(instantiate(capture([&](cudaStream_t into) {
            for (size_t i = first; i < first + 3; i++)
                CUDA(LAUNCH(update, into, arrays[i].data, change));
        })));
    CUDA(cudaDeviceSynchronize());
    for (size_t first = 0; first < arrays.size(); first += 4)
        workers.emplace_back([=, stream = new_stream()] {
            do {
                CUDA(cudaGraphLaunch(graphs[first / 4], stream));
                CUDA(LAUNCH(update, stream, arrays[first + 3].data, change));
                for (size_t i = first; i < first + 4; i++)
                    arrays[i].expect(change);
            } while (is_before("until"));
            CUDA(cudaStreamSynchronize(stream));
        });
    for (std::thread &worker : workers)
        worker.join();
    verify_arrays();
}

/* Beside the loop, other threads capture and launch graphs, allocate, and export what they use. */
static void turmoil()
{
    fill_arrays();
    Change change = arrays[0].stirring();
    auto use = [&](Array &array, cudaStream_t stream) {
        CUDA(LAUNCH(update, stream, array.data, array.expect(change)));
    };
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    CUDA(cudaDeviceSynchronize());
    std::thread captures([&] {
        while (is_before("until")) {
            cudaGraphExec_t graph = instantiate(capture([&](cudaStream_t into) {
                use(arrays[0], into);
                usleep(2000);
                use(arrays[1], into);
            }));
            CUDA(cudaGraphLaunch(graph, streams[0]));
            CUDA(cudaGraphExecDestroy(graph));
        }
    });
    std::thread allocates([&] {
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
        for (int turn = 0; is_before("until"); turn++) {
            bool exports = turn % 2;
            Array array(nullptr, words);
            CUDA(exports ? cudaMalloc(&array.data, block)
                         : cudaMallocAsync(&array.data, block, streams[1]));
            CUDA(LAUNCH(update, streams[1], array.data, array.expect({words, 1, true})));
            cudaIpcMemHandle_t handle;
            if (exports)
                CUDA(cudaIpcGetMemHandle(&handle, array.data));
            use(array, streams[1]);
            array.verify(streams[1]);
            CUDA(exports ? cudaFree(array.data) : cudaFreeAsync(array.data, streams[1]));
        }
    });
    while (is_before("until"))
        for (size_t i = 2; i < arrays.size(); i++)
            use(arrays[i], streams[2]);
    captures.join();
    allocates.join();
    CUDA(cudaDeviceSynchronize());
    verify_arrays();
}

/* No scan can see this pointer. With WILD set it leads nowhere, in any run. */
static void encoded()
{
    Array hidden = Array::filled();
    fill_arrays();
    for (int turn = 0; turn < 8; turn++) {
        stir_all();
        uint64_t address = getenv("WILD") ? 8 : (uint64_t)hidden.data;
        CUDA(LAUNCH(decode, 0, ~address, hidden.expect(hidden.stirring())));
        if (cudaStreamSynchronize(0) != cudaSuccess)
            abort();
    }
    hidden.verify();
}

static void posted_late()
{
    Word **entry;
    CUDA(cudaMallocManaged(&entry, sizeof *entry));
    *entry = nullptr;
    link_late(
        [&](Word *data) {
            CUDA(cudaDeviceSynchronize());
            *entry = data;
        },
        [&](Change change) { CUDA(LAUNCH(follow_any, 0, entry, 0, change)); });
}

static void uploaded_late()
{
    Table table;
    link_late(
        [&](Word *data) { table.upload(data); },
        [&](Change change) { CUDA(LAUNCH(follow_any, 0, table.entries, table.last, change)); });
}

static void textured_late()
{
    Table table;
    cudaTextureObject_t texture = table.texture();
    link_late(
        [&](Word *data) { CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, data)); },
        [&](Change change) { CUDA(LAUNCH(follow_any_texel, 0, texture, table.last, change)); });
}

/* A kernel stores a pointer in each turn, and first did so while the job still fitted. */
static void stored_again()
{
    Table table, empty, *read = &empty;
    Word *stored = allocate<Word>(words);
    auto put = [&] { CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, stored)); };
    put();
    link_late(
        [&](Word *data) {
            stored = data;
            read = &table;
        },
        [&](Change change) {
            put();
            crowd_out();
            CUDA(LAUNCH(follow_any, 0, read->entries, table.last, change));
        });
}

/* Its last work waits for an exit handler, which runs after the shim's. */
static void leaves_gated()
{
    static Gate *gate;
    cudaStream_t stream = new_stream();
    atexit([] { gate->open_and_wait(); });
    phases();
    gate = new Gate(stream);
}

/* Work waits for this thread in a way that the shim cannot see, as a persistent kernel does: it is
 * behind a gate on the second device. That is a repeated kernel, or with before=1 comes before one.
 * With pages=1 an evicted array is used next. Another thread is busy until all has been issued. */
static void held_up()
{
    cudaEvent_t opened;
    CUDA(cudaSetDevice(0));
    fill_arrays();
    cudaStream_t stream = new_stream(), beside = new_stream(), busy = new_stream();
    Array &array = arrays[0], &cleared = arrays[1];
    auto clear = [&](cudaStream_t in) { CUDA(cudaMemsetAsync(cleared.data, 0, 4, in)); };
    clear(stream);
    cleared.model[0] = 0;
    auto launch = [&](cudaStream_t in) {
        CUDA(LAUNCH(combine, in, array.data, array.data, words));
        for (Word &word : array.model)
            word = mixed(word, word);
    };
    launch(stream);
    CUDA(cudaDeviceSynchronize());

    CUDA(cudaSetDevice(1));
    cudaStream_t gated = new_stream();
    CUDA(cudaEventCreate(&opened));
    Gate gate(gated);
    CUDA(cudaEventRecord(opened, gated));
    CUDA(cudaSetDevice(0));
    CUDA(cudaStreamWaitEvent(stream, opened));
    std::atomic<bool> is_issued{false};
    std::thread other([&] {
        for (; !is_issued; usleep(20000)) {
            clear(busy);
            CUDA(cudaStreamSynchronize(busy));
        }
    });
    if (option("before", 0))
        clear(stream);
    launch(option("before", 0) ? beside : stream);
    if (option("pages", 0))
        arrays[2].stir(beside);
    is_issued = true;
    other.join();
    gate.open_and_wait();
    CUDA(cudaDeviceSynchronize());
    verify_arrays();
}

/* A profiler of the program's own, which is linked to CUPTI, or with opens=1 opens it. */
static void profiler()
{
    void *library = dlopen("libcupti.so.13", RTLD_LAZY), *subscriber;
    auto subscribe = (int (*)(void **, void *, void *))dlsym(
        option("opens", 0) ? library : RTLD_DEFAULT, "cuptiSubscribe");
    phases();
    CUDA(subscribe(&subscriber, nullptr, nullptr));
    for (int turn = 0; turn < 8; turn++)
        stir_all();
    verify_arrays();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"phases", phases},
                         {"no-loop", no_loop},
                         {"nested", nested},
                         {"threads", threads},
                         {"turmoil", turmoil},
                         {"encoded", encoded},
                         {"posted-late", posted_late},
                         {"uploaded-late", uploaded_late},
                         {"textured-late", textured_late},
                         {"stored-again", stored_again},
                         {"leaves-gated", leaves_gated},
                         {"held-up", held_up},
                         {"profiler", profiler}});
}
