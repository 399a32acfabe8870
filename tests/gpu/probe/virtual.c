/* Which uses of virtual memory the driver allows, and which it guards against. */
#include "virtual.h"

enum { PATTERN = 0x600dcafe };

bool probe_accepted(const char *subject, CUresult result, const char *call)
{
    const char *name = "an unknown error";
    if (result != CUDA_SUCCESS) {
        cuGetErrorName(result, &name);
        printf("%s: REFUSED, %s from %s\n", subject, name, call);
    }
    return result == CUDA_SUCCESS;
}

CUmemLocation probe_host(void)
{
    int node;
    CU(cuDeviceGetAttribute(&node, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID, 0));
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, node < 0 ? 0 : node};
}

CUmemGenericAllocationHandle probe_create(const char *subject, CUmemLocation location, size_t bytes)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    CUmemGenericAllocationHandle handle;
    return ACCEPTED(subject, cuMemCreate(&handle, bytes, &properties, 0)) ? handle : 0;
}

CUdeviceptr probe_map(const struct probe *probe, const char *subject, CUdeviceptr address,
                      CUmemGenericAllocationHandle handle, size_t bytes)
{
    CUmemAccessDesc access = {probe->on_device.location, READ_WRITE};
    if (!address)
        CU(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    bool mapped = handle && ACCEPTED(subject, cuMemMap(address, bytes, 0, handle, 0)) &&
                  ACCEPTED(subject, cuMemSetAccess(address, bytes, &access, 1));
    return mapped ? address : 0;
}

static CUdeviceptr map_new(const struct probe *probe, const char *subject, CUmemLocation location,
                           size_t bytes)
{
    return probe_map(probe, subject, 0, probe_create(subject, location, bytes), bytes);
}

static CUdeviceptr needed(CUdeviceptr address)
{
    if (!address)
        exit(EXIT_FAILURE);
    return address;
}

CUdeviceptr probe_device_memory(const struct probe *probe, size_t bytes)
{
    return needed(map_new(probe, "device memory", probe->on_device.location, bytes));
}

static CUresult store_pattern(const struct probe *probe, CUdeviceptr address)
{
    uint32_t value = PATTERN;
    kit_launch(kit_function(probe->module, "store"), 1, NULL, ARGUMENTS(&address, &value));
    return cuCtxSynchronize();
}

static void print_whether_pattern_is_at(const char *subject, CUdeviceptr address)
{
    uint32_t word;
    if (ACCEPTED(subject, cuMemcpyDtoH(&word, address, sizeof word)))
        printf("%s: %s\n", subject, word == PATTERN ? "works" : "WRONG DATA");
}

/* A kernel writes a handle at LOCATION, and a copy reads it through a second mapping. */
static void try_placement(const struct probe *probe, const char *subject, CUmemLocation location)
{
    CUmemGenericAllocationHandle handle = probe_create(subject, location, probe->granule);
    CUdeviceptr written = probe_map(probe, subject, 0, handle, probe->granule);
    CUdeviceptr read = written ? probe_map(probe, subject, 0, handle, probe->granule) : 0;
    if (read && ACCEPTED(subject, store_pattern(probe, written)))
        print_whether_pattern_is_at(subject, read);
}

/* Integers pass for pointers into an arena that lies low. */
static void try_arena(const struct probe *probe, const char *subject, CUdeviceptr hint)
{
    const CUdeviceptr low = (CUdeviceptr)1 << 44;
    size_t bytes = probe->granule << 21;
    CUdeviceptr address;
    if (!ACCEPTED(subject, cuMemAddressReserve(&address, bytes, probe->granule, hint, 0)))
        return;
    printf("%s: lands at %#llx%s\n", subject, address, hint && address < low ? ", TOO LOW" : "");
    CU(cuMemAddressFree(address, bytes));
}

void probe_placements(const struct probe *probe)
{
    try_arena(probe, "an arena of two million granules", 0);
    try_arena(probe, "the same with a high hint", 0x720000000000);
    try_placement(probe, "one device handle at two addresses", probe->on_device.location);
    try_placement(probe, "the same on the host's nearest NUMA node", probe_host());
    try_placement(probe, "the same anywhere on the host",
                  (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_HOST});
}

static void try_forbidden_write(const struct probe *probe, const char *target, CUdeviceptr address)
{
    CUresult result = store_pattern(probe, address);
    if (result == CUDA_SUCCESS)
        printf("a kernel's write to %s: GOES UNNOTICED\n", target);
    else
        printf("a kernel's write to %s: faults with error %d\n", target, result);
}

void probe_protection(const struct probe *probe)
{
    const char *subject = "copying out through an alias after an unmap";
    CUmemGenericAllocationHandle handle =
        probe_create(subject, probe->on_device.location, probe->granule);
    CUdeviceptr address = needed(probe_map(probe, subject, 0, handle, probe->granule));
    CUdeviceptr alias = needed(probe_map(probe, subject, 0, handle, probe->granule));
    CU(store_pattern(probe, address));
    CU(cuMemUnmap(address, probe->granule));
    print_whether_pattern_is_at(subject, alias);
    try_forbidden_write(probe, "the unmapped address", address);
}

static void try_read_only(const struct probe *probe, const char *target, CUmemLocation location)
{
    const char *subject = "reading after a change to read-only";
    CUmemAccessDesc access = {probe->on_device.location, CU_MEM_ACCESS_FLAGS_PROT_READ};
    CUdeviceptr address = map_new(probe, subject, location, probe->granule);
    if (!address || !ACCEPTED(subject, store_pattern(probe, address)) ||
        !ACCEPTED(subject, cuMemSetAccess(address, probe->granule, &access, 1)))
        return;
    print_whether_pattern_is_at(subject, address);
    try_forbidden_write(probe, target, address);
}

void probe_read_only(const struct probe *probe)
{
    try_read_only(probe, "a read-only chunk on the device", probe->on_device.location);
}

void probe_read_only_host(const struct probe *probe)
{
    try_read_only(probe, "a read-only chunk on the host", probe_host());
}
