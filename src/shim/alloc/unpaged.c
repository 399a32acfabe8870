#include "shim/alloc/unpaged.h"

#include "shim/pager/budget.h"
#include "shim/pager/pager.h"

#define CACHED_GRANULES 8
#define CACHED_SHARE 16

static struct entry *by_address;
static struct size_cache cached;
static uint64_t small_bytes, most_small_bytes; /* in use */

static void count(uint64_t bytes, int sign)
{
    if (bytes >= shim.granularity) {
        budget_count_selected(sign * (int64_t)bytes);
        return;
    }
    small_bytes += (uint64_t)sign * bytes;
    most_small_bytes = max_u64(most_small_bytes, small_bytes);
}

/* Enough for a loop that frees all its small allocations in each turn, but never much of the limit.
 */
static uint64_t cache_allowance(void)
{
    return CACHED_GRANULES * shim.granularity +
           min_u64(most_small_bytes, shim.stats->limit / CACHED_SHARE);
}

struct unpaged *unpaged_find(CUdeviceptr address)
{
    return table_find(by_address, address);
}

struct unpaged *unpaged_containing(CUdeviceptr address)
{
    struct unpaged *unpaged = unpaged_find(address);
    CUdeviceptr base;
    size_t size;
    if (!unpaged && driver.cuMemGetAddressRange(&base, &size, address) == CUDA_SUCCESS)
        unpaged = unpaged_find(base);
    return unpaged && !unpaged->freed && address - unpaged->entry.key < unpaged->bytes ? unpaged
                                                                                       : NULL;
}

static struct unpaged *take_cached(uint64_t bytes, const struct tracked_stream *tracked)
{
    for (struct cache_entry *item = *size_cache_bucket(&cached, bytes); item; item = item->next) {
        struct unpaged *unpaged = CACHED_RECORD(item, unpaged);
        if (item->size == bytes &&
            (unpaged->freed_at.tracked == tracked || fence_poll(unpaged->freed_at))) {
            size_cache_take(&cached, item);
            unpaged->freed = false;
            return unpaged;
        }
    }
    return NULL;
}

static CUresult ask_driver(uint64_t bytes, CUdeviceptr *address)
{
    CUstreamCaptureMode mode = shim_enter_context();
    CUresult result = driver.cuMemAlloc(address, bytes);
    shim_leave_context(mode);
    return result;
}

CUresult unpaged_allocate(uint64_t bytes, const struct tracked_stream *tracked,
                          CUdeviceptr *address)
{
    struct unpaged *unpaged = take_cached(bytes, tracked);
    if (unpaged) {
        count(bytes, +1);
        *address = unpaged->entry.key;
        return CUDA_SUCCESS;
    }
    /* The driver takes whole granules, and carves small allocations out of them. */
    uint64_t most = round_up(bytes, shim.granularity);
    CUresult result = pager_reserve(most);
    if (result == CUDA_SUCCESS &&
        (result = ask_driver(bytes, address)) == CUDA_ERROR_OUT_OF_MEMORY && pager_yield(most))
        result = ask_driver(bytes, address);
    budget_recount(most);
    if (result != CUDA_SUCCESS)
        return result;
    if (!(unpaged = table_create(&by_address, *address, sizeof *unpaged)))
        return shim.error;
    unpaged->bytes = bytes;
    count(bytes, +1);
    return CUDA_SUCCESS;
}

static CUresult give_back(struct unpaged *unpaged)
{
    CUdeviceptr address = unpaged->entry.key;
    struct fence freed_at = unpaged->freed_at;
    table_remove(&by_address, &unpaged->entry);
    free(unpaged);
    if (!fence_wait(freed_at, "the work before a free"))
        return shim.error;
    shim_unlock();
    CUstreamCaptureMode mode = shim_enter_context();
    CUresult result = driver.cuMemFree(address);
    shim_leave_context(mode);
    shim_lock();
    return result;
}

CUresult unpaged_free(struct unpaged *unpaged, struct fence freed_at)
{
    CUresult result = CUDA_SUCCESS;
    unpaged->freed_at = freed_at;
    count(unpaged->bytes, -1);
    /* Streams of other contexts are not followed, so only the driver can wait for them. */
    if (unpaged->bytes >= shim.granularity || unpaged->exported || shim.status->other_contexts) {
        result = give_back(unpaged);
    } else {
        size_cache_put(&cached, &unpaged->cache_entry, unpaged->bytes);
        if (cached.bytes <= cache_allowance())
            return CUDA_SUCCESS;
        /* Half at a time, so that many frees share one wait for the device. */
        while (result == CUDA_SUCCESS && cached.bytes > cache_allowance() / 2) {
            struct cache_entry *oldest = cached.oldest;
            size_cache_take(&cached, oldest);
            result = give_back(CACHED_RECORD(oldest, unpaged));
        }
    }
    budget_recount(0);
    return result;
}

void unpaged_stop(void)
{
    table_clear(&by_address, free);
    memset(&cached, 0, sizeof cached);
    small_bytes = most_small_bytes = 0;
}
