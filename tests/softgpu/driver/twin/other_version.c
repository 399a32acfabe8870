/* The stream calls that programs built for CUDA 12 make, and those of CUDA 13.1 and 13.2. */
#include "../other_version.h"

/* CU_HOST_TASK_SPINWAIT */
#define LAST_SYNC_MODE 1

static CUresult name_failure(CUresult result, size_t *failed)
{
    if (result && failed)
        *failed = SIZE_MAX;
    return result;
}

OTHER_VERSION(cuStreamGetCaptureInfo,
              cuStreamGetCaptureInfo(stream, status, id, NULL, NULL, NULL, NULL), CUstream stream,
              CUstreamCaptureStatus *status, cuuint64_t *id)
OTHER_VERSION(cuStreamGetCaptureInfo_v2,
              cuStreamGetCaptureInfo(stream, status, id, graph, nodes, NULL, count),
              CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
              const CUgraphNode **nodes, size_t *count)
OTHER_VERSION(cuStreamUpdateCaptureDependencies,
              cuStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags), CUstream stream,
              CUgraphNode *nodes, size_t count, unsigned flags)
OTHER_VERSION(cuMemPrefetchAsync,
              cuMemPrefetchAsync(address, bytes,
                                 (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device}, 0, stream),
              CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream)
OTHER_VERSION(cuMemcpyBatchAsync,
              name_failure(cuMemcpyBatchAsync(to, from, sizes, count, attributes, firsts,
                                              attribute_count, stream),
                           failed),
              CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
              CUmemcpyAttributes *attributes, size_t *firsts, size_t attribute_count,
              size_t *failed, CUstream stream)
OTHER_VERSION(cuMemcpy3DBatchAsync,
              name_failure(cuMemcpy3DBatchAsync(count, copies, flags, stream), failed),
              size_t count, CUDA_MEMCPY3D_BATCH_OP *copies, size_t *failed,
              unsigned long long flags, CUstream stream)

OTHER_VERSION(cuLaunchHostFunc_v2,
              mode <= LAST_SYNC_MODE ? cuLaunchHostFunc(stream, function, argument)
                                     : CUDA_ERROR_INVALID_VALUE,
              CUstream stream, CUhostFn function, void *argument, unsigned mode)
OTHER_VERSION(cuMemcpyWithAttributesAsync,
              attributes && attributes->srcAccessOrder ? cuMemcpyAsync(to, from, bytes, stream)
                                                       : CUDA_ERROR_INVALID_VALUE,
              CUdeviceptr to, CUdeviceptr from, size_t bytes, CUmemcpyAttributes *attributes,
              CUstream stream)
OTHER_VERSION(cuMemcpy3DWithAttributesAsync, cuMemcpy3DBatchAsync(1, copy, flags, stream),
              CUDA_MEMCPY3D_BATCH_OP *copy, unsigned long long flags, CUstream stream)
