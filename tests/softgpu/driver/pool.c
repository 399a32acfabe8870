#include "pool.h"

#include "base/array.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "call.h"
#include "context.h"
#include "memory.h"

struct pool {
    struct object object;
    int device;
    /* Both are indexed by attribute: the first few are ints, and the rest sizes. */
    int switches[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES + 1];
    uint64_t sizes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1];
    CUmemAccess_flags access[MAX_DEVICES];
};

#define ENTER_POOL(handle, condition)                                                              \
    ENTER(NEEDS_INIT);                                                                             \
    struct pool *pool = object_find(handle, OBJECT_POOL);                                          \
    REQUIRE(pool && (condition))

static CUmemoryPool default_pools[MAX_DEVICES], chosen_pools[MAX_DEVICES];

static CUmemoryPool pool_new(int device)
{
    struct pool *pool = xcalloc(1, sizeof *pool);
    *pool = (struct pool){.device = device, .switches = {0, 1, 1, 1}};
    pool->access[device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    object_add(&pool->object, pool, OBJECT_POOL);
    return (CUmemoryPool)pool;
}

static CUmemoryPool pool_default(int device)
{
    if (!default_pools[device])
        default_pools[device] = pool_new(device);
    return default_pools[device];
}

CUmemoryPool pool_current(int device)
{
    CUmemoryPool chosen = object_find(chosen_pools[device], OBJECT_POOL);
    return chosen ? chosen : pool_default(device);
}

static void set_current(uint64_t *current, uint64_t *high, uint64_t bytes)
{
    *current = bytes;
    *high = max_u64(*high, bytes);
}

void pool_count(CUmemoryPool handle, int64_t bytes)
{
    struct pool *pool = handle ? object_find(handle, OBJECT_POOL) : NULL;
    if (!pool)
        return;
    uint64_t *sizes = pool->sizes, used = sizes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] + (uint64_t)bytes;
    set_current(&sizes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT], &sizes[CU_MEMPOOL_ATTR_USED_MEM_HIGH],
                used);
    set_current(&sizes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT],
                &sizes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], round_up(used, settings.granularity));
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER_DEVICE(device, pool);
    *pool = pool_default(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    ENTER_DEVICE(device, pool);
    *pool = pool_current(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool handle)
{
    ENTER_POOL(handle, pool->device == device);
    chosen_pools[device] = handle;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    ENTER_DEVICE(properties ? properties->location.id : 0, pool && properties);
    *pool = pool_new(properties->location.id);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolDestroy(CUmemoryPool handle)
{
    ENTER_POOL(handle, handle != default_pools[pool->device]);
    object_remove(&pool->object);
    free(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool handle, size_t kept)
{
    (void)kept;
    ENTER_POOL(handle, true);
    return CUDA_SUCCESS;
}

static bool is_high_mark(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
           attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    ENTER_POOL(handle, value && attribute);
    if (attribute < ARRAY_COUNT(pool->switches)) {
        pool->switches[attribute] = *(int *)value;
        return CUDA_SUCCESS;
    }
    /* A high-water mark can only be reset, which takes it down to the current figure. */
    uint64_t size = *(cuuint64_t *)value;
    REQUIRE(attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD || (is_high_mark(attribute) && !size));
    pool->sizes[attribute] = size;
    pool_count(handle, 0);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value)
{
    ENTER_POOL(handle, value && attribute && attribute < ARRAY_COUNT(pool->sizes));
    if (attribute < ARRAY_COUNT(pool->switches))
        *(int *)value = pool->switches[attribute];
    else
        *(cuuint64_t *)value = pool->sizes[attribute];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *accesses, size_t count)
{
    ENTER_POOL(handle, accesses);
    for (size_t i = 0; i < count; i++) {
        int device = accesses[i].location.id;
        TRY(device_check(device));
        REQUIRE_OR(device == pool->device || settings.peers, CUDA_ERROR_INVALID_DEVICE);
        pool->access[device] = accesses[i].flags;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle, CUmemLocation *location)
{
    ENTER_POOL(handle, flags && location);
    TRY(device_check(location->id));
    *flags = pool->access[location->id];
    return CUDA_SUCCESS;
}

/* Graphs keep their memory, so each figure is the same and a trim or a reset changes nothing. */
CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    ENTER_DEVICE(device, value && attribute <= CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    *(cuuint64_t *)value = memory_of_graphs(device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attribute, void *value)
{
    ENTER_DEVICE(device, value && !*(cuuint64_t *)value);
    REQUIRE(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ||
            attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGraphMemTrim(CUdevice device)
{
    ENTER_DEVICE(device, true);
    return CUDA_SUCCESS;
}
