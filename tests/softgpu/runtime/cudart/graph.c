/* The graph nodes whose parameters differ from the driver's: kernels, copies and memsets. */
#include <string.h>

#include "copy.h"
#include "registry.h"

static cudaError_t current_context(CUcontext *context)
{
    return CALL(cuCtxGetCurrent, context);
}

static cudaError_t describe_kernel(const struct cudaKernelNodeParams *given,
                                   CUDA_KERNEL_NODE_PARAMS *launch)
{
    REQUIRE(given);
    *launch = (CUDA_KERNEL_NODE_PARAMS){.gridDimX = given->gridDim.x,
                                        .gridDimY = given->gridDim.y,
                                        .gridDimZ = given->gridDim.z,
                                        .blockDimX = given->blockDim.x,
                                        .blockDimY = given->blockDim.y,
                                        .blockDimZ = given->blockDim.z,
                                        .sharedMemBytes = given->sharedMemBytes,
                                        .kernelParams = given->kernelParams,
                                        .extra = given->extra};
    TRY(current_context(&launch->ctx));
    return registry_kernel(given->func, &launch->kern);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaKernelNodeParams *given)
{
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(given, &launch));
    return CALL(cuGraphAddKernelNode, node, graph, dependencies, count, &launch);
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaKernelNodeParams *given)
{
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(given, &launch));
    return CALL(cuGraphKernelNodeSetParams, node, &launch);
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaKernelNodeParams *given)
{
    CUDA_KERNEL_NODE_PARAMS launch;
    TRY(describe_kernel(given, &launch));
    return CALL(cuGraphExecKernelNodeSetParams, executable, node, &launch);
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t node, struct cudaKernelNodeParams *result)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    REQUIRE(result);
    TRY(CALL(cuGraphKernelNodeGetParams, node, &launch));
    *result = (struct cudaKernelNodeParams){registry_stub(launch.kern),
                                            {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
                                            {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
                                            launch.sharedMemBytes,
                                            launch.kernelParams,
                                            launch.extra};
    return cudaSuccess;
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemcpy3DParms *given)
{
    CUDA_MEMCPY3D copy;
    CUcontext context = NULL;
    TRY(copy_describe_3d(given, &copy));
    TRY(current_context(&context));
    return CALL(cuGraphAddMemcpyNode, node, graph, dependencies, count, &copy, context);
}

cudaError_t cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                         const struct cudaMemcpy3DParms *given)
{
    CUDA_MEMCPY3D copy;
    TRY(copy_describe_3d(given, &copy));
    return CALL(cuGraphMemcpyNodeSetParams, node, &copy);
}

cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemcpy3DParms *given)
{
    CUDA_MEMCPY3D copy;
    CUcontext context = NULL;
    TRY(copy_describe_3d(given, &copy));
    TRY(current_context(&context));
    return CALL(cuGraphExecMemcpyNodeSetParams, executable, node, &copy, context);
}

cudaError_t cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node, struct cudaMemcpy3DParms *result)
{
    CUDA_MEMCPY3D copy = {0};
    REQUIRE(result);
    TRY(CALL(cuGraphMemcpyNodeGetParams, node, &copy));
    *result = copy_recover_3d(&copy);
    return cudaSuccess;
}

#define ONE_ROW(target, source, bytes, direction)                                                  \
    (&(struct cudaMemcpy3DParms){.srcPtr = {(void *)(source), bytes, bytes, 1},                    \
                                 .dstPtr = {target, bytes, bytes, 1},                              \
                                 .extent = {bytes, 1, 1},                                          \
                                 .kind = (direction)})

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                     const cudaGraphNode_t *dependencies, size_t count,
                                     void *target, const void *source, size_t bytes,
                                     enum cudaMemcpyKind kind)
{
    return cudaGraphAddMemcpyNode(node, graph, dependencies, count,
                                  ONE_ROW(target, source, bytes, kind));
}

cudaError_t cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *target, const void *source,
                                           size_t bytes, enum cudaMemcpyKind kind)
{
    return cudaGraphMemcpyNodeSetParams(node, ONE_ROW(target, source, bytes, kind));
}

cudaError_t cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               void *target, const void *source, size_t bytes,
                                               enum cudaMemcpyKind kind)
{
    return cudaGraphExecMemcpyNodeSetParams(executable, node, ONE_ROW(target, source, bytes, kind));
}

cudaError_t cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                           const cudaGraphNode_t *dependencies, size_t count,
                                           const void *symbol, const void *source, size_t bytes,
                                           size_t offset, enum cudaMemcpyKind kind)
{
    void *target;
    TRY(registry_variable_part(symbol, offset, bytes, &target));
    return cudaGraphAddMemcpyNode1D(node, graph, dependencies, count, target, source, bytes, kind);
}

cudaError_t cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                             const cudaGraphNode_t *dependencies, size_t count,
                                             void *target, const void *symbol, size_t bytes,
                                             size_t offset, enum cudaMemcpyKind kind)
{
    void *source;
    TRY(registry_variable_part(symbol, offset, bytes, &source));
    return cudaGraphAddMemcpyNode1D(node, graph, dependencies, count, target, source, bytes, kind);
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                   const cudaGraphNode_t *dependencies, size_t count,
                                   const struct cudaMemsetParams *given)
{
    CUcontext context = NULL;
    TRY(current_context(&context));
    return CALL(cuGraphAddMemsetNode, node, graph, dependencies, count,
                (const CUDA_MEMSET_NODE_PARAMS *)given, context);
}

cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const struct cudaMemsetParams *given)
{
    CUcontext context = NULL;
    TRY(current_context(&context));
    return CALL(cuGraphExecMemsetNodeSetParams, executable, node,
                (const CUDA_MEMSET_NODE_PARAMS *)given, context);
}

static cudaError_t describe_node(const struct cudaGraphNodeParams *given, CUgraphNodeParams *node)
{
    _Static_assert(sizeof *given == sizeof *node, "most kinds of node are laid out alike");
    REQUIRE(given);
    memcpy(node, given, sizeof *node);
    switch (given->type) {
    case cudaGraphNodeTypeKernel:
        return describe_kernel((const struct cudaKernelNodeParams *)&given->kernel,
                               (CUDA_KERNEL_NODE_PARAMS *)&node->kernel);
    case cudaGraphNodeTypeMemcpy:
        TRY(current_context(&node->memcpy.copyCtx));
        return copy_describe_3d(&given->memcpy.copyParams, &node->memcpy.copyParams);
    case cudaGraphNodeTypeMemset:
        return current_context(&node->memset.ctx);
    default:
        return cudaSuccess;
    }
}

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                             const cudaGraphNode_t *dependencies, const cudaGraphEdgeData *edges,
                             size_t count, struct cudaGraphNodeParams *given)
{
    CUgraphNodeParams described;
    TRY(describe_node(given, &described));
    TRY(CALL(cuGraphAddNode, node, graph, dependencies, (const CUgraphEdgeData *)edges, count,
             &described));
    if (given->type == cudaGraphNodeTypeMemAlloc)
        given->alloc.dptr = device_pointer(described.alloc.dptr);
    return cudaSuccess;
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *given)
{
    CUgraphNodeParams described;
    TRY(describe_node(given, &described));
    return CALL(cuGraphNodeSetParams, node, &described);
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       struct cudaGraphNodeParams *given)
{
    CUgraphNodeParams described;
    TRY(describe_node(given, &described));
    return CALL(cuGraphExecNodeSetParams, executable, node, &described);
}
