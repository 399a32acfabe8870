#include "shim/alloc/unpaged.h"

#include "shim/memory/region.h"
#include "shim/mover/mover.h"
#include "shim/pager/budget.h"
#include "shim/pager/pager.h"

#define CACHED_GRANULES 8
#define CACHED_SHARE 16
/* Of small allocations. It is the same under any limit, so that a profile has a replay's buffers.
 */
#define QUOTA_GRANULES 32
#define SIZE_CLASSES 1021
/* What the driver rounds a small allocation to. */
#define ALIGNMENT 512

static struct entry *by_address;
static struct size_cache cached;
static uint64_t small_bytes, most_small_bytes; /* in use */

static bool was_freed[SIZE_CLASSES];

/* A loop's temporaries come after all that lasts, and in slabs they would differ in each iteration.
 * So the sizes that come and go have as much again. */
bool unpaged_has_quota(uint64_t bytes)
{
    return small_bytes + round_up(bytes, ALIGNMENT) <=
           (was_freed[bytes % SIZE_CLASSES] ? 2 : 1) * shim.granularity * QUOTA_GRANULES;
}

void unpaged_note_freed(uint64_t bytes)
{
    was_freed[bytes % SIZE_CLASSES] = true;
}

static void count(uint64_t bytes, int sign)
{
    if (bytes >= shim.granularity) {
        budget_count_selected(sign * (int64_t)bytes);
        return;
    }
    small_bytes += (uint64_t)sign * round_up(bytes, ALIGNMENT);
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
    const struct region *region = region_find(address);
    CUdeviceptr base = region ? region->start : address;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
    /* A freed one is no region any more. */
    if (!region && cached.bytes && region_may_contain(address))
        driver.cuPointerGetAttributes(1, &attribute, (void *[]){&base}, address);
    struct unpaged *unpaged = unpaged_find(base);
    return unpaged && address - base < unpaged->bytes ? unpaged : NULL;
}

static bool is_free_for(const struct unpaged *unpaged, const struct tracked_stream *tracked)
{
    return unpaged->freed_at.tracked == tracked || fence_poll(unpaged->freed_at);
}

