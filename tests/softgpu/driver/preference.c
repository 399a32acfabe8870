/* The flags, limits and hints of a context, which are kept and change nothing here. */
#include "call.h"
#include "context.h"

#define API_VERSION 3020

/* Defines the calls SET and GET for one member of the current context. */
#define PREFERENCE(set, get, member, value_parameter, answer_parameter)                            \
    CUresult set(value_parameter)                                                                  \
    {                                                                                              \
        ENTER(NEEDS_CONTEXT);                                                                      \
        caller.context->member = value;                                                            \
        return CUDA_SUCCESS;                                                                       \
    }                                                                                              \
    CUresult get(answer_parameter)                                                                 \
    {                                                                                              \
        ENTER(NEEDS_CONTEXT);                                                                      \
        REQUIRE(answer);                                                                           \
        *answer = caller.context->member;                                                          \
        return CUDA_SUCCESS;                                                                       \
    }

PREFERENCE(cuCtxSetFlags, cuCtxGetFlags, flags, unsigned value, unsigned *answer)
PREFERENCE(cuCtxSetCacheConfig, cuCtxGetCacheConfig, cache, CUfunc_cache value,
           CUfunc_cache *answer)
PREFERENCE(cuCtxSetSharedMemConfig, cuCtxGetSharedMemConfig, banks, CUsharedconfig value,
           CUsharedconfig *answer)

CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(limit < CU_LIMIT_MAX);
    caller.context->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(value && limit < CU_LIMIT_MAX);
    *value = caller.context->limits[limit];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
    ENTER(NEEDS_CONTEXT);
    if (least)
        *least = 0;
    if (greatest)
        *greatest = HIGHEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned *version)
{
    ENTER(NEEDS_INIT);
    TRY(context_find(handle, &(struct context *){0}));
    REQUIRE(version);
    *version = API_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuProfilerStart(void)
{
    ENTER(NEEDS_CONTEXT);
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop(void)
{
    ENTER(NEEDS_CONTEXT);
    return CUDA_SUCCESS;
}

/* The driver keeps no log, so it never calls back. */
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *argument,
                                CUlogsCallbackHandle *handle)
{
    (void)argument;
    REQUIRE(callback);
    if (handle)
        *handle = (CUlogsCallbackHandle)&driver;
    return CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle handle)
{
    REQUIRE(handle);
    return CUDA_SUCCESS;
}
