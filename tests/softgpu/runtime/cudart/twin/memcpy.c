/* Copies. One of no bytes does nothing. */
#include "../copy.h"
#include "../registry.h"

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind)
{
    REQUIRE_OR(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    CUdeviceptr to = device_address(target), from = device_address(source);
    if (!bytes)
        return cudaSuccess;
    if (kind == cudaMemcpyHostToDevice)
        return CALL(cuMemcpyHtoD, to, source, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        return CALL(cuMemcpyDtoH, target, from, bytes);
    if (kind == cudaMemcpyDeviceToDevice)
        return CALL(cuMemcpyDtoD, to, from, bytes);
    return CALL(cuMemcpy, to, from, bytes);
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes,
                            enum cudaMemcpyKind kind, cudaStream_t stream)
{
    REQUIRE_OR(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
    CUdeviceptr to = device_address(target), from = device_address(source);
    if (!bytes)
        return cudaSuccess;
    if (kind == cudaMemcpyHostToDevice)
        return CALL(cuMemcpyHtoDAsync, to, source, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return CALL(cuMemcpyDtoHAsync, target, from, bytes, stream);
    if (kind == cudaMemcpyDeviceToDevice)
        return CALL(cuMemcpyDtoDAsync, to, from, bytes, stream);
    return CALL(cuMemcpyAsync, to, from, bytes, stream);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *source, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind)
{
    void *target;
    TRY(registry_variable_part(symbol, offset, bytes, &target));
    return cudaMemcpy(target, source, bytes, kind);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *source, size_t bytes,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *target;
    TRY(registry_variable_part(symbol, offset, bytes, &target));
    return cudaMemcpyAsync(target, source, bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *target, const void *symbol, size_t bytes, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    void *source;
    TRY(registry_variable_part(symbol, offset, bytes, &source));
    return cudaMemcpy(target, source, bytes, kind);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *target, const void *symbol, size_t bytes, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *source;
    TRY(registry_variable_part(symbol, offset, bytes, &source));
    return cudaMemcpyAsync(target, source, bytes, kind, stream);
}

static struct copy_end rows(const void *pointer, size_t pitch)
{
    return (struct copy_end){.pointer = pointer, .pitch = pitch};
}

static struct copy_end corner(cudaArray_const_t array, size_t x, size_t y)
{
    return (struct copy_end){.array = array, .x = x, .y = y};
}

/* STREAM is NULL for a synchronous copy. */
static cudaError_t copy_2d(struct copy_end target, struct copy_end source, size_t width,
                           size_t height, enum cudaMemcpyKind kind, const cudaStream_t *stream)
{
    CUDA_MEMCPY2D copy;
    TRY(copy_describe_2d(target, source, width, height, kind, &copy));
    if (!width || !height)
        return cudaSuccess;
    return stream ? CALL(cuMemcpy2DAsync, &copy, *stream) : CALL(cuMemcpy2DUnaligned, &copy);
}

cudaError_t cudaMemcpy2D(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(rows(target, target_pitch), rows(source, source_pitch), width, height, kind,
                   NULL);
}

cudaError_t cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                              size_t source_pitch, size_t width, size_t height,
                              enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_2d(rows(target, target_pitch), rows(source, source_pitch), width, height, kind,
                   &stream);
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t target, size_t x, size_t y, const void *source,
                                size_t pitch, size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(corner(target, x, y), rows(source, pitch), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t target, size_t x, size_t y, const void *source,
                                     size_t pitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_2d(corner(target, x, y), rows(source, pitch), width, height, kind, &stream);
}

cudaError_t cudaMemcpy2DFromArray(void *target, size_t pitch, cudaArray_const_t source, size_t x,
                                  size_t y, size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return copy_2d(rows(target, pitch), corner(source, x, y), width, height, kind, NULL);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void *target, size_t pitch, cudaArray_const_t source,
                                       size_t x, size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return copy_2d(rows(target, pitch), corner(source, x, y), width, height, kind, &stream);
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *given)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_describe_3d(given, &copy));
    return CALL(cuMemcpy3D, &copy);
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *given, cudaStream_t stream)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_describe_3d(given, &copy));
    return CALL(cuMemcpy3DAsync, &copy, stream);
}
