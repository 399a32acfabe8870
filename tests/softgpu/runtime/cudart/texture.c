/* One- and two-dimensional arrays, and texture objects. */
#include <string.h>

#include "base/array.h"
#include "call.h"

static const struct {
    enum cudaChannelFormatKind kind;
    int bits;
    CUarray_format format;
} formats[] = {
    {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
};

static cudaError_t find_format(const struct cudaChannelFormatDesc *channel, CUarray_format *format,
                               unsigned *channels)
{
    REQUIRE(channel);
    *channels = channel->w ? 4 : channel->z ? 3 : channel->y ? 2 : 1;
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (formats[i].kind == channel->f && formats[i].bits == channel->x) {
            *format = formats[i].format;
            return cudaSuccess;
        }
    return error_record(cudaErrorInvalidChannelDescriptor);
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *channel,
                            size_t width, size_t height, unsigned flags)
{
    CUDA_ARRAY_DESCRIPTOR shape = {.Width = width, .Height = height};
    REQUIRE_OR(flags == cudaArrayDefault, cudaErrorNotSupported);
    TRY(find_format(channel, &shape.Format, &shape.NumChannels));
    return CALL(cuArrayCreate, (CUarray *)array, &shape);
}

static cudaError_t convert_resource(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to)
{
    to->resType = (CUresourcetype)from->resType;
    switch (from->resType) {
    case cudaResourceTypeArray:
        to->res.array.hArray = (CUarray)from->res.array.array;
        return cudaSuccess;
    case cudaResourceTypeLinear:
        to->res.linear.devPtr = device_address(from->res.linear.devPtr);
        to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
        return find_format(&from->res.linear.desc, &to->res.linear.format,
                           &to->res.linear.numChannels);
    case cudaResourceTypePitch2D:
        to->res.pitch2D.devPtr = device_address(from->res.pitch2D.devPtr);
        to->res.pitch2D.width = from->res.pitch2D.width;
        to->res.pitch2D.height = from->res.pitch2D.height;
        to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
        return find_format(&from->res.pitch2D.desc, &to->res.pitch2D.format,
                           &to->res.pitch2D.numChannels);
    default:
        return error_record(cudaErrorNotSupported);
    }
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture,
                                    const struct cudaResourceDesc *resource,
                                    const struct cudaTextureDesc *sampling,
                                    const struct cudaResourceViewDesc *view)
{
    REQUIRE(resource && sampling);
    CUDA_RESOURCE_DESC source = {0};
    TRY(convert_resource(resource, &source));
    CUDA_TEXTURE_DESC sampler = {
        .filterMode = (CUfilter_mode)sampling->filterMode,
        .flags = (sampling->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0U) |
                 (sampling->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0U)};
    memcpy(sampler.addressMode, sampling->addressMode, sizeof sampler.addressMode);
    memcpy(sampler.borderColor, sampling->borderColor, sizeof sampler.borderColor);
    return CALL(cuTexObjectCreate, texture, &source, &sampler,
                (const CUDA_RESOURCE_VIEW_DESC *)view);
}
