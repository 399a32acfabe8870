/* Contexts, modules and streams. */
#include <dlfcn.h>

#include "shim/call/host_ranges.h"
#include "shim/call/kernel.h"
#include "shim/hooks/hook.h"
#include "shim/lifecycle/lifecycle.h"
#include "shim/mover/mover.h"
#include "shim/pager/peer.h"
#include "shim/stream/streams.h"

HOOK(cuInit, , 2000, (unsigned flags), (flags))
{
    CUresult result = real(flags);
    session_join();
    return result;
}

/* Any context has gone: CONTEXT, or if that is NULL the primary one of DEVICE. */
static void forget_context(CUcontext context, CUdevice device)
{
    streams_forget_others();
    peer_forget(context, device);
    host_ranges_distrust();
    kernels_forget();
}

static CUresult destroy_context(CUresult (*real)(CUcontext), CUcontext context)
{
    if (context && hook_lock_after(CUDA_SUCCESS)) {
        if (shim.running && context == shim.context) {
            lifecycle_settle();
            lifecycle_stop();
        }
        forget_context(context, 0);
        shim_unlock();
    }
    return real(context);
}

HOOK(cuCtxDestroy, , 2000, (CUcontext context), (context))
{
    return destroy_context(real, context);
}

HOOK(cuCtxDestroy, _v2, 4000, (CUcontext context), (context))
{
    return destroy_context(real, context);
}

/* Only the driver knows whether a release is the last, so the shim asks afterwards. Its handles
 * outlive the context, and are released then. */
static CUresult end_primary(CUresult (*real)(CUdevice), CUdevice device, bool for_certain)
{
    if (!hook_lock_after(CUDA_SUCCESS))
        return real(device);
    bool managed = lifecycle_is_primary(device);
    if (managed)
        lifecycle_settle();
    if (managed && for_certain)
        lifecycle_stop();

    unsigned flags;
    int active = !for_certain;
    CUresult result = real(device);
    if (!for_certain)
        driver.cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (managed && active)
        lifecycle_resume();
    else if (managed && !for_certain)
        lifecycle_stop();
    if (!active)
        forget_context(NULL, device);
    shim_unlock();
    return result;
}

HOOK(cuDevicePrimaryCtxRelease, , 7000, (CUdevice device), (device))
{
    return end_primary(real, device, false);
}

HOOK(cuDevicePrimaryCtxRelease, _v2, 11000, (CUdevice device), (device))
{
    return end_primary(real, device, false);
}

HOOK(cuDevicePrimaryCtxReset, , 7000, (CUdevice device), (device))
{
    return end_primary(real, device, true);
}

HOOK(cuDevicePrimaryCtxReset, _v2, 11000, (CUdevice device), (device))
{
    return end_primary(real, device, true);
}

/* The driver's own would wait for the mover's copies too. */
static bool synchronized_without_mover(CUcontext context, CUresult *result)
{
    if (!shim.running || (context && context != shim.context))
        return false;
    shim_lock();
    bool done = !mover_is_idle() && streams_synchronize();
    *result = shim.error;
    shim_unlock();
    return done;
}

HOOK(cuCtxSynchronize, , 2000, (), ())
{
    CUresult result;
    return synchronized_without_mover(NULL, &result) ? result : real();
}

HOOK(cuCtxSynchronize, _v2, 13000, (CUcontext context), (context))
{
    CUresult result;
    return synchronized_without_mover(context, &result) ? result : real(context);
}

static CUresult unloaded(CUresult result)
{
    if (hook_lock_after(result)) {
        kernels_forget();
        shim_unlock();
    }
    return result;
}

HOOK(cuModuleUnload, , 2000, (CUmodule module), (module))
{
    return unloaded(real(module));
}

HOOK(cuLibraryUnload, , 12000, (CUlibrary library), (library))
{
    return unloaded(real(library));
}

static CUresult created(CUresult result, const CUstream *stream)
{
    if (hook_lock_after(result)) {
        streams_note_created(*stream);
        shim_unlock();
    }
    return result;
}

HOOK(cuStreamCreate, , 2000, (CUstream * stream, unsigned flags), (stream, flags))
{
    return created(real(stream, flags), stream);
}

HOOK(cuStreamCreateWithPriority, , 5050, (CUstream * stream, unsigned flags, int priority),
     (stream, flags, priority))
{
    return created(real(stream, flags, priority), stream);
}

static CUresult destroy_stream(CUresult (*real)(CUstream), CUstream stream)
{
    if (hook_lock_after(CUDA_SUCCESS)) {
        streams_note_destroyed(stream);
        shim_unlock();
    }
    return real(stream);
}

HOOK(cuStreamDestroy, , 2000, (CUstream stream), (stream))
{
    return destroy_stream(real, stream);
}

HOOK(cuStreamDestroy, _v2, 4000, (CUstream stream), (stream))
{
    return destroy_stream(real, stream);
}

static bool pytorch_is_loaded(void)
{
    void *library = dlopen("libc10_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    return library && dlclose(library) == 0;
}

HOOK_PAIR(cuStreamBeginCapture, _v2, 10010, _ptsz, 10010,
          (CUstream stream, CUstreamCaptureMode mode), (stream, mode))
{
    if (getenv("PYTORCH_NO_CUDA_MEMORY_CACHING") && pytorch_is_loaded())
        SAY_ONCE("PyTorch cannot capture graphs with its cache off, and frugal turns it off "
                 "(PYTORCH_NO_CUDA_MEMORY_CACHING); run the model without CUDA graphs");
    return real(stream, mode);
}
