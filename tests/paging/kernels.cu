#include "../softgpu/kit/kernel.h"

#define KERNEL_C extern "C" __global__ void

KERNEL_C poke(unsigned *x, unsigned value)
{
    *x = value;
}

KERNEL_C noise(float *x, unsigned count, unsigned seed, float scale)
{
    FOR_EACH (i, count) {
        x[i] = scale * ((((unsigned)i + seed * 7919) * 2654435761U >> 16) / 32768.0F - 1);
    }
}

KERNEL_C triad(float *a, const float *b, const float *c, float factor, unsigned count)
{
    FOR_EACH (i, count) {
        a[i] = b[i] + factor * c[i];
    }
}

// A rotation of each pair of amplitudes that differ in one bit.
KERNEL_C gate(float *state, unsigned bit, unsigned pairs)
{
    FOR_EACH (i, pairs) {
        size_t low = (i >> bit << (bit + 1)) | (i & ((1U << bit) - 1)), high = low | 1U << bit;
        float x = state[low], y = state[high];
        state[low] = 0.8F * x - 0.6F * y;
        state[high] = 0.6F * x + 0.8F * y;
    }
}

// Element (i, j) is at[i * row + j * column].
struct matrix {
    float *at;
    unsigned row, column;
};

// C = KEEP C + FACTOR A B, for A of M x K and B of K x N. Neighbouring threads differ in i.
KERNEL_C gemm(matrix c, matrix a, matrix b, unsigned m, unsigned n, unsigned k, float keep,
              float factor)
{
    FOR_EACH (element, m * n) {
        unsigned i = (unsigned)element % m, j = (unsigned)element / m;
        float sum = 0, *result = c.at + i * c.row + j * c.column;
        for (unsigned p = 0; p < k; p++)
            sum += a.at[i * a.row + p * a.column] * b.at[p * b.row + j * b.column];
        *result = factor * sum + (keep ? *result : 0);
    }
}

KERNEL_C add_diagonal(float *panel, unsigned width, unsigned leading, float value)
{
    FOR_EACH (j, width) {
        panel[j * leading + j] += value;
    }
}

// Cholesky's method on a panel whose diagonal starts at its first row. One block.
KERNEL_C factor_panel(float *panel, unsigned rows, unsigned width, unsigned leading)
{
    for (unsigned j = 0; j < width; j++) {
        float *column = panel + j * leading;
        for (unsigned i = j + threadIdx.x; i < rows; i += blockDim.x) {
            float sum = 0;
            for (unsigned k = 0; k < j; k++)
                sum += panel[k * leading + i] * panel[k * leading + j];
            column[i] -= sum;
        }
        __syncthreads();
        float root = sqrtf(column[j]);
        __syncthreads();
        for (unsigned i = j + threadIdx.x; i < rows; i += blockDim.x)
            column[i] /= root;
        __syncthreads();
    }
}

// Both pick a row by a number in device memory, so the arguments do not tell which.
KERNEL_C gather(float *x, const float *table, const unsigned *row, unsigned width)
{
    FOR_EACH (i, width) {
        x[i] = table[*row * width + i];
    }
}

KERNEL_C scatter(float *table, const float *x, const unsigned *row, unsigned width)
{
    FOR_EACH (i, width) {
        table[*row * width + i] = x[i];
    }
}

// Adds the mean of the cache's rows up to *LAST to X, and keeps X within bounds.
KERNEL_C attend(float *x, const float *cache, const unsigned *last, unsigned width)
{
    FOR_EACH (i, width) {
        float sum = 0;
        for (unsigned row = 0; row <= *last; row++)
            sum += cache[row * width + i];
        sum = x[i] + sum / (*last + 1);
        x[i] = sum / (1 + fabsf(sum));
    }
}
