/* Devices and their contexts. */
#ifndef FRUGAL_SOFTGPU_CONTEXT_H
#define FRUGAL_SOFTGPU_CONTEXT_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

#include "object.h"

#define HIGHEST_PRIORITY (-5)
/* Few, because programs size their grids by it. */
#define MULTIPROCESSORS 4

/* A context is never freed, so a thread may go on naming one that was destroyed. */
struct context {
    struct object object;
    int device;
    uint64_t id;
    unsigned flags, retains;
    bool active, primary, reaches_peer;
    size_t limits[CU_LIMIT_MAX];
    struct stream *streams, *legacy;
};

CUresult device_check(CUdevice device);

/* Enters a call about DEVICE whose other arguments must meet CONDITION. */
#define ENTER_DEVICE(device, condition)                                                            \
    ENTER(NEEDS_INIT);                                                                             \
    TRY(device_check(device));                                                                     \
    REQUIRE(condition)

/* The active context that HANDLE names; the current one if it is NULL. */
CUresult context_find(CUcontext handle, struct context **context);

/* Waits for all the context's work. */
CUresult context_drain(const struct context *context);

/* Whether kernels on DEVICE may touch the other device's ordinary allocations. */
bool device_reaches_peer(int device);

#endif
