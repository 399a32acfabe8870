/* Preloaded, times each stream-ordered allocation and free by the calling thread's CPU clock, and
 * at exit writes their means to the file $ALLOCATION_COST. The first half of the calls is left out,
 * as warming up. The times include the stand-in runtime's and the software driver's. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_CALLS = 1 << 20 };

static struct calls {
    atomic_size_t count;
    uint64_t ns[MOST_CALLS];
} allocations, frees, readings;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void note(struct calls *calls, uint64_t start)
{
    uint64_t ns = now() - start;
    size_t index = calls->count++;
    if (index < MOST_CALLS)
        calls->ns[index] = ns;
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream)
{
    __typeof__(&cudaMallocAsync) real = dlsym(RTLD_NEXT, __func__);
    note(&readings, now());
    uint64_t start = now();
    cudaError_t status = real(pointer, bytes, stream);
    note(&allocations, start);
    return status;
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    __typeof__(&cudaFreeAsync) real = dlsym(RTLD_NEXT, __func__);
    uint64_t start = now();
    cudaError_t status = real(pointer, stream);
    note(&frees, start);
    return status;
}

static double mean_us(const struct calls *calls)
{
    size_t count = calls->count < MOST_CALLS ? calls->count : MOST_CALLS, first = count / 2;
    double sum = 0;
    for (size_t i = first; i < count; i++)
        sum += (double)calls->ns[i];
    return sum / 1e3 / (double)(count - first);
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("ALLOCATION_COST");
    FILE *file = path && allocations.count && frees.count ? fopen(path, "w") : NULL;
    if (!file)
        return;
    double reading = mean_us(&readings);
    fprintf(file, "%.1f us an allocation, %.1f us a free\n", mean_us(&allocations) - reading,
            mean_us(&frees) - reading);
    fclose(file);
}
