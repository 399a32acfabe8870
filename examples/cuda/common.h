// What the CUDA examples share: arguments, errors, repeatable input and the closing report.
//
// Standard output depends on the arguments and the kind of GPU alone, so that two runs can be
// compared with cmp. The time goes to standard error.
#ifndef EXAMPLES_CUDA_COMMON_H
#define EXAMPLES_CUDA_COMMON_H

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <vector>

// The runtime, cuBLAS and cuSOLVER all return 0 for success.
#define CHECK(call) check_status((call), #call, __FILE__, __LINE__)

inline void check_status(int status, const char *call, const char *file, int line)
{
    if (status == 0)
        return;
    fprintf(stderr, "%s:%d: %s returned %d (last CUDA error: %s)\n", file, line, call, status,
            cudaGetErrorString(cudaGetLastError()));
    exit(1);
}

[[noreturn]] inline void misuse(const char *usage)
{
    fprintf(stderr, "usage: %s\n", usage);
    exit(2);
}

inline int number(const char *text, int least, int most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most) {
        fprintf(stderr, "'%s' is not a whole number from %d to %d\n", text, least, most);
        exit(2);
    }
    return (int)value;
}

template <typename Element> Element *allocate(size_t count)
{
    void *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(Element)));
    return (Element *)memory;
}

// Every kernel is a loop over its elements, so any launch shape serves.
#define FOR_EACH(i, count)                                                                         \
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < (count);                    \
         i += (size_t)gridDim.x * blockDim.x)

template <typename... Parameters, typename... Arguments>
void launch(void (*kernel)(Parameters...), size_t elements, cudaStream_t stream,
            Arguments... arguments)
{
    const unsigned threads = 256,
                   blocks = (unsigned)std::min<size_t>(elements / (8 * threads) + 1, 2048);
    kernel<<<blocks, threads, 0, stream>>>(arguments...);
    CHECK(cudaGetLastError());
}

__host__ __device__ inline unsigned long long mix(unsigned long long key)
{
    for (int pass = 0; pass < 3; pass++)
        key = (key ^ key >> 32) * 0xd1342543de82ef95ULL + 1;
    return key ^ key >> 32;
}

// Uniform from -1/2 to 1/2, and the same for the same key.
__host__ __device__ inline double noise(unsigned long long key)
{
    return (double)(mix(key) >> 11) / (double)(1ULL << 53) - 0.5;
}

// Whole numbers add to the same sum in any order, so threads and streams cannot disturb it.
static __global__ void add_to_checksum(const unsigned *words, size_t count, unsigned long long part,
                                       unsigned long long *checksum)
{
    unsigned long long sum = 0;
    FOR_EACH (i, count)
        sum += mix(mix(part * count + i) ^ words[i]);
    atomicAdd(checksum, sum);
}

// The timed part of a program, and a checksum of every bit of its result.
class Run
{
  public:
    void start()
    {
        CHECK(cudaEventCreate(&started));
        CHECK(cudaEventCreate(&finished));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaEventRecord(started));
        CHECK(cudaMemset(checksum, 0, sizeof *checksum));
        CHECK(cudaDeviceSynchronize());
    }

    // PART tells apart results of one size.
    template <typename Element>
    void add(const Element *result, size_t count, size_t part, cudaStream_t stream = 0)
    {
        const size_t words = count * sizeof(Element) / sizeof(unsigned);
        launch(add_to_checksum, words, stream, (const unsigned *)result, words, part, checksum);
    }

    // Returns the program's exit status.
    int finish(bool correct)
    {
        unsigned long long sum;
        CHECK(cudaMemcpy(&sum, checksum, sizeof sum, cudaMemcpyDeviceToHost));
        float milliseconds;
        CHECK(cudaEventRecord(finished));
        CHECK(cudaEventSynchronize(finished));
        CHECK(cudaEventElapsedTime(&milliseconds, started, finished));
        fprintf(stderr, "elapsed %.3f ms\n", milliseconds);
        printf("checksum %016llx\nthe answer is %s\n", sum, correct ? "right" : "WRONG");
        return !correct;
    }

  private:
    unsigned long long *checksum = allocate<unsigned long long>(1);
    cudaEvent_t started = nullptr, finished = nullptr;
};

#endif
