/* Each thread's last error, and the names of errors. */
#include "error.h"

#include <stddef.h>

#include "call.h"

static _Thread_local cudaError_t last_error;

static const char UNKNOWN[] = "unrecognized error code";

/* Programs print these, and some match them. The rarer errors are described by their names. */
static const struct error_text descriptions[] = {
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInitializationError, "initialization error"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorNoDevice, "no CUDA-capable device is detected"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorNotReady, "device not ready"},
    {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorNotSupported, "operation not supported"},
    {cudaErrorUnknown, "unknown error"},
    {cudaSuccess, NULL},
};

static const char *find(const struct error_text *table, cudaError_t error, const char *otherwise)
{
    for (; table->text; table++)
        if (table->error == error)
            return table->text;
    return otherwise;
}

cudaError_t error_record(unsigned status)
{
    if (status != cudaSuccess && status != cudaErrorNotReady)
        last_error = (cudaError_t)status;
    return (cudaError_t)status;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return find(error_names, error, UNKNOWN);
}

const char *cudaGetErrorString(cudaError_t error)
{
    return find(descriptions, error, cudaGetErrorName(error));
}
