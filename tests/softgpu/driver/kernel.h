/* Launching and running kernels. */
#ifndef FRUGAL_SOFTGPU_KERNEL_H
#define FRUGAL_SOFTGPU_KERNEL_H

#include "context.h"
#include "work.h"

/* Checks a launch, and makes it work with its own copy of the arguments. */
CUresult kernel_prepare(const CUDA_KERNEL_NODE_PARAMS *launch, struct context *context,
                        struct work *work);

/* Keeps the attributes that a graph can be asked about or that shape its edges. */
void kernel_set_attribute(struct work *work, CUlaunchAttributeID id,
                          const CUlaunchAttributeValue *value);

/* A malloc'd kernelParams or extra array, as the launch had, that points into WORK. */
void **kernel_argument_list(struct work *work);

const struct function *kernel_function(const struct work *work);
const char *kernel_name(const struct work *work);
bool kernel_is_digest(const struct work *work);

/* Runs the kernel, and returns its time but for what it told traffic.h of. */
uint64_t kernel_run(const struct work *work);

#endif
