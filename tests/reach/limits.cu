/* Programs that strain the limit, or share the card and the host with others. */
#include <cuda.h>

#include <cstring>
#include <optional>
#include <random>
#include <thread>

#include "common.h"

/* Its module is loaded at the first launch. */
__device__ Word large_variable[1 << 14];

extern "C" __global__ void update_beside_variable(Word *data, Change change)
{
    large_variable[threadIdx.x]++;
    change.apply(data);
}

static std::vector<Array> sweep_arrays(size_t count, size_t blocks = 1)
{
    std::vector<Array> arrays;
    while (arrays.size() < count)
        arrays.push_back(Array::filled(blocks));
    for (Array &array : arrays)
        array.stir();
    for (const Array &array : arrays)
        array.verify();
    return arrays;
}

/* Hundreds of allocations of less than a granule, of which some are freed and replaced. */
static void small()
{
    std::mt19937 generator(1);
    cudaStream_t stream = new_stream();
    std::vector<Array> arrays(400);
    for (int turn = 0; turn < 3; turn++)
        for (Array &array : arrays) {
            if (array.data && generator() % 4) {
                array.stir(stream);
                continue;
            }
            CUDA(option("pool", 0) ? cudaFreeAsync(array.data, stream) : cudaFree(array.data));
            size_t count = 100 + generator() % (words / 2 - 100), bytes = count * sizeof(Word);
            Word *data;
            CUDA(option("pool", 0) ? cudaMallocAsync(&data, bytes, stream)
                                   : cudaMalloc(&data, bytes));
            array = Array(data, count);
            array.fill(stream);
        }
    for (const Array &array : arrays) {
        CUdeviceptr base;
        size_t bytes;
        CUDA(cuMemGetAddressRange(&base, &bytes, (CUdeviceptr)array.data + 8));
        if (base != (CUdeviceptr)array.data || bytes != array.bytes())
            fail("an allocation of %zu bytes is said to have %zu", array.bytes(), bytes);
        array.verify(stream);
    }
}

static void late_module()
{
    std::vector<Array> arrays(48);
    for (Array &array : arrays) {
        array = Array::unwritten();
        array.upload();
    }
    CUDA(LAUNCH(update_beside_variable, 0, arrays[0].data, arrays[0].expect(arrays[0].stirring())));
    arrays[0].verify();
}

/* With kept=1 the first device keeps an allocation. */
static void second_device()
{
    Word *stray = allocate<Word>(words);
    if (!option("kept", 0))
        CUDA(cudaFree(stray));
    CUDA(cudaSetDevice(1));
    sweep_arrays(32);
}

/* It fits the host only if the copies of chunks that are on the device are given up. */
static void pins_late()
{
    std::vector<Array> arrays = sweep_arrays(96);
    for (size_t freed = option("frees", 0); freed--; arrays.pop_back())
        CUDA(cudaFree(arrays.back().data));
    CUDA(cudaDeviceSynchronize());
    allocate_pinned<char>(option("pins", 1) * block);
    for (Array &array : arrays)
        array.stir();
    for (const Array &array : arrays)
        array.verify();
}

static float milliseconds_since_last()
{
    static cudaEvent_t last, now;
    float milliseconds = 0;
    std::swap(last, now);
    CUDA(cudaEventCreate(&now));
    CUDA(cudaEventRecord(now));
    CUDA(cudaEventSynchronize(now));
    if (last)
        CUDA(cudaEventElapsedTime(&milliseconds, last, now));
    return milliseconds;
}

static std::vector<Word *> allocate_scraps()
{
    std::vector<Word *> scraps(24);
    for (Word *&scrap : scraps)
        scrap = allocate<Word>(256);
    return scraps;
}

static void free_scraps(const std::vector<Word *> &scraps)
{
    cudaStream_t stream = new_stream();
    for (Word *scrap : scraps)
        CUDA(cudaFreeAsync(scrap, stream));
    CUDA(cudaStreamSynchronize(stream));
}

static void trim(int device)
{
    cudaMemPool_t pool;
    CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
    CUDA(cudaMemPoolTrimTo(pool, 0));
}

static void trims_during_reset()
{
    for (int i = 0; i < 100; i++) {
        free_scraps(allocate_scraps());
        std::thread other([] {
            CUDA(cudaSetDevice(1));
            trim(1);
        });
        std::this_thread::sleep_for(std::chrono::microseconds(i % 10 * 30));
        CUDA(cudaDeviceReset());
        other.join();
    }
}

