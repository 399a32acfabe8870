/* A real patch runs before every access, which here would make each kernel ten times slower. So a
 * kernel's accesses are gathered while it runs, and the patch, as compiled by nvcc, is then
 * interpreted for the lowest and the highest byte that was read, and written, in each page. */
#include "instrument.h"

#include <stdlib.h>
#include <uthash.h>

#include "../driver/call.h"
#include "../driver/image.h"
#include "../driver/kernel.h"
#include "../driver/module.h"
#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"

#define FLAG_READ 1
#define FLAG_WRITE 2

/* Calls the patch, whose name is given twice, for each struct access of a list. */
#define CALLER_PTX                                                                                 \
    ".version 6.3\n.target sm_75\n.address_size 64\n"                                              \
    ".extern .func (.param .b32 r) %s(.param .b64 a, .param .b64 b, .param .b64 c,"                \
    " .param .b32 d, .param .b32 e, .param .b64 f);\n"                                             \
    ".visible .entry call_patch(.param .u64 data, .param .u64 first, .param .u64 end) {\n"         \
    ".reg .b64 %%rd<5>; .reg .b32 %%r<2>; .reg .pred %%p<2>;\n"                                    \
    "ld.param.u64 %%rd1, [data]; ld.param.u64 %%rd2, [first]; ld.param.u64 %%rd3, [end];\n"        \
    "next: ld.global.u64 %%rd4, [%%rd2]; ld.global.u32 %%r1, [%%rd2+8];\n"                         \
    "{ .param .b64 p0; .param .b64 p1; .param .b64 p2; .param .b32 p3; .param .b32 p4;\n"          \
    ".param .b64 p5; .param .b32 result;\n"                                                        \
    "st.param.b64 [p0], %%rd1; st.param.b64 [p1], 0; st.param.b64 [p2], %%rd4;\n"                  \
    "st.param.b32 [p3], 1; st.param.b32 [p4], %%r1; st.param.b64 [p5], 0;\n"                       \
    "call.uni (result), %s, (p0, p1, p2, p3, p4, p5); }\n"                                         \
    "add.s64 %%rd2, %%rd2, 16; setp.lt.u64 %%p1, %%rd2, %%rd3; @%%p1 bra next;\n"                  \
    "ret; }\n"

struct access {
    uint64_t address;
    uint32_t flags, unused;
};

struct page {
    uint64_t key; /* its address, plus the kind of access */
    uint64_t lowest, highest;
    UT_hash_handle hh;
};

struct observation {
    const void *data;
    struct page *pages;
};

static const struct tool *tool;
static struct ptx_kernel *patch_caller;

bool instrument_attach(const struct tool *attached)
{
    if (!driver.initialized)
        tool = attached;
    return !driver.initialized;
}

static struct ptx_kernel *link_patch(const void *data, const char *function)
{
    struct image image;
    if (image_read(data, &image) != CUDA_SUCCESS)
        return NULL;
    char *text = xformat("%s\n" CALLER_PTX, image.data, function, function);
    struct ptx_error error;
    struct ptx_program *program = ptx_parse(text, &error);
    free(text);
    free(image.data);
    if (program && ptx_initialize(program, &error) &&
        ptx_prepare(ptx_interface(program)->kernels, &error))
        return ptx_interface(program)->kernels;
    code_refuse(&error);
    return NULL;
}

/* A tool has one patch for all modules. */
bool instrument_patch_module(CUmodule module, const void *image, const char *function)
{
    if (!patch_caller)
        patch_caller = link_patch(image, function);
    ((struct module *)module)->patched = patch_caller;
    return patch_caller;
}

static void observe(void *data, CUdeviceptr address, size_t bytes, bool write)
{
    struct observation *observation = data;
    for (uint64_t at = address, end = address + bytes, next; at < end; at = next) {
        uint64_t key = at - at % PTX_PAGE + (write ? FLAG_WRITE : FLAG_READ);
        next = min_u64(end, at - at % PTX_PAGE + PTX_PAGE);
        struct page *page;
        HASH_FIND(hh, observation->pages, &key, sizeof key, page);
        if (!page) {
            page = xcalloc(1, sizeof *page);
            *page = (struct page){.key = key, .lowest = at};
            HASH_ADD(hh, observation->pages, key, sizeof key, page);
        }
        page->lowest = min_u64(page->lowest, at);
        page->highest = max_u64(page->highest, next - 1);
    }
}

/* As with lazy loading, the tool hears of a module when its first kernel is launched. */
void instrument_launch(struct work *work)
{
    if (!tool)
        return;
    struct function *function = (struct function *)work->launch.shape.func;
    struct module *module = function->module;
    if (!module->announced)
        tool->module_loaded((CUcontext)module->context, (CUmodule)module);
    module->announced = true;
    const void *data = tool->launching(&(struct tool_launch){
        (CUcontext)module->context, (CUmodule)module, (CUfunction)function, kernel_name(work)});
    if (!module->patched)
        return;
    struct observation *observation = xcalloc(1, sizeof *observation);
    observation->data = data;
    work->launch.observe = observe;
    work->launch.observe_data = observation;
}

static struct ptx_page_rights allow_all(void *device, uint64_t page)
{
    (void)device, (void)page;
    return (struct ptx_page_rights){.readable = true, .writable = true};
}

static void run_patch(const void *data, const struct access *accesses, size_t count)
{
    const void *arguments[] = {data, accesses, accesses + count};
    struct ptx_launch launch = {.kernel = patch_caller,
                                .grid = {1, 1, 1},
                                .block = {1, 1, 1},
                                .arguments = arguments,
                                .argument_bytes = sizeof arguments,
                                .page_rights = allow_all};
    struct ptx_usage usage;
    struct ptx_error error;
    if (count && !ptx_run(&launch, &usage, &error)) {
        message("a sanitizer patch failed: %s", error.text);
        driver.fault = CUDA_ERROR_LAUNCH_FAILED;
    }
}

void instrument_finish(const struct work *work)
{
    struct observation *observation = work->launch.observe_data;
    if (work->launch.observe != observe)
        return;
    size_t count = 0;
    struct access *accesses = xcalloc(2 * (size_t)HASH_COUNT(observation->pages), sizeof *accesses);
    struct page *page = observation->pages;
    HASH_CLEAR(hh, observation->pages);
    while (page) {
        struct page *next = page->hh.next;
        accesses[count++] = (struct access){page->lowest, page->key % PTX_PAGE, 0};
        accesses[count++] = (struct access){page->highest, page->key % PTX_PAGE, 0};
        free(page);
        page = next;
    }
    run_patch(observation->data, accesses, count);
    free(accesses);
    free(observation);
}
