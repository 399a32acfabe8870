#include "opaque.h"

#include "base/xalloc.h"
#include "call.h"
#include "memory.h"
#include "object.h"

#define TENSOR_ALIGNMENT 16
#define TEXTURE_ALIGNMENT 512

/* By CUtensorMapDataType. */
static const uint8_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

static CUresult set_address(CUtensorMap *map, const void *pointer)
{
    REQUIRE(map && address_of(map) % 64 == 0);
    REQUIRE(pointer && address_of(pointer) % TENSOR_ALIGNMENT == 0);
    uint64_t masked = address_of(pointer) ^ PTX_TENSOR_MASK;
    memcpy(map, &masked, sizeof masked);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *pointer, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(rank && rank <= PTX_TENSOR_RANK && sizes && box && steps && (rank == 1 || strides));
    REQUIRE(map && type < ARRAY_COUNT(element_bytes) &&
            promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
    struct ptx_tensor_map contents = {.rank = rank, .plain = !interleave && !swizzle && !fill};
    for (unsigned axis = 0; axis < rank; axis++) {
        REQUIRE(sizes[axis] && box[axis]);
        contents.strides[axis] = axis ? strides[axis - 1] : element_bytes[type];
        contents.sizes[axis] = (uint32_t)sizes[axis];
        contents.box[axis] = box[axis];
        contents.plain &= steps[axis] == 1;
    }
    memcpy(memset(map, 0, sizeof *map), &contents, sizeof contents);
    return set_address(map, pointer);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *map, void *pointer)
{
    ENTER(NEEDS_CONTEXT);
    return set_address(map, pointer);
}

struct texture {
    struct ptx_texture seen_by_kernels;
    struct object object;
    CUDA_RESOURCE_DESC resource;
};

static void texture_free(void *handle)
{
    object_remove(&((struct texture *)handle)->object);
    free(handle);
}

static unsigned channel_bytes(CUarray_format format)
{
    if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8)
        return 1;
    return format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 ? 2 : 4;
}

const struct ptx_texture *texture_find(uint64_t handle)
{
    const struct texture *texture = object_find(host_pointer(handle), OBJECT_TEXTURE);
    return texture ? &texture->seen_by_kernels : NULL;
}

CUresult cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle && resource && sampling && !view);
    REQUIRE_OR(resource->resType == CU_RESOURCE_TYPE_LINEAR, CUDA_ERROR_NOT_SUPPORTED);
    REQUIRE_OR(resource->res.linear.format != CU_AD_FORMAT_HALF, CUDA_ERROR_NOT_SUPPORTED);
    struct span span = {resource->res.linear.devPtr, resource->res.linear.sizeInBytes};
    CUdeviceptr bad;
    REQUIRE(span.base % TEXTURE_ALIGNMENT == 0);
    REQUIRE(memory_covers(span, CU_MEM_ACCESS_FLAGS_PROT_NONE, &bad));
    struct texture *texture = xcalloc(1, sizeof *texture);
    CUarray_format format = resource->res.linear.format;
    texture->seen_by_kernels = (struct ptx_texture){
        span.base, span.bytes, resource->res.linear.numChannels, channel_bytes(format),
        format >= CU_AD_FORMAT_SIGNED_INT8 && format <= CU_AD_FORMAT_SIGNED_INT32};
    texture->resource = *resource;
    object_add_to_context(&texture->object, texture, OBJECT_TEXTURE, caller.context, texture_free);
    *handle = address_of(texture);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(object_find(host_pointer(handle), OBJECT_TEXTURE));
    texture_free(host_pointer(handle));
    return CUDA_SUCCESS;
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
    ENTER(NEEDS_CONTEXT);
    const struct texture *texture = object_find(host_pointer(handle), OBJECT_TEXTURE);
    REQUIRE(resource && texture);
    *resource = texture->resource;
    return CUDA_SUCCESS;
}
