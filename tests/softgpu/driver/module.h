/* Modules and libraries, which are kit images or the shim's digest kernels. */
#ifndef FRUGAL_SOFTGPU_MODULE_H
#define FRUGAL_SOFTGPU_MODULE_H

#include "../kit/host_build.h"
#include "context.h"

/* A CUfunction, which has a module, or a CUkernel, which has a library. */
struct function {
    struct object object;
    const struct kit_kernel *code;
    struct module *module;
    struct library *library;
};

struct module {
    struct object object;
    const struct kit_module *code;
    struct context *context;
    /* Both in the order of CODE's lists. */
    struct function *functions;
    CUdeviceptr *variables;
    size_t function_count;
    struct library *library;
    struct module *next;
};

/* The host build of src/shim/memory/digest_kernel.cu. */
const struct kit_module *digest_module(void);

/* The function that HANDLE, of either family, stands for in CONTEXT. */
CUresult function_find(const void *handle, struct context *context, struct function **function);

#endif
