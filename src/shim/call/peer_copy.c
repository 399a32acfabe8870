#include "shim/call/peer_copy.h"

#include "shim/call/transfer.h"
#include "shim/memory/arena.h"

/* The context of memory on another device, or NULL. Pools and mappings belong to no context, so the
 * device's primary one stands for them. */
static CUcontext other_context(CUdeviceptr address)
{
    CUpointer_attribute names[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT};
    unsigned type = 0, managed = 0, flags;
    int ordinal = 0, active = 0;
    CUcontext context = NULL;
    CUdevice device;
    if (driver.cuPointerGetAttributes(ARRAY_COUNT(names), names,
                                      (void *[]){&type, &managed, &ordinal, &context},
                                      address) != CUDA_SUCCESS ||
        type != CU_MEMORYTYPE_DEVICE || managed ||
        driver.cuDeviceGet(&device, ordinal) != CUDA_SUCCESS || device == shim.device)
        return NULL;
    if (!context && driver.cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS &&
        active && driver.cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS)
        driver.cuDevicePrimaryCtxRelease(device);
    return context;
}

/* Sets the contexts of TO and FROM, if one is a pageable buffer and the other on another device. */
static bool find_contexts(const struct call *call, CUdeviceptr to, CUdeviceptr from,
                          CUcontext contexts[2])
{
    if (call->state != CALL_ISSUED || call->building || !to || !from ||
        arena_contains(to) == arena_contains(from) || call->step.kind != STEP_COPY)
        return false;
    contexts[0] = arena_contains(to) ? shim.context : other_context(to);
    contexts[1] = arena_contains(from) ? shim.context : other_context(from);
    return contexts[0] && contexts[1];
}

bool peer_copy_linear(struct call *call, CUstream stream)
{
    CUdeviceptr to = call->ends[0] + call->offset, from = call->ends[1] + call->offset;
    CUcontext contexts[2];
    if (!find_contexts(call, to, from, contexts))
        return false;
    call->result =
        driver.cuMemcpyPeerAsync(to, contexts[0], from, contexts[1], call->length, stream);
    return true;
}

static bool issue_box(struct call *call, CUDA_MEMCPY3D_PEER box, CUstream stream)
{
    bool has_addresses =
        box.dstMemoryType != CU_MEMORYTYPE_HOST && box.dstMemoryType != CU_MEMORYTYPE_ARRAY &&
        box.srcMemoryType != CU_MEMORYTYPE_HOST && box.srcMemoryType != CU_MEMORYTYPE_ARRAY;
    CUcontext contexts[2];
    if (!has_addresses || !find_contexts(call, box.dstDevice, box.srcDevice, contexts))
        return false;
    box.dstMemoryType = box.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    box.dstContext = contexts[0];
    box.srcContext = contexts[1];
    call->result = driver.cuMemcpy3DPeerAsync(&box, stream);
    return true;
}

bool peer_copy_2d(struct call *call, const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy && issue_box(call,
                             (CUDA_MEMCPY3D_PEER){TRANSFER_2D_FIELDS(copy), .Depth = 1,
                                                  .srcHeight = copy->srcY + copy->Height,
                                                  .dstHeight = copy->dstY + copy->Height},
                             stream);
}

bool peer_copy_3d(struct call *call, const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return copy && issue_box(call, (CUDA_MEMCPY3D_PEER){TRANSFER_3D_FIELDS(copy)}, stream);
}
