#include "../../softgpu/kit/kernel.h"

KERNEL(spin, COST_NS(ns), (uint64_t, ns))
{
}

extern "C" __global__ void store(uint32_t *word, uint32_t value)
{
    *word = value;
}

// The next three visit every STRIDE-th of COUNT words.

extern "C" __global__ void fill(uint32_t *words, size_t count, size_t stride, uint32_t *)
{
    FOR_EACH (i, count / stride)
        words[i * stride] = 1;
}

extern "C" __global__ void increment(uint32_t *words, size_t count, size_t stride, uint32_t *)
{
    // Two threads share each word, so that an addition that is not atomic gets lost.
    FOR_EACH (i, 2 * count / stride)
        atomicAdd(&words[i / 2 * stride], 1);
}

extern "C" __global__ void sum(const uint32_t *words, size_t count, size_t stride, uint32_t *total)
{
    uint32_t own = 0;
    FOR_EACH (i, count / stride)
        own += words[i * stride];
    if (own)
        atomicAdd(total, own);
}
