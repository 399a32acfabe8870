#include "dry.h"

/* Each thread is taken to move this much. */
#define THREAD_BYTES 16

bool dry_perform(const struct work *work, const struct ptx_kernel *kernel, struct ptx_usage *usage)
{
    const CUDA_KERNEL_NODE_PARAMS *shape = &work->launch.shape;
    if (kernel->routine)
        return false;
    usage->device_bytes = (uint64_t)THREAD_BYTES * shape->gridDimX * shape->gridDimY *
                          shape->gridDimZ * shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    return true;
}
