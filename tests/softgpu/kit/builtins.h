/* CUDA's built-in names for the host, where a kernel runs as a grid of one thread. */
#ifndef FRUGAL_KIT_BUILTINS_H
#define FRUGAL_KIT_BUILTINS_H

#define __device__
#define __global__ static
#define __syncthreads() ((void)0)
#define atomicAdd(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define atomicOr(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)

static const struct {
    unsigned x, y, z;
} threadIdx = {0, 0, 0}, blockIdx = {0, 0, 0}, blockDim = {1, 1, 1}, gridDim = {1, 1, 1};

#endif
