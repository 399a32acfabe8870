/* Allocation, and questions about pointers. Unlike the driver, the runtime accepts a size of 0. */
#include <string.h>

#include "base/array.h"
#include "call.h"

/* The widest access that a pitch has to suit. */
enum { PITCH_ELEMENT = 16 };

cudaError_t cudaMalloc(void **pointer, size_t bytes)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return bytes ? CALL(cuMemAlloc, (CUdeviceptr *)pointer, bytes) : cudaSuccess;
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return bytes ? CALL(cuMemAllocManaged, (CUdeviceptr *)pointer, bytes, flags) : cudaSuccess;
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height)
{
    REQUIRE(pointer && pitch);
    *pointer = NULL;
    *pitch = 0;
    if (!width || !height)
        return cudaSuccess;
    return CALL(cuMemAllocPitch, (CUdeviceptr *)pointer, pitch, width, height, PITCH_ELEMENT);
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *result, struct cudaExtent extent)
{
    REQUIRE(result);
    result->xsize = extent.width;
    result->ysize = extent.height;
    return cudaMallocPitch(&result->ptr, &result->pitch, extent.width,
                           extent.height * extent.depth);
}

/* Programs free NULL to create the context. */
cudaError_t cudaFree(void *pointer)
{
    return pointer ? CALL(cuMemFree, device_address(pointer)) : error_record(context_enter());
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags)
{
    REQUIRE(pointer);
    *pointer = NULL;
    return bytes ? CALL(cuMemHostAlloc, pointer, bytes, flags) : cudaSuccess;
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes)
{
    return cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t cudaFreeHost(void *pointer)
{
    return pointer ? CALL(cuMemFreeHost, pointer) : cudaSuccess;
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
{
    return CALL(cuMemAdvise, device_address(pointer), bytes, (CUmem_advise)advice,
                (CUmemLocation){(CUmemLocationType)location.type, location.id});
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *result, const void *pointer)
{
    REQUIRE(result);
    *result = (struct cudaPointerAttributes){0};
    unsigned managed = 0;
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_IS_MANAGED};
    void *answers[] = {&result->type, &result->device, &result->devicePointer, &result->hostPointer,
                       &managed};
    TRY(CALL(cuPointerGetAttributes, ARRAY_COUNT(wanted), wanted, answers,
             device_address(pointer)));
    if (managed)
        result->type = cudaMemoryTypeManaged;
    if (result->type == cudaMemoryTypeUnregistered)
        *result = (struct cudaPointerAttributes){.device = cudaInvalidDeviceId,
                                                 .hostPointer = (void *)pointer};
    return cudaSuccess;
}

cudaError_t cudaIpcOpenMemHandle(void **pointer, cudaIpcMemHandle_t handle, unsigned flags)
{
    CUipcMemHandle same;
    memcpy(&same, &handle, sizeof same);
    return CALL(cuIpcOpenMemHandle, (CUdeviceptr *)pointer, same, flags);
}

cudaError_t cudaMemcpyPeer(void *target, int target_device, const void *source, int source_device,
                           size_t bytes)
{
    CUcontext to, from;
    TRY(context_of_device(target_device, &to));
    TRY(context_of_device(source_device, &from));
    return CALL(cuMemcpyPeer, device_address(target), to, device_address(source), from, bytes);
}

cudaError_t cudaMemcpyPeerAsync(void *target, int target_device, const void *source,
                                int source_device, size_t bytes, cudaStream_t stream)
{
    CUcontext to, from;
    TRY(context_of_device(target_device, &to));
    TRY(context_of_device(source_device, &from));
    return CALL(cuMemcpyPeerAsync, device_address(target), to, device_address(source), from, bytes,
                stream);
}
