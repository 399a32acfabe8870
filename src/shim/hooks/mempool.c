/* Memory pools. Allocating from one is in memory.c. */
#include "shim/alloc/mempool.h"
#include "shim/alloc/pool_usage.h"
#include "shim/alloc/unpaged.h"
#include "shim/hooks/hook.h"
#include "shim/pager/trim.h"

HOOK(cuMemPoolCreate, , 11020, (CUmemoryPool * pool, const CUmemPoolProps *properties),
     (pool, properties))
{
    CUresult result = real(pool, properties);
    if (hook_lock_after(result)) {
        mempool_note_created(*pool, properties);
        shim_unlock();
    }
    return result;
}

HOOK(cuMemPoolDestroy, , 11020, (CUmemoryPool pool), (pool))
{
    if (hook_lock_after(CUDA_SUCCESS)) {
        mempool_note_destroyed(pool);
        pool_usage_note_destroyed(pool);
        shim_unlock();
    }
    return real(pool);
}

HOOK(cuMemPoolGetAttribute, , 11020,
     (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), (pool, attribute, value))
{
    CUresult result = real(pool, attribute, value);
    if (hook_lock_after(result)) {
        uint64_t served = pool_usage_get(pool, attribute);
        if (served)
            *(cuuint64_t *)value += served;
        shim_unlock();
    }
    return result;
}

HOOK(cuMemPoolSetAttribute, , 11020,
     (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), (pool, attribute, value))
{
    CUresult result = real(pool, attribute, value);
    if (hook_lock_after(result)) {
        pool_usage_reset(pool, attribute);
        shim_unlock();
    }
    return result;
}

HOOK(cuMemPoolTrimTo, , 11020, (CUmemoryPool pool, size_t kept), (pool, kept))
{
    CUresult result = real(pool, kept);
    if (hook_lock_after(result)) {
        if (shim.running) {
            unpaged_trim();
            trim_device();
        }
        shim_unlock();
    }
    return result;
}
