#include "copy.h"

#include "base/array.h"

static const struct direction {
    CUmemorytype source, target;
} directions[] = {
    [cudaMemcpyHostToHost] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_HOST},
    [cudaMemcpyHostToDevice] = {CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDeviceToHost] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST},
    [cudaMemcpyDeviceToDevice] = {CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_DEVICE},
    [cudaMemcpyDefault] = {CU_MEMORYTYPE_UNIFIED, CU_MEMORYTYPE_UNIFIED},
};

/* The driver reads the host field or the device field of an end, as its type says. */
cudaError_t copy_describe_3d(const struct cudaMemcpy3DParms *given, CUDA_MEMCPY3D *copy)
{
    REQUIRE(given);
    REQUIRE_OR(!given->srcArray && !given->dstArray, cudaErrorNotSupported);
    REQUIRE_OR(given->kind < ARRAY_COUNT(directions), cudaErrorInvalidMemcpyDirection);
    *copy = (CUDA_MEMCPY3D){.srcXInBytes = given->srcPos.x,
                            .srcY = given->srcPos.y,
                            .srcZ = given->srcPos.z,
                            .srcMemoryType = directions[given->kind].source,
                            .srcHost = given->srcPtr.ptr,
                            .srcDevice = device_address(given->srcPtr.ptr),
                            .srcPitch = given->srcPtr.pitch,
                            .srcHeight = given->srcPtr.ysize,
                            .dstXInBytes = given->dstPos.x,
                            .dstY = given->dstPos.y,
                            .dstZ = given->dstPos.z,
                            .dstMemoryType = directions[given->kind].target,
                            .dstHost = given->dstPtr.ptr,
                            .dstDevice = device_address(given->dstPtr.ptr),
                            .dstPitch = given->dstPtr.pitch,
                            .dstHeight = given->dstPtr.ysize,
                            .WidthInBytes = given->extent.width,
                            .Height = given->extent.height,
                            .Depth = given->extent.depth};
    return cudaSuccess;
}

static void *pointer_of(CUmemorytype type, const void *host, CUdeviceptr device)
{
    return type == CU_MEMORYTYPE_HOST ? (void *)host : device_pointer(device);
}

struct cudaMemcpy3DParms copy_recover_3d(const CUDA_MEMCPY3D *copy)
{
    enum cudaMemcpyKind kind = cudaMemcpyHostToHost;
    while (kind != cudaMemcpyDefault && (directions[kind].source != copy->srcMemoryType ||
                                         directions[kind].target != copy->dstMemoryType))
        kind++;
    return (struct cudaMemcpy3DParms){
        .srcPos = {copy->srcXInBytes, copy->srcY, copy->srcZ},
        .srcPtr = {pointer_of(copy->srcMemoryType, copy->srcHost, copy->srcDevice), copy->srcPitch,
                   copy->WidthInBytes, copy->srcHeight},
        .dstPos = {copy->dstXInBytes, copy->dstY, copy->dstZ},
        .dstPtr = {pointer_of(copy->dstMemoryType, copy->dstHost, copy->dstDevice), copy->dstPitch,
                   copy->WidthInBytes, copy->dstHeight},
        .extent = {copy->WidthInBytes, copy->Height, copy->Depth},
        .kind = kind};
}

cudaError_t copy_describe_2d(struct copy_end target, struct copy_end source, size_t width,
                             size_t height, enum cudaMemcpyKind kind, CUDA_MEMCPY2D *copy)
{
    REQUIRE_OR(kind < ARRAY_COUNT(directions), cudaErrorInvalidMemcpyDirection);
    REQUIRE_OR((source.array || width <= source.pitch) && (target.array || width <= target.pitch),
               cudaErrorInvalidPitchValue);
    *copy = (CUDA_MEMCPY2D){
        .srcXInBytes = source.x,
        .srcY = source.y,
        .srcMemoryType = source.array ? CU_MEMORYTYPE_ARRAY : directions[kind].source,
        .srcHost = source.pointer,
        .srcDevice = device_address(source.pointer),
        .srcArray = (CUarray)source.array,
        .srcPitch = source.pitch,
        .dstXInBytes = target.x,
        .dstY = target.y,
        .dstMemoryType = target.array ? CU_MEMORYTYPE_ARRAY : directions[kind].target,
        .dstHost = (void *)target.pointer,
        .dstDevice = device_address(target.pointer),
        .dstArray = (CUarray)target.array,
        .dstPitch = target.pitch,
        .WidthInBytes = width,
        .Height = height};
    return cudaSuccess;
}
