/* Memsets, and the other calls on memory that take a stream. A size of 0 does nothing. */
#include "../call.h"

cudaError_t cudaMemset(void *pointer, int value, size_t bytes)
{
    if (!bytes)
        return cudaSuccess;
    return CALL(cuMemsetD8, device_address(pointer), (unsigned char)value, bytes);
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, cudaStream_t stream)
{
    if (!bytes)
        return cudaSuccess;
    return CALL(cuMemsetD8Async, device_address(pointer), (unsigned char)value, bytes, stream);
}

static char *slice(struct cudaPitchedPtr volume, size_t z)
{
    return (char *)volume.ptr + z * volume.pitch * volume.ysize;
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr volume, int value, struct cudaExtent extent)
{
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2D(slice(volume, z), volume.pitch, value, extent.width, extent.height));
    return cudaSuccess;
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr volume, int value, struct cudaExtent extent,
                              cudaStream_t stream)
{
    for (size_t z = 0; z < extent.depth; z++)
        TRY(cudaMemset2DAsync(slice(volume, z), volume.pitch, value, extent.width, extent.height,
                              stream));
    return cudaSuccess;
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return bytes ? CALL(cuMemAllocAsync, (CUdeviceptr *)pointer, bytes, stream) : cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream)
{
    REQUIRE(pointer);
    *pointer = NULL;
    if (!bytes)
        return cudaSuccess;
    return CALL(cuMemAllocFromPoolAsync, (CUdeviceptr *)pointer, bytes, pool, stream);
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream)
{
    return pointer ? CALL(cuMemFreeAsync, device_address(pointer), stream) : cudaSuccess;
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    return CALL(cuMemPrefetchAsync, device_address(pointer), bytes,
                (CUmemLocation){(CUmemLocationType)location.type, location.id}, flags, stream);
}
