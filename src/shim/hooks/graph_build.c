/* Building graphs. The driver looks up a copy's or memset's addresses as it takes the node, so
 * they are mapped for the length of the call. */
#include "shim/call/transfer.h"
#include "shim/graph/graph.h"
#include "shim/hooks/hook.h"

HOOK(cuGraphAddMemcpyNode, , 10000,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
      const CUDA_MEMCPY3D *copy, CUcontext context),
     (node, graph, after, count, copy, context))
{
    struct call call;
    transfer_open_node(&call, copy, NULL);
    HOOK_ISSUE(call, real(node, graph, after, count, copy, context));
}

HOOK(cuGraphMemcpyNodeSetParams, , 10000, (CUgraphNode node, const CUDA_MEMCPY3D *copy),
     (node, copy))
{
    struct call call;
    transfer_open_node(&call, copy, NULL);
    HOOK_ISSUE(call, real(node, copy));
}

HOOK(cuGraphAddMemsetNode, , 10000,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
      const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context),
     (node, graph, after, count, set, context))
{
    struct call call;
    transfer_open_node(&call, NULL, set);
    HOOK_ISSUE(call, real(node, graph, after, count, set, context));
}

HOOK(cuGraphMemsetNodeSetParams, , 10000, (CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *set),
     (node, set))
{
    struct call call;
    transfer_open_node(&call, NULL, set);
    HOOK_ISSUE(call, real(node, set));
}

#define HOOK_SET_PARAMETERS(suffix, version)                                                       \
    HOOK(cuGraphNodeSetParams, suffix, version,                                                    \
         (CUgraphNode node, CUgraphNodeParams * parameters), (node, parameters))                   \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_any_node(&call, parameters);                                                 \
        HOOK_ISSUE(call, real(node, parameters));                                                  \
    }

HOOK_SET_PARAMETERS(, 12020)
HOOK_SET_PARAMETERS(_v2, 13040)

static CUresult added(CUresult result, const CUgraphNode *node, const CUgraphNodeParams *parameters)
{
    if (hook_lock_after(result)) {
        if (parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            graph_note_bodies(*node, parameters->conditional.phGraph_out,
                              parameters->conditional.size);
        shim_unlock();
    }
    return result;
}

HOOK(cuGraphAddNode, , 12020,
     (CUgraphNode * node, CUgraph graph, const CUgraphNode *after, size_t count,
      CUgraphNodeParams *parameters),
     (node, graph, after, count, parameters))
{
    struct call call;
    transfer_open_any_node(&call, parameters);
    HOOK_ISSUE(call, added(real(node, graph, after, count, parameters), node, parameters));
}

#define HOOK_ADD_NODE(suffix, version)                                                             \
    HOOK(cuGraphAddNode, suffix, version,                                                          \
         (CUgraphNode * node, CUgraph graph, const CUgraphNode *after,                             \
          const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *parameters),              \
         (node, graph, after, edges, count, parameters))                                           \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_any_node(&call, parameters);                                                 \
        HOOK_ISSUE(call,                                                                           \
                   added(real(node, graph, after, edges, count, parameters), node, parameters));   \
    }

HOOK_ADD_NODE(_v2, 12030)
HOOK_ADD_NODE(_v3, 13040)
