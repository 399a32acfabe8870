#include "shim/memory/vmm.h"

static _Atomic uint64_t total_bytes;
static struct list all;
static struct list released; /* their records, which keep their slots for the next */
static uint32_t slot_count;

static CUmemAllocationProp properties(void)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, shim.device}};
}

bool handles_start(void)
{
    size_t granularity;
    CUmemAllocationProp wanted = properties();
    if (!MUST(cuMemGetAllocationGranularity, &granularity, &wanted,
              CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return false;
    shim.granularity = granularity;
    return true;
}

void handles_stop(void)
{
    while (all.first)
        handle_release(LIST_RECORD(all.first, handle, link));
    for (struct handle *record; (record = LIST_RECORD(released.first, handle, link));) {
        list_remove(&released, &record->link);
        free(record);
    }
    slot_count = 0;
}

uint64_t handles_bytes(void)
{
    return total_bytes;
}

void handles_freeze(void)
{
    lock_take(LOCK_VMM);
}

void handles_thaw(void)
{
    lock_release(LOCK_VMM);
}

static struct handle *take_record(void)
{
    struct handle *record = LIST_RECORD(released.first, handle, link);
    if (record)
        list_remove(&released, &record->link);
    else if ((record = calloc(1, sizeof *record)))
        record->slot = slot_count++;
    return record;
}

CUresult handle_create(uint64_t size, struct handle **created)
{
    CUmemAllocationProp wanted = properties();
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    handles_freeze();
    struct handle *handle = take_record();
    if (handle) {
        *handle = (struct handle){.size = size, .slot = handle->slot};
        result = driver.cuMemCreate(&handle->memory, size, &wanted, 0);
        list_append(result == CUDA_SUCCESS ? &all : &released, &handle->link);
    }
    if (result == CUDA_SUCCESS) {
        total_bytes += size;
        *created = handle;
    }
    handles_thaw();
    return result;
}

bool handle_release(struct handle *handle)
{
    bool unmapped = (!handle->address || handle_unmap(handle)) &&
                    (!handle->alias || (MUST(cuMemUnmap, handle->alias, handle->size) &&
                                        MUST(cuMemAddressFree, handle->alias, handle->size)));
    handles_freeze();
    bool freed = MUST(cuMemRelease, handle->memory);
    total_bytes -= handle->size;
    list_remove(&all, &handle->link);
    list_append(&released, &handle->link);
    handles_thaw();
    return unmapped && freed;
}

CUresult handles_grant(CUdeviceptr address, uint64_t size, CUdevice device)
{
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, device},
                              CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return driver.cuMemSetAccess(address, size, &access, 1);
}

static bool map_at(const struct handle *handle, CUdeviceptr address, CUdeviceptr *mapped)
{
    if (!MUST(cuMemMap, address, handle->size, 0, handle->memory, 0))
        return false;
    *mapped = address;
    return shim_check(handles_grant(address, handle->size, shim.device), "cuMemSetAccess");
}

bool handle_map(struct handle *handle, CUdeviceptr address)
{
    return map_at(handle, address, &handle->address);
}

bool handle_unmap(struct handle *handle)
{
    if (!MUST(cuMemUnmap, handle->address, handle->size))
        return false;
    handle->address = 0;
    return true;
}

bool handle_give_alias(struct handle *handle)
{
    CUdeviceptr alias;
    return handle->alias ||
           (MUST(cuMemAddressReserve, &alias, handle->size, shim.granularity, 0, 0) &&
            map_at(handle, alias, &handle->alias));
}
