/* The runtime's descriptions of copies, in the driver's terms. */
#ifndef FRUGAL_CUDART_COPY_H
#define FRUGAL_CUDART_COPY_H

#include "call.h"

/* Refuses arrays, whose extents the runtime counts in elements. */
cudaError_t copy_describe_3d(const struct cudaMemcpy3DParms *given, CUDA_MEMCPY3D *copy);

/* The reverse. */
struct cudaMemcpy3DParms copy_recover_3d(const CUDA_MEMCPY3D *copy);

/* One end of a two-dimensional copy: rows at POINTER, or a corner of ARRAY. */
struct copy_end {
    const void *pointer;
    size_t pitch;
    cudaArray_const_t array;
    size_t x, y;
};

cudaError_t copy_describe_2d(struct copy_end target, struct copy_end source, size_t width,
                             size_t height, enum cudaMemcpyKind kind, CUDA_MEMCPY2D *copy);

#endif
