/* Modules and libraries: their variables, and the end of their kernels. */
#include "shim/call/kernel.h"
#include "shim/hooks/hook.h"

static void note_variable(const CUdeviceptr *address, size_t bytes, CUmodule module)
{
    if (address && hook_lock_after(CUDA_SUCCESS)) {
        region_add(*address, bytes, REGION_VARIABLE, module);
        shim_unlock();
    }
}

HOOK(cuModuleGetGlobal, _v2, 3020,
     (CUdeviceptr * address, size_t *bytes, CUmodule module, const char *name),
     (address, bytes, module, name))
{
    size_t unasked, *size = bytes || !address ? bytes : &unasked;
    CUresult result = real(address, size, module, name);
    if (result == CUDA_SUCCESS && size)
        note_variable(address, *size, module);
    return result;
}

HOOK(cuLibraryGetGlobal, , 12000,
     (CUdeviceptr * address, size_t *bytes, CUlibrary library, const char *name),
     (address, bytes, library, name))
{
    size_t unasked, *size = bytes || !address ? bytes : &unasked;
    CUresult result = real(address, size, library, name);
    CUmodule module;
    if (result == CUDA_SUCCESS && size && session_is_joined())
        note_variable(address, *size,
                      driver.cuLibraryGetModule(&module, library) == CUDA_SUCCESS ? module : NULL);
    return result;
}

/* A library's variables are forgotten only once their addresses are reused. */
static CUresult unloaded(CUresult result, CUmodule module)
{
    if (hook_lock_after(result)) {
        kernels_forget();
        regions_forget_module(module);
        shim_unlock();
    }
    return result;
}

HOOK(cuModuleUnload, , 2000, (CUmodule module), (module))
{
    return unloaded(real(module), module);
}

HOOK(cuLibraryUnload, , 12000, (CUlibrary library), (library))
{
    return unloaded(real(library), NULL);
}
