/* The linker. Its product is the PTX of all its inputs, one after another. */
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "call.h"
#include "image.h"

struct linker {
    char *text;
    size_t bytes, capacity;
    struct linker *next;
};

static struct linker *linkers;

static struct linker **linker_place(CUlinkState handle)
{
    struct linker **place = &linkers;
    while (*place && (CUlinkState)*place != handle)
        place = &(*place)->next;
    return place;
}

#define ENTER_LINKER(handle)                                                                       \
    ENTER(NEEDS_INIT);                                                                             \
    struct linker *linker = *linker_place(handle);                                                 \
    REQUIRE_OR(linker, CUDA_ERROR_INVALID_HANDLE)

static void empty_log(unsigned count, const CUjit_option *options, void **values,
                      CUjit_option buffer, CUjit_option size)
{
    char *log = NULL;
    bool has_room = false;
    for (unsigned i = 0; i < count; i++) {
        log = options[i] == buffer ? values[i] : log;
        has_room |= options[i] == size && (unsigned)(uintptr_t)values[i];
    }
    if (log && has_room)
        *log = '\0';
}

CUresult jit_options_accept(unsigned count, const CUjit_option *options, void **values)
{
    REQUIRE(!count || (options && values));
    empty_log(count, options, values, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
    empty_log(count, options, values, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    return CUDA_SUCCESS;
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *handle)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(handle);
    TRY(jit_options_accept(count, options, values));
    struct linker *linker = xcalloc(1, sizeof *linker);
    linker->next = linkers;
    linkers = linker;
    *handle = (CUlinkState)linker;
    return CUDA_SUCCESS;
}

static void append(struct linker *linker, const char *text, size_t most)
{
    size_t bytes = strnlen(text, most);
    XRESERVE(linker->text, linker->capacity, linker->bytes + bytes + 2);
    memcpy(mempcpy(linker->text + linker->bytes, text, bytes), "\n", 2);
    linker->bytes += bytes + 1;
}

CUresult cuLinkAddData(CUlinkState handle, CUjitInputType type, void *data, size_t bytes,
                       const char *name, unsigned count, CUjit_option *options, void **values)
{
    ENTER_LINKER(handle);
    (void)name;
    REQUIRE(data && bytes);
    TRY(jit_options_accept(count, options, values));
    if (type == CU_JIT_INPUT_PTX) {
        append(linker, data, bytes);
        return CUDA_SUCCESS;
    }
    REQUIRE_OR(type == CU_JIT_INPUT_FATBINARY || type == CU_JIT_INPUT_CUBIN,
               CUDA_ERROR_NOT_SUPPORTED);
    struct image image;
    TRY(image_read(data, &image));
    if (!image.is_cubin)
        append(linker, image.data, image.bytes);
    free(image.data);
    return image.is_cubin ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult cuLinkAddFile(CUlinkState handle, CUjitInputType type, const char *path, unsigned count,
                       CUjit_option *options, void **values)
{
    char *data;
    TRY(image_read_file(path, &data));
    CUresult result = cuLinkAddData(handle, type, data, strlen(data), path, count, options, values);
    free(data);
    return result;
}

/* Decoding the kernels shows whether all that they reach is defined. */
static CUresult check_references(const struct code *code)
{
    struct ptx_error error;
    for (size_t i = 0; i < code->interface->kernel_count; i++)
        if (!ptx_prepare(&code->interface->kernels[i], &error))
            return code_refuse(&error);
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState handle, void **data, size_t *bytes)
{
    ENTER_LINKER(handle);
    struct code code;
    REQUIRE(data && linker->text);
    TRY(code_open(&(struct image){linker->text, linker->bytes, false}, &code));
    CUresult result = check_references(&code);
    code_close(&code);
    TRY(result);
    *data = linker->text;
    if (bytes)
        *bytes = linker->bytes + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState handle)
{
    ENTER_LINKER(handle);
    *linker_place(handle) = linker->next;
    free(linker->text);
    free(linker);
    return CUDA_SUCCESS;
}
