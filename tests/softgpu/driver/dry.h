/* With SOFTGPU_DRY, kernels that have only machine code are launched but not executed. */
#ifndef FRUGAL_SOFTGPU_DRY_H
#define FRUGAL_SOFTGPU_DRY_H

#include "../ptx/ptx.h"
#include "work.h"

/* Stands in for KERNEL and says what it would have used. False if it is to be interpreted. */
bool dry_perform(const struct work *work, const struct ptx_kernel *kernel, struct ptx_usage *usage);

#endif
