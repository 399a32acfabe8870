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
    CUfunc_cache cache;
    CUsharedconfig banks;
    struct stream *streams, *legacy;
    /* For a green context. PARENT is the primary one, which lists its streams. */
    struct context *parent, *next_retired;
    unsigned multiprocessors;
};

CUresult device_check(CUdevice device);

/* Enters a call about DEVICE whose other arguments must meet CONDITION. */
#define ENTER_DEVICE(device, condition)                                                            \
    ENTER(NEEDS_INIT);                                                                             \
    TRY(device_check(device));                                                                     \
    REQUIRE(condition)

/* The active context that HANDLE names; the current one if it is NULL. For a green context it is
 * the parent, which owns its memory and modules. */
CUresult context_find(CUcontext handle, struct context **context);

/* The green context that HANDLE, or else the current context, is; or NULL. */
struct context *context_green(CUcontext handle);

CUresult context_retain_primary(CUdevice device, struct context **context);
CUresult context_release_primary(struct context *context);

/* A marker for all the context's work, which for a primary one includes its green contexts'. The
 * second waits for it. */
struct operation *context_barrier(const struct context *context);
CUresult context_drain(const struct context *context);

/* Whether kernels on DEVICE may touch the other device's ordinary allocations. */
bool device_reaches_peer(int device);

#endif