/* Does what each line of its input says, and answers with the line's number and the time since the
 * last.
 */
static void obey()
{
    std::vector<Array> arrays;
    std::optional<Gate> gate;
    char line[32];
    for (int number = 1; fgets(line, sizeof line, stdin); number++) {
        if (strcmp(line, "work\n") == 0 && arrays.empty()) {
            arrays = sweep_arrays(16, 8);
        } else if (strcmp(line, "work\n") == 0) {
            for (Array &array : arrays)
                array.stir();
            for (const Array &array : arrays)
                array.verify();
        } else if (strcmp(line, "shut\n") == 0) {
            cudaStream_t stream = new_stream();
            gate.emplace(stream);
            arrays[0].stir(stream);
        } else if (strcmp(line, "open\n") == 0) {
            gate->open_and_wait();
        } else if (strcmp(line, "free\n") == 0) {
            for (; !arrays.empty(); arrays.pop_back())
                CUDA(cudaFree(arrays.back().data));
        } else if (strcmp(line, "scraps\n") == 0) {
            cudaStream_t gated = new_stream();
            Word *first = allocate<Word>(256);
            std::vector<Word *> scraps = allocate_scraps();
            gate.emplace(gated);
            CUDA(cudaFreeAsync(first, gated));
            free_scraps(scraps);
        } else if (strcmp(line, "trim\n") == 0) {
            trim(0);
        }
        printf("%d %.0f\n", number, milliseconds_since_last());
        fflush(stdout);
    }
}

static void free_memory()
{
    size_t available, total;
    CUDA(cudaMemGetInfo(&available, &total));
    printf("%zu\n", available);
}

/* Thousands of allocations of a few bytes; and then many more, of which few last. */
static void tiny()
{
    std::vector<Array> kept;
    for (int i = 0; i < 6000; i++) {
        Array array(allocate<Word>(4), 4);
        Word first;
        CUDA(cudaMemcpy(&first, array.data, sizeof first, cudaMemcpyDeviceToHost));
        if (first == 0x01010101)
            fail("an allocation shows another's bytes");
        if (i < 600 || i % 16 == 0) {
            array.upload();
            kept.push_back(array);
            continue;
        }
        CUDA(cudaMemset(array.data, 1, array.bytes()));
        CUDA(cudaFree(array.data));
    }
    for (const Array &array : kept)
        array.verify();
}

/* Slots come and go while a user of their slab waits for the host, in a way that no hook sees. */
static void tiny_held_up()
{
    cudaStream_t waiting = new_stream(), other = new_stream();
    for (int i = 0; i < 600; i++) {
        allocate<Word>(4);
        CUDA(cudaFree(allocate<Word>(4)));
    }
    Array first(nullptr, 256);
    CUDA(cudaMallocAsync(&first.data, first.bytes(), waiting));
    first.fill(waiting);

    CUcontext second;
    CUevent opened;
    CUDA(cuCtxCreate(&second, nullptr, 0, 0));
    Gate gate(new_stream(CU_STREAM_DEFAULT));
    CUDA(cuEventCreate(&opened, CU_EVENT_DISABLE_TIMING));
    CUDA(cuEventRecord(opened, CU_STREAM_LEGACY));
    CUDA(cuCtxPopCurrent(nullptr));
    CUDA(cuStreamWaitEvent(waiting, opened, 0));
    first.stir(waiting);

    for (int i = 0; i < 64; i++) {
        Word *data;
        CUDA(cudaMallocAsync(&data, first.bytes(), other));
        if (i % 8)
            CUDA(cudaFreeAsync(data, other));
    }
    gate.open_and_wait();
    first.verify(waiting);
}

static void retains()
{
    std::vector<Array> arrays = sweep_arrays(4);
    std::vector<std::thread> threads(4);
    for (std::thread &thread : threads)
        thread = std::thread([] {
            CUcontext context;
            for (int i = 0; i < 1000; i++) {
                CUDA(cuDevicePrimaryCtxRetain(&context, 0));
                CUDA(cuDevicePrimaryCtxRelease(0));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    arrays[0].verify();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"small", small},
                         {"late-module", late_module},
                         {"second-device", second_device},
                         {"sweep", [] { sweep_arrays(96); }},
                         {"pins-late", pins_late},
                         {"obey", obey},
                         {"trims-during-reset", trims_during_reset},
                         {"tiny", tiny},
                         {"tiny-held-up", tiny_held_up},
                         {"retains", retains},
                         {"free-memory", free_memory}});
}
