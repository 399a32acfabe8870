// The benchmark's kernels. Each has one thread for each cell of a square.
#include <cuda_fp16.h>

#define BENCHMARK(name) extern "C" __global__ void name(float *out, const float *in, unsigned side)

static __device__ unsigned cell()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

BENCHMARK(stream)
{
    out[cell()] += 2 * in[cell()];
}

BENCHMARK(stencil)
{
    unsigned i = cell(), x = i % side, y = i / side;
    if (x && y && x < side - 1 && y < side - 1)
        out[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 4;
}

BENCHMARK(multiply)
{
    float sum = 0;
    for (unsigned k = 0; k < 64; k++)
        sum += in[cell() / side * side + k] * in[k * side + cell() % side];
    out[cell()] = sum;
}

BENCHMARK(reduce)
{
    __shared__ float sums[32];
    float sum = in[cell()];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < blockDim.x / 32)
        atomicAdd(out, sums[threadIdx.x]);
}

BENCHMARK(histogram)
{
    atomicAdd((unsigned *)out + (cell() * 2654435761U >> 20), 1);
}

// Collatz sequences, whose lengths differ from lane to lane.
BENCHMARK(diverge)
{
    unsigned steps = 0;
    for (unsigned n = cell() % 4096 + 1; n != 1; steps++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    out[cell()] = steps;
}

BENCHMARK(halves)
{
    __half2 pair = ((const __half2 *)in)[cell()];
    out[cell()] = __low2float(__hfma2(pair, pair, pair));
}
