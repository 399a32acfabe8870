/* Tensor maps and texture objects: two ways to give a kernel an address that no argument shows. */
#ifndef FRUGAL_SOFTGPU_OPAQUE_H
#define FRUGAL_SOFTGPU_OPAQUE_H

#include "../ptx/ptx.h"

/* NULL if HANDLE is not a live texture object. */
const struct ptx_texture *texture_find(uint64_t handle);

#endif
