#include "fixture.h"

#include <cupti.h>
#include <string.h>
#include <unistd.h>

#include "../../unit/unit.h"

CUmodule module;
CUfunction add_function;

static const CUmemLocation first_device = {CU_MEM_LOCATION_TYPE_DEVICE, 0};

void set_number(const char *variable, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    setenv(variable, text, true);
}

void start(int seed)
{
    set_number("SOFTGPU_SEED", seed);
    set_number("SOFTGPU_GRANULARITY", GRANULE);
    if (!getenv("SOFTGPU_TO_DEVICE"))
        set_number("SOFTGPU_TO_DEVICE", GRANULE * 1000);
    set_number("SOFTGPU_TO_HOST", GRANULE * 1000);
    set_number("SOFTGPU_LATENCY", 0);
    module = kit_start();
    add_function = kit_function(module, "add");
}

CUstream new_stream(void)
{
    CUstream stream;
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUevent new_event(void)
{
    CUevent event;
    CU(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return event;
}

CUevent mark(CUstream stream)
{
    CUevent event = new_event();
    CU(cuEventRecord(event, stream));
    return event;
}

CUdeviceptr new_word(uint32_t value)
{
    CUdeviceptr address;
    CU(cuMemAlloc(&address, GRANULE));
    CU(cuMemsetD32(address, value, 1));
    CU(cuCtxSynchronize());
    return address;
}

uint32_t *new_pinned(void)
{
    void *pointer;
    CU(cuMemAllocHost(&pointer, GRANULE));
    return pointer;
}

uint32_t read_word(CUdeviceptr address)
{
    uint32_t word;
    CU(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

void add(CUstream stream, CUdeviceptr to, CUdeviceptr from, uint32_t amount)
{
    uint64_t ns = MILLISECOND;
    kit_launch(add_function, 1, stream, ARGUMENTS(&to, &from, &amount, &ns));
}

CUmemGenericAllocationHandle new_handle(size_t bytes)
{
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = first_device};
    CUmemGenericAllocationHandle handle;
    CU(cuMemCreate(&handle, bytes, &kind, 0));
    return handle;
}

CUdeviceptr reserve(size_t bytes)
{
    CUdeviceptr address;
    CU(cuMemAddressReserve(&address, bytes, 0, 0, 0));
    return address;
}

CUresult set_access(CUdeviceptr address, CUmemAccess_flags flags)
{
    return cuMemSetAccess(address, GRANULE, &(CUmemAccessDesc){first_device, flags}, 1);
}

CUdeviceptr new_mapping(CUmemAccess_flags access)
{
    CUdeviceptr address = reserve(GRANULE);
    CU(cuMemMap(address, GRANULE, 0, new_handle(GRANULE), 0));
    if (access)
        CU(set_access(address, access));
    return address;
}

void expect_lasting_fault(void)
{
    CUdeviceptr address;
    EXPECT(ILLEGAL_ADDRESS, cuCtxSynchronize());
    EXPECT(ILLEGAL_ADDRESS, cuMemAlloc(&address, 1));
    CU(cuDevicePrimaryCtxReset(0));
    EXPECT(ILLEGAL_ADDRESS, cuDevicePrimaryCtxRetain(&(CUcontext){0}, 0));
}

uint64_t virtual_ns(void)
{
    uint64_t now = 0;
    ck_assert_int_eq(cuptiGetTimestamp(&now), CUPTI_SUCCESS);
    return now;
}

int main(void)
{
    /* Left over from the user's shell, any of the driver's variables would change the card. */
    for (size_t i = 0; environ[i];) {
        char name[64];
        if (strncmp(environ[i], "SOFTGPU_", 8) == 0 && sscanf(environ[i], "%63[^=]", name) == 1)
            unsetenv(name);
        else
            i++;
    }
    unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
    TCase *cases = tcase_create("strictness");
    add_memory_tests(cases);
    add_link_tests(cases);
    add_context_tests(cases);
    add_version_tests(cases);
    add_order_tests(cases);
    add_call_tests(cases);
    add_graph_tests(cases);
    return unit_run("software driver", cases);
}