static struct unpaged *take_cached(uint64_t bytes, const struct tracked_stream *tracked)
{
    for (struct cache_entry *item = *size_cache_bucket(&cached, bytes); item; item = item->next) {
        struct unpaged *unpaged = CACHED_RECORD(item, unpaged);
        /* Every later call follows the mover's clearing. */
        if (item->size == bytes && (unpaged->freed_at.tracked == mover_cleared().tracked ||
                                    is_free_for(unpaged, tracked))) {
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

/* The driver takes whole granules, and carves small allocations out of them. */
static CUresult allocate_waiting(uint64_t bytes, bool stream_ordered, CUdeviceptr *address)
{
    uint64_t most = round_up(bytes, shim.granularity);
    CUresult result = pager_reserve(most, stream_ordered);
    if (result == CUDA_SUCCESS &&
        (result = ask_driver(bytes, address)) == CUDA_ERROR_OUT_OF_MEMORY &&
        pager_yield(most, stream_ordered))
        result = ask_driver(bytes, address);
    (stream_ordered ? budget_recount_now : budget_recount)(most);
    return result;
}

/* While moves go on, a profile does wait for them: it is to have the memory that a plan will. */
static CUresult allocate_at_once(uint64_t bytes, CUdeviceptr *address)
{
    uint64_t most = shim.granularity;
    CUresult result = shim.records ? pager_reserve(most, true) : budget_reserve(most);
    if (result == CUDA_SUCCESS &&
        (!budget_has_room_now() ||
         (result = ask_driver(bytes, address)) == CUDA_ERROR_OUT_OF_MEMORY))
        result = CUDA_ERROR_NOT_READY;
    budget_recount_now(most);
    return result;
}

CUresult unpaged_allocate(uint64_t bytes, const struct tracked_stream *tracked, bool may_refuse,
                          CUdeviceptr *address)
{
    static uint32_t ids;
    struct unpaged *unpaged = take_cached(bytes, tracked);
    if (unpaged) {
        unpaged->id = ids++;
        count(bytes, +1);
        *address = unpaged->entry.key;
        return CUDA_SUCCESS;
    }
    /* The driver takes back in its own time what was freed in a stream. */
    if (tracked)
        budget_recount_now(0);
    CUresult result =
        may_refuse ? allocate_at_once(bytes, address) : allocate_waiting(bytes, tracked, address);
    if (result != CUDA_SUCCESS)
        return result;
    if (!(unpaged = table_create(&by_address, *address, sizeof *unpaged)))
        return shim.error;
    unpaged->bytes = bytes;
    unpaged->id = ids++;
    count(bytes, +1);
    return CUDA_SUCCESS;
}

static void forget(struct unpaged *unpaged)
{
    table_remove(&by_address, &unpaged->entry);
    free(unpaged);
}

/* With TRACKED, in that stream, which must be behind the memory's users. Otherwise it waits. */
static CUresult give_back(struct unpaged *unpaged, const struct tracked_stream *tracked)
{
    CUdeviceptr address = unpaged->entry.key;
    struct fence freed_at = unpaged->freed_at;
    forget(unpaged);
    if (!tracked && !fence_wait(freed_at, "the work before a free"))
        return shim.error;
    shim_unlock();
    CUstreamCaptureMode mode = shim_enter_context();
    CUresult result =
        tracked ? driver.cuMemFreeAsync(address, tracked->stream) : driver.cuMemFree(address);
    shim_leave_context(mode);
    shim_lock();
    return result;
}

static void cache(struct unpaged *unpaged, struct tracked_stream *tracked)
{
    CUstreamCaptureMode mode = shim_enter_context();
    MUST(cuMemsetD8Async, unpaged->entry.key, 0, unpaged->bytes, tracked->stream);
    shim_leave_context(mode);
    unpaged->freed_at = fence_record(tracked);
    size_cache_put(&cached, &unpaged->cache_entry, unpaged->bytes);
}

/* Half at a time, so that many frees share one wait for the device. */
static CUresult trim_cache(const struct tracked_stream *tracked)
{
    CUresult result = CUDA_SUCCESS;
    while (result == CUDA_SUCCESS && cached.bytes > cache_allowance() / 2) {
        struct cache_entry *oldest = cached.oldest;
        size_cache_take(&cached, oldest);
        if (tracked && !is_free_for(CACHED_RECORD(oldest, unpaged), tracked)) {
            size_cache_put(&cached, oldest, oldest->size);
            break;
        }
        result = give_back(CACHED_RECORD(oldest, unpaged), tracked);
    }
    return result;
}

CUresult unpaged_free(struct unpaged *unpaged, struct tracked_stream *tracked)
{
    CUresult result;
    count(unpaged->bytes, -1);
    /* Streams of other contexts are not followed, so only the driver can wait for them. */
    if (unpaged->bytes >= shim.granularity || unpaged->exported ||
        (!tracked && shim.status->other_contexts)) {
        result = give_back(unpaged, tracked);
    } else {
        cache(unpaged, tracked ? tracked : mover_cleared().tracked);
        if (cached.bytes <= cache_allowance())
            return CUDA_SUCCESS;
        result = trim_cache(tracked);
    }
    (tracked ? budget_recount_now : budget_recount)(0);
    return result;
}

/* In a stream, since cuMemFree would wait for work that may be waiting for the caller. It keeps the
 * lock: a thread of another device may call it while this one is being reset. */
void unpaged_trim(void)
{
    struct tracked_stream *clears = mover_cleared().tracked;
    CUstreamCaptureMode mode = shim_enter_context();
    for (struct cache_entry *item = cached.oldest, *newer; item; item = newer) {
        newer = item->newer;
        struct unpaged *unpaged = CACHED_RECORD(item, unpaged);
        if (is_free_for(unpaged, clears) &&
            driver.cuMemFreeAsync(unpaged->entry.key, clears->stream) == CUDA_SUCCESS) {
            size_cache_take(&cached, item);
            forget(unpaged);
        }
    }
    shim_leave_context(mode);
    budget_recount_now(0);
}

void unpaged_stop(void)
{
    table_clear(&by_address, free);
    memset(&cached, 0, sizeof cached);
    small_bytes = most_small_bytes = 0;
}
