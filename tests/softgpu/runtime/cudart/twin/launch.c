/* Launching kernels, and handing out the driver's own entry points. */
#include "../registry.h"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif

enum { MOST_THREADS = 1024, MOST_BLOCK_DEPTH = 64, MOST_GRID_HEIGHT = 65535 };

static cudaError_t prepare(const void *function, dim3 grid, dim3 block, CUfunction *handle)
{
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    REQUIRE_OR(threads && threads <= MOST_THREADS && block.z <= MOST_BLOCK_DEPTH,
               cudaErrorInvalidConfiguration);
    REQUIRE_OR(grid.x && grid.y && grid.z && grid.x <= INT32_MAX && grid.y <= MOST_GRID_HEIGHT &&
                   grid.z <= MOST_GRID_HEIGHT,
               cudaErrorInvalidConfiguration);
    return registry_kernel(function, (CUkernel *)handle);
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    CUfunction handle;
    TRY(prepare(function, grid, block, &handle));
    return CALL(cuLaunchKernel, handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                (unsigned)shared, stream, arguments, NULL);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                        void **arguments, size_t shared, cudaStream_t stream)
{
    CUfunction handle;
    TRY(prepare(function, grid, block, &handle));
    return CALL(cuLaunchCooperativeKernel, handle, grid.x, grid.y, grid.z, block.x, block.y,
                block.z, (unsigned)shared, stream, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                void **arguments)
{
    CUfunction handle;
    REQUIRE(given);
    TRY(prepare(function, given->gridDim, given->blockDim, &handle));
    CUlaunchConfig launch = {.gridDimX = given->gridDim.x,
                             .gridDimY = given->gridDim.y,
                             .gridDimZ = given->gridDim.z,
                             .blockDimX = given->blockDim.x,
                             .blockDimY = given->blockDim.y,
                             .blockDimZ = given->blockDim.z,
                             .sharedMemBytes = (unsigned)given->dynamicSmemBytes,
                             .hStream = given->stream,
                             .attrs = (CUlaunchAttribute *)given->attrs,
                             .numAttrs = given->numAttrs};
    return CALL(cuLaunchKernelEx, &launch, handle, arguments, NULL);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *result)
{
    return QUERY(cuGetProcAddress, name, function, (int)version, flags ? flags : STREAM_FLAVOUR,
                 (CUdriverProcAddressQueryResult *)result);
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    enum cudaDriverEntryPointQueryResult *result)
{
    return cudaGetDriverEntryPointByVersion(name, function, DRIVER_API_VERSION, flags, result);
}
