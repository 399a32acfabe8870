/* Whether kernels work on a host handle, and how fast. */
#include <string.h>

#include "base/size.h"
#include "virtual.h"

enum { GRANULES = 64, LINE_WORDS = 32 };

struct range {
    const struct probe *probe;
    const char *name;
    CUdeviceptr words, total;
    size_t count;
};

/* Runs KERNEL on every STRIDE-th word, and prints the rate of those words' bytes. */
static bool run(const struct range *range, const char *what, const char *kernel, size_t stride)
{
    struct range passed = *range;
    CUfunction function = kit_function(range->probe->module, kernel);
    size_t none = 0;
    kit_launch(function, 1, NULL, ARGUMENTS(&passed.words, &none, &stride, &passed.total));
    CU(cuCtxSynchronize());
    double start = probe_now();
    kit_launch(function, range->count / stride, NULL,
               ARGUMENTS(&passed.words, &passed.count, &stride, &passed.total));
    if (!ACCEPTED(what, cuCtxSynchronize()))
        return false;
    size_t bytes = range->count / stride * sizeof(uint32_t);
    printf("%s, %s: %.4g GB/s\n", range->name, what, (double)bytes / (probe_now() - start));
    return true;
}

static void try_range(const struct probe *probe, const char *name, CUdeviceptr words, size_t bytes)
{
    struct range range = {probe, name, words, probe_device_memory(probe, probe->granule),
                          bytes / sizeof(uint32_t)};
    uint32_t total;
    CU(cuMemsetD32(range.total, 0, 1));
    if (!run(&range, "writing one word of each line", "fill", LINE_WORDS) ||
        !run(&range, "writing", "fill", 1) || !run(&range, "atomic additions", "increment", 1) ||
        !run(&range, "reading", "sum", 1) || !run(&range, "reading again", "sum", 1))
        return;
    CU(cuMemcpyDtoH(&total, range.total, sizeof total));
    /* Each word is 3, and was read twice. */
    printf("%s, the result: %s\n", name,
           total == (uint32_t)(6 * range.count) ? "right" : "WRONG DATA");
}

/* The host's own access, as the shim needs it for the copies that it keeps. */
static void try_host_access(const struct probe *probe, CUdeviceptr address, size_t bytes)
{
    const char *subject = "the host's use of a host handle";
    CUmemAccessDesc access = {probe_host(), READ_WRITE};
    CUdeviceptr device = probe_device_memory(probe, bytes);
    uint8_t last = 0;
    if (!ACCEPTED(subject, cuMemSetAccess(address, bytes, &access, 1)))
        return;
    memset((void *)address, 7, bytes);
    double start = probe_now();
    if (!ACCEPTED(subject, cuMemcpyHtoDAsync(device, (void *)address, bytes, probe_stream())))
        return;
    double returned = probe_now() - start;
    CU(cuCtxSynchronize());
    double took = probe_now() - start;
    CU(cuMemcpyDtoH(&last, device + bytes - 1, 1));
    printf("%s: %s\n", subject, last == 7 ? "works" : "WRONG DATA");
    printf("a copy from it: %.4g GB/s, and the call %s\n", (double)bytes / took,
           returned > took / 2 ? "BLOCKS" : "does not block");
}

void probe_in_place(const struct probe *probe)
{
    const char *subject = "a host handle after a device handle";
    size_t bytes = GRANULES * probe->granule;
    CUdeviceptr range;
    CU(cuMemAddressReserve(&range, 2 * bytes, 0, 0, 0));
    double start = probe_now();
    CUmemGenericAllocationHandle on_host = probe_create(subject, probe_host(), bytes);
    double took = probe_now() - start;
    if (!probe_map(probe, subject, range + bytes, on_host, bytes) ||
        !probe_map(probe, subject, range, probe_create(subject, probe->on_device.location, bytes),
                   bytes))
        return;
    printf("creating a host handle of %s: %s\n", size_text(bytes).text, duration_text(took).text);
    try_range(probe, "on the host", range + bytes, bytes);
    try_range(probe, "half on the host", range + bytes / 2, bytes);
    try_host_access(probe, range + bytes, bytes);
}
