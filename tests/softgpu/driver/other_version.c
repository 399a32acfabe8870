/* The signatures that programs built for CUDA 12 call, and those of CUDA 13.4. */
#include "other_version.h"

static CUresult update(CUgraphExec executable, CUgraph graph, CUgraphNode *node,
                       CUgraphExecUpdateResult *outcome)
{
    CUgraphExecUpdateResultInfo information = {0};
    CUresult result = cuGraphExecUpdate(executable, graph, &information);
    if (node)
        *node = information.errorNode;
    if (outcome)
        *outcome = information.result;
    return result;
}

static CUresult instantiate(CUgraphExec *executable, CUgraph graph, CUgraphNode *node, char *log,
                            size_t size)
{
    if (node)
        *node = NULL;
    if (log && size)
        *log = '\0';
    return cuGraphInstantiateWithFlags(executable, graph, 0);
}

static CUmemLocation location_of(CUdevice device)
{
    return (CUmemLocation){
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

OTHER_VERSION(cuCtxCreate_v2, cuCtxCreate(context, NULL, flags, device), CUcontext *context,
              unsigned flags, CUdevice device)
OTHER_VERSION(cuCtxCreate_v3,
              cuCtxCreate(context, &(CUctxCreateParams){affinities, count, NULL}, flags, device),
              CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
              CUdevice device)
OTHER_VERSION(cuCtxDestroy, cuCtxDestroy(context), CUcontext context)
OTHER_VERSION(cuCtxPushCurrent, cuCtxPushCurrent(context), CUcontext context)
OTHER_VERSION(cuCtxPopCurrent, cuCtxPopCurrent(context), CUcontext *context)
OTHER_VERSION(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease(device), CUdevice device)
OTHER_VERSION(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset(device), CUdevice device)
OTHER_VERSION(cuDevicePrimaryCtxSetFlags, cuDevicePrimaryCtxSetFlags(device, flags),
              CUdevice device, unsigned flags)
OTHER_VERSION(cuDeviceGetUuid, cuDeviceGetUuid(id, device), CUuuid *id, CUdevice device)
OTHER_VERSION(cuStreamDestroy, cuStreamDestroy(stream), CUstream stream)
OTHER_VERSION(cuEventDestroy, cuEventDestroy(event), CUevent event)
OTHER_VERSION(cuEventElapsedTime, cuEventElapsedTime(milliseconds, first, last),
              float *milliseconds, CUevent first, CUevent last)
OTHER_VERSION(cuIpcOpenMemHandle, cuIpcOpenMemHandle(address, handle, flags), CUdeviceptr *address,
              CUipcMemHandle handle, unsigned flags)
OTHER_VERSION(cuMemAdvise, cuMemAdvise(address, bytes, advice, location_of(device)),
              CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device)
OTHER_VERSION(cuGraphAddNode, cuGraphAddNode(added, graph, before, NULL, count, parameters),
              CUgraphNode *added, CUgraph graph, const CUgraphNode *before, size_t count,
              CUgraphNodeParams *parameters)
OTHER_VERSION(cuGraphAddDependencies, cuGraphAddDependencies(graph, from, to, NULL, count),
              CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count)
OTHER_VERSION(cuGraphRemoveDependencies, cuGraphRemoveDependencies(graph, from, to, NULL, count),
              CUgraph graph, const CUgraphNode *from, const CUgraphNode *to, size_t count)
OTHER_VERSION(cuGraphGetEdges, cuGraphGetEdges(graph, from, to, NULL, count), CUgraph graph,
              CUgraphNode *from, CUgraphNode *to, size_t *count)
OTHER_VERSION(cuGraphNodeGetDependencies, cuGraphNodeGetDependencies(node, nodes, NULL, count),
              CUgraphNode node, CUgraphNode *nodes, size_t *count)
OTHER_VERSION(cuGraphNodeGetDependentNodes, cuGraphNodeGetDependentNodes(node, nodes, NULL, count),
              CUgraphNode node, CUgraphNode *nodes, size_t *count)
OTHER_VERSION(cuGraphInstantiate_v2, instantiate(executable, graph, node, log, size),
              CUgraphExec *executable, CUgraph graph, CUgraphNode *node, char *log, size_t size)
OTHER_VERSION(cuGraphInstantiate, instantiate(executable, graph, node, log, size),
              CUgraphExec *executable, CUgraph graph, CUgraphNode *node, char *log, size_t size)
OTHER_VERSION(cuGraphExecUpdate, update(executable, graph, node, outcome), CUgraphExec executable,
              CUgraph graph, CUgraphNode *node, CUgraphExecUpdateResult *outcome)

OTHER_VERSION(cuGraphAddNode_v3, cuGraphAddNode(added, graph, before, data, count, parameters),
              CUgraphNode *added, CUgraph graph, const CUgraphNode *before,
              const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *parameters)
OTHER_VERSION(cuGraphNodeSetParams_v2, cuGraphNodeSetParams(node, parameters), CUgraphNode node,
              CUgraphNodeParams *parameters)
