// Kernels for driver-API test programs. Include it in the one .cu file of a program:
//
//     KERNEL(scale, COST_NS(0), (float *, x), (float, factor), (unsigned, count))
//     {
//         FOR_EACH(i, count) {
//             x[i] *= factor;
//         }
//     }
//
// Any other extern "C" kernel serves as well.
#ifndef FRUGAL_KIT_KERNEL_H
#define FRUGAL_KIT_KERNEL_H

#include <cuda.h>
#include <math.h>
#include <stdint.h>

// Shares the numbers below COUNT among the threads of the grid.
#define FOR_EACH(i, count)                                                                         \
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < (count);                    \
         i += (size_t)gridDim.x * blockDim.x)

// With COST_NS, a kernel watches the clock until that long after its start, on a GPU too. The other
// two do nothing: a kernel's time comes from what it executes.
struct kit_cost {
    double ns, flops, bytes;
};
#define COST_NS(value) (kit_cost{(double)(value), 0, 0})
#define COST_FLOPS(value) COST_NS(0)
#define COST_BYTES(value) COST_NS(0)

// KIT_LIST(M, pairs...) is M applied to each of one to eight pairs, with commas between.
#define KIT_NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define KIT_LIST(m, ...)                                                                           \
    KIT_NINTH(__VA_ARGS__, KIT_8, KIT_7, KIT_6, KIT_5, KIT_4, KIT_3, KIT_2, KIT_1, )(m, __VA_ARGS__)
#define KIT_1(m, pair) m pair
#define KIT_2(m, pair, ...) m pair, KIT_1(m, __VA_ARGS__)
#define KIT_3(m, pair, ...) m pair, KIT_2(m, __VA_ARGS__)
#define KIT_4(m, pair, ...) m pair, KIT_3(m, __VA_ARGS__)
#define KIT_5(m, pair, ...) m pair, KIT_4(m, __VA_ARGS__)
#define KIT_6(m, pair, ...) m pair, KIT_5(m, __VA_ARGS__)
#define KIT_7(m, pair, ...) m pair, KIT_6(m, __VA_ARGS__)
#define KIT_8(m, pair, ...) m pair, KIT_7(m, __VA_ARGS__)

// How a kernel's body takes a parameter. A tensor map works only where the launch put it.
template <typename T> struct kit_passed {
    using given = const T;
    using taken = T;
};
template <> struct kit_passed<CUtensorMap> {
    using given = const CUtensorMap;
    using taken = const CUtensorMap &;
};
#define TENSOR_MAP CUtensorMap
#define KIT_GIVEN(type, name) __grid_constant__ kit_passed<type>::given name
#define KIT_TAKEN(type, name) kit_passed<type>::taken name
#define KIT_NAME(type, name) name

// Heads a kernel: KERNEL(name, cost, (type, parameter)...).
#define KERNEL(name, cost, ...)                                                                    \
    static __device__ __forceinline__ void name##_body(KIT_LIST(KIT_TAKEN, __VA_ARGS__));          \
    extern "C" __global__ void name(KIT_LIST(KIT_GIVEN, __VA_ARGS__))                              \
    {                                                                                              \
        const uint64_t kit_ns = (uint64_t)(cost).ns;                                               \
        const bool kit_waits = kit_ns && blockIdx.x == 0 && threadIdx.x == 0;                      \
        const uint64_t kit_start = kit_waits ? kit_clock() : 0;                                    \
        name##_body(KIT_LIST(KIT_NAME, __VA_ARGS__));                                              \
        if (kit_waits)                                                                             \
            kit_wait_until(kit_start + kit_ns);                                                    \
    }                                                                                              \
    static __device__ __forceinline__ void name##_body(KIT_LIST(KIT_TAKEN, __VA_ARGS__))

// A module's variables, which start as zero.
#define DEVICE_VARIABLE(type, name) __device__ type name
#define CONSTANT_VARIABLE(type, name) __constant__ type name
#define VARIABLE(name) name

// The software driver charges for a look at the clock, unless the warp has just slept.
static __device__ inline uint64_t kit_clock(unsigned sleep_ns = 0)
{
    uint64_t now;
    asm volatile("nanosleep.u32 %1; mov.u64 %0, %%globaltimer;" : "=l"(now) : "r"(sleep_ns));
    return now;
}

static __device__ inline void kit_wait_until(uint64_t end)
{
    const uint64_t longest_sleep_ns = 1000000;
    for (uint64_t now = kit_clock(); now < end;)
        now = kit_clock((unsigned)(end - now < longest_sleep_ns ? end - now : longest_sleep_ns));
}

static __device__ inline void kit_delay(uint64_t ns)
{
    kit_wait_until(kit_clock() + ns);
}

// Reads a texture object over linear 32-bit unsigned words.
static __device__ inline uint32_t kit_texture_word(CUtexObject texture, size_t index)
{
    return tex1Dfetch<unsigned>(texture, (int)index);
}

#if __CUDA_ARCH__ >= 900
// Reads through a parameter of type TENSOR_MAP: one dimension of 32-bit unsigned words, with a box
// of 4. One thread a block may call it.
static __device__ inline uint32_t kit_tensor_word(const CUtensorMap *map, size_t index)
{
    __shared__ alignas(128) uint32_t box[4];
    __shared__ uint64_t arrival;
    unsigned to = (unsigned)__cvta_generic_to_shared(box);
    unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrival);
    asm volatile("{ .reg .pred done;\n"
                 "mbarrier.init.shared.b64 [%1], 1;\n"
                 "fence.proxy.async;\n"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 16;\n"
                 "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%2, {%3}], [%1];\n"
                 "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0;\n"
                 "@!done bra again;\n"
                 "mbarrier.inval.shared.b64 [%1]; }" ::"r"(to),
                 "r"(barrier), "l"(map), "r"((int)(index / 4 * 4))
                 : "memory");
    return box[index % 4];
}
#endif

#endif
