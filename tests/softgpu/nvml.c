/* The few NVML calls that tell a process's memory from others' on the card. */
#include <stdlib.h>
#include <string.h>

#include "private.h"

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
};

struct nvml_memory {
    unsigned long long total, available, used;
};

struct nvml_process {
    unsigned id;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

/* A handle points at its device's number. */
static const int devices[] = {0, 1};

static bool read_card(const int *device, struct card_state *state)
{
    const struct private_table *driver = private_table();
    return device && driver && driver->card_state(*device, state);
}

int nvmlInit_v2(void)
{
    return private_table() ? NVML_SUCCESS : NVML_ERROR_DRIVER_NOT_LOADED;
}

int nvmlShutdown(void)
{
    return NVML_SUCCESS;
}

int nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    return cuDriverGetVersion(version) ? NVML_ERROR_INVALID_ARGUMENT : NVML_SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const int **device)
{
    struct card_state state;
    if (!device || index >= sizeof devices / sizeof *devices || !read_card(&devices[index], &state))
        return NVML_ERROR_INVALID_ARGUMENT;
    *device = &devices[index];
    return NVML_SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    const int *device;
    if (!count)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (*count = 0; nvmlDeviceGetHandleByIndex_v2(*count, &device) == NVML_SUCCESS;)
        ++*count;
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, const int **device)
{
    /* The domain before the bus comes in four or eight digits. */
    const char *bus = bus_id ? strchr(bus_id, ':') : NULL;
    return bus && !nvmlDeviceGetHandleByIndex_v2((unsigned)strtoul(bus + 1, NULL, 16), device)
               ? NVML_SUCCESS
               : NVML_ERROR_NOT_FOUND;
}

int nvmlDeviceGetMemoryInfo(const int *device, struct nvml_memory *memory)
{
    struct card_state state;
    if (!memory || !read_card(device, &state))
        return NVML_ERROR_INVALID_ARGUMENT;
    *memory = (struct nvml_memory){state.capacity, state.capacity - state.used, state.used};
    return NVML_SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const int *device, unsigned *count,
                                            struct nvml_process *processes)
{
    struct card_state state;
    if (!count || !read_card(device, &state))
        return NVML_ERROR_INVALID_ARGUMENT;
    unsigned room = processes ? *count : 0;
    *count = (unsigned)state.user_count;
    if (room < state.user_count)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    for (size_t i = 0; i < state.user_count; i++)
        processes[i] =
            (struct nvml_process){(unsigned)state.users[i].process, state.users[i].bytes, ~0U, ~0U};
    return NVML_SUCCESS;
}

/* PyTorch looks these up as it loads NVML, and does without their answers. */
#define UNSUPPORTED(name)                                                                          \
    int name(void)                                                                                 \
    {                                                                                              \
        return NVML_ERROR_NOT_SUPPORTED;                                                           \
    }

UNSUPPORTED(nvmlDeviceGetComputeRunningProcesses)
UNSUPPORTED(nvmlDeviceGetNvLinkRemoteDeviceType)
UNSUPPORTED(nvmlDeviceGetNvLinkRemotePciInfo_v2)
