#include "context.h"

#include "base/xalloc.h"
#include "call.h"
#include "capture.h"
#include "card.h"
#include "clock.h"
#include "memory.h"
#include "schedule.h"
#include "settings.h"
#include "stream.h"

static struct context *primaries[MAX_DEVICES];
static unsigned peer_links[MAX_DEVICES];

static CUcontext current(void)
{
    return caller.depth ? caller.contexts[caller.depth - 1] : NULL;
}

CUresult context_find(CUcontext handle, struct context **context)
{
    struct context *found = handle ? object_find(handle, OBJECT_CONTEXT) : (void *)current();
    REQUIRE_OR(found, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR(found->active, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    *context = found->parent ? found->parent : found;
    return CUDA_SUCCESS;
}

struct context *context_green(CUcontext handle)
{
    struct context *found = object_find(handle ? handle : current(), OBJECT_CONTEXT);
    return found && found->parent ? found : NULL;
}

static bool is_in_context(const struct operation *operation, const void *context)
{
    uint64_t id = ((const struct context *)context)->id;
    return operation->context == id || operation->green == id;
}

struct operation *context_barrier(const struct context *context)
{
    return schedule_barrier(is_in_context, context);
}

CUresult context_drain(const struct context *context)
{
    return clock_wait(context_barrier(context));
}

static struct context *context_new(int device)
{
    struct context *context = xcalloc(1, sizeof *context);
    context->device = device;
    object_add(&context->object, context, OBJECT_CONTEXT);
    return context;
}

static CUresult activate(struct context *context)
{
    if (context->active)
        return CUDA_SUCCESS;
    TRY(card_take(context->device, settings.context));
    driver.used = context->active = true;
    context->id = unique_id();
    context->legacy = stream_new(context, 0, 0);
    return CUDA_SUCCESS;
}

static void deactivate(struct context *context)
{
    if (!context->active)
        return;
    context->active = false;
    context_drain(context);
    object_destroy_all(context);
    memory_remove_all(context);
    card_give_back(context->device, settings.context);
    peer_links[context->device] -= context->reaches_peer;
    context->reaches_peer = false;
}

static CUresult find_primary(CUdevice device, struct context **context)
{
    TRY(device_check(device));
    if (!primaries[device]) {
        primaries[device] = context_new(device);
        primaries[device]->primary = true;
    }
    *context = primaries[device];
    return CUDA_SUCCESS;
}

CUresult context_retain_primary(CUdevice device, struct context **context)
{
    TRY(find_primary(device, context));
    TRY(activate(*context));
    (*context)->retains++;
    return CUDA_SUCCESS;
}

CUresult context_release_primary(struct context *context)
{
    REQUIRE_OR(context->retains, CUDA_ERROR_INVALID_CONTEXT);
    if (--context->retains == 0)
        deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device)
{
    ENTER(NEEDS_NO_FAULT);
    struct context *context;
    REQUIRE(handle);
    TRY(context_retain_primary(device, &context));
    *handle = (CUcontext)context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(find_primary(device, &context));
    return context_release_primary(context);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(find_primary(device, &context));
    deactivate(context);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(find_primary(device, &context));
    context->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE(flags && active);
    TRY(find_primary(device, &context));
    *flags = context->flags;
    *active = context->active;
    return CUDA_SUCCESS;
}

static CUresult push(CUcontext handle)
{
    REQUIRE_OR(object_find(handle, OBJECT_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE_OR(caller.depth < CONTEXT_STACK, CUDA_ERROR_OUT_OF_MEMORY);
    caller.contexts[caller.depth++] = handle;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *handle, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device)
{
    ENTER(NEEDS_NO_FAULT);
    REQUIRE(handle && (!parameters || !parameters->numExecAffinityParams));
    TRY(device_check(device));
    struct context *context = context_new(device);
    context->flags = flags;
    context->retains = 1;
    TRY(activate(context));
    *handle = (CUcontext)context;
    return push(*handle);
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE(handle);
    TRY(context_find(handle, &context));
    REQUIRE_OR(!context->primary, CUDA_ERROR_INVALID_CONTEXT);
    deactivate(context);
    caller.depth -= current() == handle;
    return CUDA_SUCCESS;
}

CUresult cuCtxAttach(CUcontext *handle, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle && !flags);
    caller.context->retains += !caller.context->primary;
    *handle = current();
    return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    TRY(context_find(handle, &context));
    REQUIRE_OR(handle && handle == current(), CUDA_ERROR_INVALID_CONTEXT);
    if (!context->primary && --context->retains == 0) {
        deactivate(context);
        caller.depth--;
    }
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    return push(handle);
}

CUresult cuCtxPopCurrent(CUcontext *handle)
{
    ENTER(NEEDS_INIT);
    REQUIRE_OR(caller.depth, CUDA_ERROR_INVALID_CONTEXT);
    if (handle)
        *handle = current();
    caller.depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    ENTER(NEEDS_INIT);
    REQUIRE_OR(!handle || object_find(handle, OBJECT_CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    caller.depth -= caller.depth > 0;
    return handle ? push(handle) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle)
{
    ENTER(NEEDS_INIT);
    REQUIRE(handle);
    *handle = current();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext handle)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE(device);
    TRY(context_find(handle, &context));
    *device = context->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    ENTER(NEEDS_INIT);
    struct context *context;
    REQUIRE(id);
    TRY(context_find(handle, &context));
    *id = context_green(handle) ? context_green(handle)->id : context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize_v2(CUcontext handle)
{
    ENTER(NEEDS_NO_FAULT);
    struct context *context;
    TRY(context_find(handle, &context));
    REQUIRE_OR(!capture_spoil_all(context, false), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return context_drain(context_green(handle) ? context_green(handle) : context);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

bool device_reaches_peer(int device)
{
    return peer_links[device];
}

static CUresult set_peer_access(CUcontext handle, bool enabled)
{
    struct context *peer, *own = caller.context;
    TRY(context_find(handle, &peer));
    REQUIRE_OR(peer->device != own->device && settings.peers, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    if (own->reaches_peer == enabled)
        return enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED
                       : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    own->reaches_peer = enabled;
    peer_links[own->device] = peer_links[own->device] + enabled - !enabled;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(!flags);
    return set_peer_access(peer, true);
}

CUresult cuCtxDisablePeerAccess(CUcontext peer)
{
    ENTER(NEEDS_CONTEXT);
    return set_peer_access(peer, false);
}
