#include "registry.h"

#include <fatbinary_section.h>
#include <pthread.h>
#include <uthash.h>
#include <utlist.h>

#include "base/xalloc.h"

enum symbol_kind { SYMBOL_KERNEL, SYMBOL_VARIABLE, SYMBOL_MANAGED };

struct symbol {
    const void *host; /* NULL for a managed variable that has no address yet */
    const char *name;
    enum symbol_kind kind;
    void **managed; /* where the program keeps a managed variable's address */
    CUkernel kernel;
    struct image *image;
    struct symbol *next; /* in its image */
    UT_hash_handle hh;
};

struct image {
    const __fatBinC_Wrapper_t *wrapper;
    CUlibrary library;
    struct symbol *symbols;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t body_bytes;
};

static struct symbol *by_host;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static cudaError_t load_library(struct image *image, const void *code)
{
    return CALL(cuLibraryLoadData, &image->library, code, NULL, NULL, 0, NULL, NULL, 0);
}

static cudaError_t link_parts(struct image *image, CUlinkState linker)
{
    for (struct fatbin_header **part = image->wrapper->filename_or_fatbins; *part; part++)
        TRY(CALL(cuLinkAddData, linker, CU_JIT_INPUT_FATBINARY, *part,
                 (*part)->header_bytes + (*part)->body_bytes, "", 0, NULL, NULL));
    void *linked = NULL;
    size_t bytes;
    TRY(CALL(cuLinkComplete, linker, &linked, &bytes));
    return load_library(image, linked);
}

/* nvlink leaves only machine code in a separately compiled program. The PTX is in its parts. */
static cudaError_t load(struct image *image)
{
    if (image->library)
        return cudaSuccess;
    if (image->wrapper->version != FATBINC_LINK_VERSION)
        return load_library(image, image->wrapper->data);
    CUlinkState linker = NULL;
    TRY(CALL(cuLinkCreate, 0, NULL, NULL, &linker));
    cudaError_t status = link_parts(image, linker);
    CALL(cuLinkDestroy, linker);
    return status;
}

static struct symbol *find(const void *host)
{
    struct symbol *symbol;
    HASH_FIND_PTR(by_host, &host, symbol);
    return symbol;
}

static cudaError_t find_kernel(const void *function, CUkernel *kernel)
{
    struct symbol *symbol = find(function);
    REQUIRE_OR(function && (!symbol || symbol->kind == SYMBOL_KERNEL),
               cudaErrorInvalidDeviceFunction);
    if (symbol && !symbol->kernel) {
        TRY(load(symbol->image));
        TRY(CALL(cuLibraryGetKernel, &symbol->kernel, symbol->image->library, symbol->name));
    }
    *kernel = symbol ? symbol->kernel : (CUkernel)function;
    return cudaSuccess;
}

cudaError_t registry_kernel(const void *function, CUkernel *kernel)
{
    pthread_mutex_lock(&lock);
    cudaError_t status = find_kernel(function, kernel);
    pthread_mutex_unlock(&lock);
    return status;
}

cudaError_t registry_function(const void *function, CUfunction *loaded)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return CALL(cuKernelGetFunction, loaded, kernel);
}

void *registry_stub(CUkernel kernel)
{
    const void *stub = kernel;
    pthread_mutex_lock(&lock);
    for (const struct symbol *symbol = by_host; kernel && symbol; symbol = symbol->hh.next)
        if (symbol->kernel == kernel)
            stub = symbol->host;
    pthread_mutex_unlock(&lock);
    return (void *)stub;
}

static cudaError_t locate(const struct symbol *symbol, CUdeviceptr *address, size_t *bytes)
{
    REQUIRE_OR(symbol && symbol->kind != SYMBOL_KERNEL, cudaErrorInvalidSymbol);
    TRY(load(symbol->image));
    if (symbol->kind == SYMBOL_MANAGED)
        return CALL(cuLibraryGetManaged, address, bytes, symbol->image->library, symbol->name);
    return CALL(cuLibraryGetGlobal, address, bytes, symbol->image->library, symbol->name);
}

static cudaError_t find_variable(const void *host, CUdeviceptr *address, size_t *bytes)
{
    pthread_mutex_lock(&lock);
    cudaError_t status = locate(find(host), address, bytes);
    pthread_mutex_unlock(&lock);
    return status;
}

cudaError_t registry_variable_part(const void *symbol, size_t offset, size_t bytes, void **part)
{
    CUdeviceptr address = 0;
    size_t size = 0;
    TRY(find_variable(symbol, &address, &size));
    REQUIRE(part && offset <= size && bytes <= size - offset);
    *part = device_pointer(address + offset);
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol)
{
    return registry_variable_part(symbol, 0, 0, address);
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    CUdeviceptr address;
    REQUIRE(size);
    return find_variable(symbol, &address, size);
}

/* The rest is what nvcc's generated code calls, as crt/host_runtime.h declares it. */

static void add(void **handle, struct symbol wanted)
{
    struct symbol *symbol = xcalloc(1, sizeof *symbol);
    *symbol = wanted;
    symbol->image = (struct image *)handle;
    pthread_mutex_lock(&lock);
    /* A template's stub is one function, however many files register it. */
    if (find(symbol->host))
        symbol->host = NULL;
    if (symbol->host)
        HASH_ADD_PTR(by_host, host, symbol);
    LL_PREPEND(symbol->image->symbols, symbol);
    pthread_mutex_unlock(&lock);
}

void **__cudaRegisterFatBinary(void *wrapper)
{
    struct image *image = xcalloc(1, sizeof *image);
    image->wrapper = wrapper;
    return (void **)image;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

/* The library stays loaded: at exit its kernels may still be queued. */
void __cudaUnregisterFatBinary(void **handle)
{
    struct image *image = (struct image *)handle;
    pthread_mutex_lock(&lock);
    for (struct symbol *symbol = image->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        if (symbol->host && by_host)
            HASH_DEL(by_host, symbol);
        free(symbol);
    }
    pthread_mutex_unlock(&lock);
    free(image);
}

/* The callers of these three pass further arguments, which repeat what the image says. */
void __cudaRegisterFunction(void **handle, const char *host, char *device, const char *name)
{
    (void)device;
    add(handle, (struct symbol){.host = host, .name = name, .kind = SYMBOL_KERNEL});
}

void __cudaRegisterVar(void **handle, char *host, char *device, const char *name)
{
    (void)device;
    add(handle, (struct symbol){.host = host, .name = name, .kind = SYMBOL_VARIABLE});
}

void __cudaRegisterManagedVar(void **handle, void **managed, char *device, const char *name)
{
    (void)device;
    add(handle, (struct symbol){.managed = managed, .name = name, .kind = SYMBOL_MANAGED});
}

static cudaError_t place_managed_variables(struct image *image)
{
    for (struct symbol *symbol = image->symbols; symbol; symbol = symbol->next) {
        if (symbol->kind != SYMBOL_MANAGED || symbol->host)
            continue;
        CUdeviceptr address = 0;
        size_t bytes;
        TRY(locate(symbol, &address, &bytes));
        symbol->host = *symbol->managed = device_pointer(address);
        HASH_ADD_PTR(by_host, host, symbol);
    }
    return cudaSuccess;
}

/* Called before the host first touches a __managed__ variable. */
char __cudaInitModule(void **handle)
{
    pthread_mutex_lock(&lock);
    cudaError_t status = place_managed_variables((struct image *)handle);
    pthread_mutex_unlock(&lock);
    return (char)(status == cudaSuccess);
}
