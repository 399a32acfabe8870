#define EACH(i, count)                                                                             \
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (count);                          \
         i += gridDim.x * blockDim.x)

extern "C" __global__ void mix(unsigned *to, const unsigned *from, unsigned count)
{
    EACH(i, count) to[i] = 3 * to[i] + from[i] + 1;
}

/* Named as the kernel of PyTorch's default optimizers is. */
extern "C" __global__ void multi_tensor_apply(unsigned *all, unsigned count)
{
    EACH(i, count) all[i]++;
}

/* Some rows of each column of a matrix. */
extern "C" __global__ void scale_rows(unsigned *matrix, unsigned rows, unsigned columns,
                                      unsigned leading)
{
    EACH(i, rows * columns) matrix[i / rows * leading + i % rows] *= 5;
}

extern "C" __global__ void append(unsigned *cache, unsigned position)
{
    cache[position] = position + 1;
}

/* Reads through an address that no scan can recognise, and ignores a pointer that it is passed. */
extern "C" __global__ void reach(unsigned *to, unsigned long long complement, unsigned *,
                                 unsigned count)
{
    EACH(i, count) to[i] += ((const unsigned *)~complement)[i];
}
