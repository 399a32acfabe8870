#include "shim/alloc/unpaged.h"

#include "shim/pager/budget.h"
#include "shim/pager/pager.h"

#define CACHED_GRANULES 8
#define CACHED_SHARE 16

static struct entry *blocks;
static struct shelf cached;
static uint64_t small_bytes, most_small_bytes; /* in use */

static void count(uint64_t bytes, int sign)
{
    if (bytes >= shim.granularity) {
        quota_count_selected(sign * (int64_t)bytes);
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
           min_u64(most_small_bytes, shim.ledger->limit / CACHED_SHARE);
}

struct block *block_find(CUdeviceptr address)
{
    return table_find(blocks, address);
}

struct block *block_containing(CUdeviceptr address)
{
    struct block *block = block_find(address);
    CUdeviceptr base;
    size_t size;
    if (!block && driver.cuMemGetAddressRange(&base, &size, address) == CUDA_SUCCESS)
        block = block_find(base);
    return block && !block->freed && address - block->entry.key < block->bytes ? block : NULL;
}

static struct block *take_cached(uint64_t bytes, const struct lane *lane)
{
    LIST_EACH (item, *shelf_bucket(&cached, bytes), shelved, by_size) {
        struct block *block = SHELVED_RECORD(item, block);
        if (item->size == bytes && (block->freed_at.lane == lane || mark_poll(block->freed_at))) {
            shelf_take(&cached, item);
            block->freed = false;
            return block;
        }
    }
    return NULL;
}

CUresult block_allocate(uint64_t bytes, const struct lane *lane, CUdeviceptr *address)
{
    struct block *block = take_cached(bytes, lane);
    if (block) {
        count(bytes, +1);
        *address = block->entry.key;
        return CUDA_SUCCESS;
    }
    /* The driver takes whole granules, and carves small allocations out of them. */
    uint64_t most = round_up(bytes, shim.granularity);
    CUresult result = pager_reserve(most);
    if (result == CUDA_SUCCESS) {
        CUstreamCaptureMode mode = shim_enter_context();
        result = driver.cuMemAlloc(address, bytes);
        shim_leave_context(mode);
    }
    quota_recount(most);
    if (result != CUDA_SUCCESS)
        return result;
    if (!(block = table_create(&blocks, *address, sizeof *block)))
        return shim.error;
    block->bytes = bytes;
    count(bytes, +1);
    return CUDA_SUCCESS;
}

static CUresult give_back(struct block *block)
{
    CUdeviceptr address = block->entry.key;
    struct mark freed_at = block->freed_at;
    table_remove(&blocks, &block->entry);
    free(block);
    if (!mark_wait(freed_at, "the work before a free"))
        return shim.error;
    shim_unlock();
    CUstreamCaptureMode mode = shim_enter_context();
    CUresult result = driver.cuMemFree(address);
    shim_leave_context(mode);
    shim_lock();
    return result;
}

CUresult block_free(struct block *block, struct mark freed_at)
{
    CUresult result = CUDA_SUCCESS;
    block->freed_at = freed_at;
    count(block->bytes, -1);
    /* Streams of other contexts are not followed, so only the driver can wait for them. */
    if (block->bytes >= shim.granularity || block->exported || shim.ledger->other_contexts) {
        result = give_back(block);
    } else {
        shelf_put(&cached, &block->shelved, block->bytes);
        if (cached.bytes <= cache_allowance())
            return CUDA_SUCCESS;
        /* Half at a time, so that many frees share one wait for the device. */
        while (result == CUDA_SUCCESS && cached.bytes > cache_allowance() / 2) {
            struct shelved *oldest = shelf_oldest(&cached);
            shelf_take(&cached, oldest);
            result = give_back(SHELVED_RECORD(oldest, block));
        }
    }
    quota_recount(0);
    return result;
}

void blocks_stop(void)
{
    table_clear(&blocks, free);
    memset(&cached, 0, sizeof cached);
    small_bytes = most_small_bytes = 0;
}
