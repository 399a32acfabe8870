/* The real driver, which the shim calls past its own hooks. */
#ifndef FRUGAL_SHIM_CORE_DRIVER_H
#define FRUGAL_SHIM_CORE_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

/* cuda.h's macros turn each name into that of its current version. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetStreamPriorityRange) X(cuCtxPopCurrent)         \
    X(cuCtxPushCurrent) X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuDeviceGetAttribute)             \
    X(cuDeviceGetDefaultMemPool) X(cuDeviceGetMemPool) X(cuDeviceGetName) X(cuDeviceGetPCIBusId)   \
    X(cuDevicePrimaryCtxGetState) X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain)         \
    X(cuEventCreate) X(cuEventElapsedTime) X(cuEventQuery) X(cuEventRecord) X(cuEventSynchronize)  \
    X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuGetErrorName) X(cuGraphBatchMemOpNodeGetParams)     \
    X(cuGraphChildGraphNodeGetGraph) X(cuGraphEventRecordNodeGetEvent)                             \
    X(cuGraphEventWaitNodeGetEvent) X(cuGraphGetEdges) X(cuGraphGetNodes)                          \
    X(cuGraphHostNodeGetParams) X(cuGraphKernelNodeGetAttribute) X(cuGraphKernelNodeGetParams)     \
    X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams) X(cuGraphNodeGetType)              \
    X(cuKernelGetName) X(cuKernelGetParamInfo) X(cuLaunchHostFunc) X(cuLaunchKernel)               \
    X(cuLaunchKernelEx) X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemAlloc) X(cuMemCreate)    \
    X(cuMemFree) X(cuMemFreeHost) X(cuMemGetAddressRange) X(cuMemGetAllocationGranularity)         \
    X(cuMemGetInfo) X(cuMemHostAlloc) X(cuMemHostGetDevicePointer) X(cuMemMap) X(cuMemRelease)     \
    X(cuMemSetAccess) X(cuMemUnmap) X(cuMemcpy3DAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoDAsync)   \
    X(cuMemsetD2D16Async) X(cuMemsetD2D32Async) X(cuMemsetD2D8Async) X(cuMemsetD8Async)            \
    X(cuModuleGetFunction) X(cuModuleLoadData) X(cuPointerGetAttributes)                           \
    X(cuStreamCreateWithPriority) X(cuStreamGetCtx) X(cuStreamIsCapturing) X(cuStreamSynchronize)  \
    X(cuStreamWaitEvent) X(cuThreadExchangeStreamCaptureMode)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define DRIVER_MEMBER(name) __typeof__(name) *name;

/* Valid once driver_load has returned true. */
extern struct driver {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
} driver;

/* The real driver's SYMBOL, or NULL. */
void *driver_symbol(const char *symbol);

/* Fills `driver`. Reports and returns false if the driver is too old. */
bool driver_load(void);

const char *driver_error_name(CUresult result);

/* While any thread captures a graph, queries and allocations would spoil the capture unless they
 * come between these two. */
CUstreamCaptureMode driver_relax(void);
void driver_unrelax(CUstreamCaptureMode mode);

#endif
