/* A library that a user preloads, as a tracer or a quota is. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
    __typeof__(cuMemAlloc) *next = dlsym(RTLD_NEXT, "cuMemAlloc_v2");
    fputs("interposed\n", stderr);
    return next(address, bytes);
}
