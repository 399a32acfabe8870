/* Libraries, whose kernels serve every context. */
#include <utlist.h>

#include "base/xalloc.h"
#include "call.h"
#include "memory.h"
#include "module.h"

#define ENTER_LIBRARY(handle, needs)                                                               \
    ENTER(needs);                                                                                  \
    struct library *library = object_find(handle, OBJECT_LIBRARY);                                 \
    REQUIRE_OR(library, CUDA_ERROR_INVALID_HANDLE)

static CUresult module_of(struct library *library, struct context *context, struct module **module)
{
    LL_SEARCH_SCALAR(library->modules, *module, context, context);
    if (*module)
        return CUDA_SUCCESS;
    TRY(module_new(&library->image, context, module));
    (*module)->library = library;
    LL_PREPEND(library->modules, *module);
    return CUDA_SUCCESS;
}

CUresult function_find(const void *handle, struct context *context, struct function **function)
{
    *function = object_find(handle, OBJECT_FUNCTION);
    if (*function)
        return (*function)->module->context == context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    const struct function *kernel = object_find(handle, OBJECT_KERNEL);
    struct module *module;
    REQUIRE_OR(kernel, CUDA_ERROR_INVALID_HANDLE);
    TRY(module_of(kernel->library, context, &module));
    *function = &module->functions[kernel - kernel->library->kernels];
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *handle, const void *data, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    ENTER(NEEDS_NO_FAULT);
    struct image image;
    struct code code;
    REQUIRE(handle && (!count || (options && values)));
    TRY(jit_options_accept(jit_count, jit_options, jit_values));
    TRY(image_read(data, &image));
    CUresult result = code_open(&image, &code);
    if (result) {
        free(image.data);
        return result;
    }
    struct library *library = xcalloc(1, sizeof *library);
    library->image = image;
    library->code = code;
    library->kernels = functions_new(&code, (struct function){.library = library});
    object_add(&library->object, library, OBJECT_LIBRARY);
    *handle = (CUlibrary)library;
    return CUDA_SUCCESS;
}

CUresult cuLibraryLoadFromFile(CUlibrary *handle, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    char *data;
    TRY(image_read_file(path, &data));
    CUresult result =
        cuLibraryLoadData(handle, data, jit_options, jit_values, jit_count, options, values, count);
    free(data);
    return result;
}

CUresult cuLibraryUnload(CUlibrary handle)
{
    ENTER_LIBRARY(handle, NEEDS_NO_FAULT);
    for (const struct module *module = library->modules; module; module = module->next)
        TRY(context_drain(module->context));
    for (struct module *module = library->modules, *next; module; module = next) {
        next = module->next;
        module_free(module);
    }
    functions_free(&library->code, library->kernels);
    object_remove(&library->object);
    code_close(&library->code);
    free(library->image.data);
    free(library);
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary handle, const char *name)
{
    ENTER_LIBRARY(handle, NEEDS_NO_FAULT);
    return functions_find(&library->code, library->kernels, name, kernel);
}

CUresult cuLibraryGetKernelCount(unsigned *count, CUlibrary handle)
{
    ENTER_LIBRARY(handle, NEEDS_NO_FAULT);
    REQUIRE(count);
    *count = (unsigned)library->code.interface->kernel_count;
    return CUDA_SUCCESS;
}

CUresult cuLibraryEnumerateKernels(CUkernel *kernels, unsigned most, CUlibrary handle)
{
    ENTER_LIBRARY(handle, NEEDS_NO_FAULT);
    return functions_list(&library->code, library->kernels, most, kernels);
}

CUresult cuLibraryGetModule(CUmodule *result, CUlibrary handle)
{
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    struct module *module;
    REQUIRE(result);
    TRY(module_of(library, caller.context, &module));
    *result = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *bytes, CUlibrary handle, const char *name)
{
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    struct module *module;
    TRY(module_of(library, caller.context, &module));
    return module_find_variable(module, name, address, bytes);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *bytes, CUlibrary handle,
                             const char *name)
{
    ENTER_LIBRARY(handle, NEEDS_CONTEXT);
    struct module *module;
    CUdeviceptr found;
    TRY(module_of(library, caller.context, &module));
    TRY(module_find_variable(module, name, &found, NULL));
    REQUIRE_OR(memory_find(found)->kind == REGION_MANAGED, CUDA_ERROR_NOT_FOUND);
    return module_find_variable(module, name, address, bytes);
}
