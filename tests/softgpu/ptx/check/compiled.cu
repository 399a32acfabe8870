// What nvcc makes of NVIDIA's headers, checked against the same arithmetic on the host.
#include <cassert>
#include <cstdio>
#include <cstdlib>

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

namespace groups = cooperative_groups;

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

const unsigned count = 512, results = 16, side = 16;

__managed__ double computed[count][results];
__managed__ unsigned sums[count];
__managed__ __half left[side][side], right[side][side];
__managed__ float product[side][side];

struct shape {
    __host__ __device__ virtual double area() const = 0;
};

struct square : shape {
    double edge;
    __host__ __device__ double area() const override
    {
        return edge * edge;
    }
};

static __host__ __device__ __noinline__ double measure(const shape &given)
{
    return given.area();
}

static __host__ __device__ void compute(unsigned i, double *out)
{
    const double x = (i - 255.5) * 0.37;
    const float y = (float)x;
    const __int128 big = (__int128)(i * 0x9e3779b97f4a7c15) * 0x7fffffffffff;
    square tile;
    tile.edge = x;
    const double values[results] = {sin(x * 1e9),
                                    exp(x / 9),
                                    log(fabs(x)),
                                    pow(fabs(x), 0.3),
                                    erf(x / 50),
                                    atan2(x, 3.0),
                                    fmod(x, 0.7),
                                    cosf(y * 1e5F),
                                    expf(y / 9),
                                    tanhf(y / 50),
                                    __half2float(__float2half(y * y * 6) * __float2half(1e-6F)),
                                    __half2float(__float2half_rd(y)),
                                    __bfloat162float(__float2bfloat16(y) + __float2bfloat16(3)),
                                    (double)(long long)(big % 1000003),
                                    (double)llrint(x * 1e6),
                                    measure(tile)};
    for (unsigned k = 0; k < results; k++)
        out[k] = values[k];
}

static __global__ void compute_all()
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    compute(i, computed[i]);
}

// Each block sums what the next one wrote.
static __global__ void sum_across_grid()
{
    __shared__ unsigned staged[64];
    groups::grid_group grid = groups::this_grid();
    groups::thread_block block = groups::this_thread_block();
    sums[grid.thread_rank()] = (unsigned)grid.thread_rank();
    grid.sync();
    groups::memcpy_async(block, staged, &sums[(blockIdx.x + 1) % gridDim.x * 64], sizeof staged);
    groups::wait(block);
    auto tile = groups::tiled_partition<8>(block);
    unsigned sum = staged[threadIdx.x];
    for (unsigned distance = 1; distance < 8; distance *= 2)
        sum += tile.shfl_xor(sum, distance);
    grid.sync();
    sums[grid.thread_rank()] = sum;
}

static __global__ void multiply_by_fragments()
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, side, side, side, __half, row_major> a;
    fragment<matrix_b, side, side, side, __half, col_major> b;
    fragment<accumulator, side, side, side, float> c;
    load_matrix_sync(a, left[0], side);
    load_matrix_sync(b, right[0], side);
    fill_fragment(c, 1);
    mma_sync(c, a, b, c);
    store_matrix_sync(product[0], c, side, mem_row_major);
}

// The first eight columns alone.
static __global__ void multiply_by_tiles()
{
    __shared__ alignas(16) __half tiles[side][side];
    const unsigned lane = threadIdx.x, row = lane / 4, column = lane % 4 * 2;
    for (unsigned i = lane; i < side * side; i += 32)
        tiles[i / side][i % side] = left[i / side][i % side];
    __syncwarp();
    asm("{ .reg .b32 a<4>;\n"
        "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {a0, a1, a2, a3}, [%4];\n"
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {a0, a1, a2, a3},"
        " {%5, %6}, {%7, %7, %7, %7}; }"
        : "=f"(product[row][column]), "=f"(product[row][column + 1]),
          "=f"(product[row + 8][column]), "=f"(product[row + 8][column + 1])
        : "r"((unsigned)__cvta_generic_to_shared(&tiles[lane % side][lane / side * 8])),
          "r"(*(unsigned *)&right[row][column]), "r"(*(unsigned *)&right[row][column + 8]), "f"(1.F)
        : "memory");
}

static __global__ void speak(int limit)
{
    int *heap = new int(limit);
    printf("%s %d %5.2f %llx%%\n", "heard", *heap, 0.5, 1ULL << 40);
    delete heap;
    assert(limit < 0);
}

// The libraries of host and device may round differently. Results 7 to 9 are floats.
static void check_close(unsigned index, double value, double expected)
{
    if (fabs(value - expected) <= fabs(expected) * (index >= 7 && index <= 9 ? 1e-6 : 1e-14))
        return;
    fprintf(stderr, "result %u is %.17g, not %.17g\n", index, value, expected);
    exit(1);
}

static void check_product(void (*kernel)(), unsigned columns)
{
    memset(product, 0, sizeof product);
    kernel<<<1, 32>>>();
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    for (unsigned i = 0; i < side * columns; i++) {
        float sum = 1;
        for (unsigned k = 0; k < side; k++)
            sum += (float)left[i % side][k] * (float)right[i / side][k];
        REQUIRE(product[i % side][i / side] == sum);
    }
}

int main()
{
    compute_all<<<count / 64, 64>>>();
    REQUIRE(cudaLaunchCooperativeKernel((void *)sum_across_grid, count / 64, 64, NULL) == 0);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    for (unsigned i = 0; i < count; i++) {
        double expected[results];
        compute(i, expected);
        for (unsigned k = 0; k < results; k++)
            check_close(k, computed[i][k], expected[k]);
        REQUIRE(sums[i] == (i + 64) % count / 8 * 64 + 28);
    }
    for (unsigned i = 0; i < side * side; i++) {
        left[i / side][i % side] = (float)(i * 7 % 13);
        right[i / side][i % side] = (float)(i * 5 % 11);
    }
    check_product(multiply_by_fragments, side);
    check_product(multiply_by_tiles, side / 2);
    speak<<<1, 1>>>(42);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert);
}
