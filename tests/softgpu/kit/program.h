/* Driver-API helpers for programs that run on the software driver and on a GPU alike. They are
 * inline so that they follow CUDA_API_PER_THREAD_DEFAULT_STREAM. Any failure exits 1. */
#ifndef FRUGAL_KIT_PROGRAM_H
#define FRUGAL_KIT_PROGRAM_H

#include <cuda.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define KIT_THREADS 256

#define CU(call) kit_check((call), #call)

/* A kernelParams array: ARGUMENTS(&x, &factor, &count). */
#define ARGUMENTS(...) ((void *[]){__VA_ARGS__})

/* The program's kernel file, for cuModuleLoadData or cuLibraryLoadData. */
const char *kit_image(void);

static inline void kit_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = "unknown error", *meaning = "";
    cuGetErrorName(result, &name);
    cuGetErrorString(result, &meaning);
    fprintf(stderr, "%s: %s: %s (%d): %s\n", program_invocation_short_name, call, name, result,
            meaning);
    exit(EXIT_FAILURE);
}

/* Makes the primary context of device 0 current, and loads the program's kernels into it. */
static inline CUmodule kit_start(void)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CU(cuInit(0));
    CU(cuDeviceGet(&device, 0));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    CU(cuModuleLoadData(&module, kit_image()));
    return module;
}

static inline CUfunction kit_function(CUmodule module, const char *name)
{
    CUfunction function;
    CU(cuModuleGetFunction(&function, module, name));
    return function;
}

/* Enough blocks for one thread an item, within reason. A kernel that uses __syncthreads needs a
 * single block: pass 1 for ITEMS. */
static inline unsigned kit_blocks(size_t items)
{
    size_t blocks = (items + KIT_THREADS - 1) / KIT_THREADS;
    return blocks > 4096 ? 4096 : (unsigned)blocks;
}

static inline void kit_launch(CUfunction function, size_t items, CUstream stream, void **arguments)
{
    CU(cuLaunchKernel(function, kit_blocks(items), 1, 1, KIT_THREADS, 1, 1, 0, stream, arguments,
                      NULL));
}

/* Folds BYTES of host memory into a checksum, which starts as 0. */
__attribute__((nonnull)) static inline uint64_t kit_checksum(uint64_t checksum, const void *data,
                                                             size_t bytes)
{
    return XXH64(data, bytes, checksum);
}

#endif
