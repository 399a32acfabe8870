// A 128-bit digest of device memory. It is a sum of per-word hashes, each keyed by the word's
// place, so any launch shape gives the same answer.
//
// The file is valid C too, given CUDA's built-in names, so that it can be built for the host.

#include "peek.h"

#ifdef __cplusplus
extern "C" {
#endif

// A bijection with full avalanche: a change to any one word always changes both sums.
static __device__ inline unsigned long long scramble(unsigned long long x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

// Adds the digest of COUNT words, which are a chunk's from number FIRST on, to SUMS[0] and SUMS[1].
// Blocks must be whole warps.
__global__ void frugal_digest(const unsigned long long *words, unsigned long long count,
                              unsigned long long first, unsigned long long *sums)
{
    unsigned long long low = 0, high = 0;
    unsigned long long stride = (unsigned long long)gridDim.x * blockDim.x;
    for (unsigned long long i = (unsigned long long)blockIdx.x * blockDim.x + threadIdx.x;
         i < count; i += stride) {
        unsigned long long mixed = scramble(words[i] + (first + i + 1) * 0x9e3779b97f4a7c15ULL);
        low += mixed;
        high += scramble(mixed ^ (first + i));
    }
#ifdef __CUDA_ARCH__
    for (int distance = 16; distance; distance /= 2) {
        low += __shfl_down_sync(~0U, low, distance);
        high += __shfl_down_sync(~0U, high, distance);
    }
    if (threadIdx.x % 32)
        return;
#endif
    atomicAdd(&sums[0], low);
    atomicAdd(&sums[1], high);
}

// One thread. Moves SUMS to ANSWER, in host memory, and clears them for the next digest. A copy
// would wait behind the chunks that are crossing the link.
__global__ void frugal_digest_publish(unsigned long long *sums, unsigned long long *answer)
{
    answer[0] = sums[0];
    answer[1] = sums[1];
    sums[0] = sums[1] = 0;
}

// One block. Looks for pointers to PEEK's targets in its windows, and writes only if it finds one.
__global__ void frugal_peek(const struct peek peek)
{
    for (unsigned window = 0; window < peek.window_count; window++) {
        const unsigned long long *words = (const unsigned long long *)peek.windows[window].start;
        unsigned count = (unsigned)(peek.windows[window].bytes / sizeof *words);
        for (unsigned i = threadIdx.x; i < count; i += blockDim.x) {
            unsigned long long word = words[i];
            if (word - peek.hull.start >= peek.hull.bytes)
                continue;
            for (unsigned target = 0; target < peek.target_count; target++)
                if (word - peek.targets[target].start < peek.targets[target].bytes)
                    atomicOr((unsigned *)peek.answer + window, 1U << target);
        }
    }
}

#ifdef __cplusplus
}
#endif
