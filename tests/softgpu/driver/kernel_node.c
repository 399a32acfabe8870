/* The calls on kernel nodes as they were before CUDA 12, which tinygrad makes. */
#include <string.h>

#include "other_version.h"

/* The later parameters begin with the earlier ones. */
static const CUDA_KERNEL_NODE_PARAMS *widen(const CUDA_KERNEL_NODE_PARAMS_v1 *given,
                                            CUDA_KERNEL_NODE_PARAMS *wide)
{
    return given ? memcpy(wide, given, sizeof *given) : NULL;
}

#define WIDENED(given) widen(given, &(CUDA_KERNEL_NODE_PARAMS){0})

static CUresult get_parameters(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *parameters)
{
    CUDA_KERNEL_NODE_PARAMS wide;
    REQUIRE(parameters);
    TRY(cuGraphKernelNodeGetParams(node, &wide));
    memcpy(parameters, &wide, sizeof *parameters);
    return CUDA_SUCCESS;
}

OTHER_VERSION(cuGraphAddKernelNode, cuGraphAddKernelNode(node, graph, after, count, WIDENED(given)),
              CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
              const CUDA_KERNEL_NODE_PARAMS_v1 *given)
OTHER_VERSION(cuGraphKernelNodeGetParams, get_parameters(node, parameters), CUgraphNode node,
              CUDA_KERNEL_NODE_PARAMS_v1 *parameters)
OTHER_VERSION(cuGraphKernelNodeSetParams, cuGraphKernelNodeSetParams(node, WIDENED(given)),
              CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given)
OTHER_VERSION(cuGraphExecKernelNodeSetParams,
              cuGraphExecKernelNodeSetParams(executable, node, WIDENED(given)),
              CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *given)
