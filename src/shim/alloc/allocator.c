#include "shim/alloc/allocator.h"

#include "shim/alloc/callsite.h"
#include "shim/alloc/unpaged.h"
#include "shim/memory/arena.h"
#include "shim/memory/host_store.h"
#include "shim/memory/pointer_scan.h"
#include "shim/pager/pager.h"
#include "shim/pager/peer.h"
#include "shim/pager/residency.h"
#include "shim/record/recorder.h"
#include "shim/replay/player.h"
#include "shim/stream/streams.h"

static uint64_t live_bytes, movable_bytes;

/* This is where a program expects to hear of it. A plan has been checked already, and may count on
 * buffers that are allocated long before they hold anything. */
static bool host_has_room(uint64_t size)
{
    const char *source;
    uint64_t limit = host_store_limit(&source);
    uint64_t total = movable_bytes + size;
    if (shim.ledger->planned || total <= residency.budget ||
        total - residency.budget + 2 * shim.chunk <= limit)
        return true;
    message("out of host memory: with %s more, %s would not fit the device, and %s allows %s",
            size_text(size).text, size_text(total - residency.budget + 2 * shim.chunk).text, source,
            size_text(limit).text);
    return false;
}

/* A spare range is mapped already, which saves time but takes memory before the first use. */
static struct allocation *find_range(uint64_t bytes, const struct lane *lane)
{
    uint64_t size = round_up(bytes, shim.granularity);
    struct allocation *allocation =
        player_needs_soon(bytes) ? residency_unshelve(size, lane) : NULL;
    return allocation ? allocation : arena_allocate(size);
}

static CUresult allocate_movable(uint64_t bytes, struct name *site, const struct lane *lane,
                                 CUdeviceptr *address)
{
    static uint32_t next_id;
    struct allocation *allocation;
    if (!host_has_room(round_up(bytes, shim.granularity)) ||
        !(allocation = find_range(bytes, lane)))
        return CUDA_ERROR_OUT_OF_MEMORY;

    allocation->live = (struct live_buffer){.bytes = bytes, .site = site->text};
    allocation->id = next_id++;
    allocation->freed = allocation->digested = false;
    movable_bytes += allocation->size;
    list_append(&arena.live, &allocation->in_arena);
    residency_touch(allocation);
    recorder_allocate(allocation, site);
    player_allocate(allocation);
    *address = allocation->address;
    return CUDA_SUCCESS;
}

static CUresult allocate(uint64_t bytes, const struct lane *lane, CUdeviceptr *address)
{
    if (bytes < shim.granularity)
        return block_allocate(bytes, lane, address);
    struct name *site = site_here();
    if (!site)
        return shim.error;
    if (site_is_resident(site->text, bytes))
        return block_allocate(bytes, lane, address);
    return allocate_movable(bytes, site, lane, address);
}

CUresult allocator_allocate(uint64_t bytes, struct lane *lane, CUdeviceptr *address)
{
    if (shim.error)
        return shim.error;
    if (bytes > arena.size) {
        message("no addresses are left for a buffer of %s", size_text(bytes).text);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    CUresult result = allocate(bytes, lane, address);
    if (result == CUDA_SUCCESS)
        live_bytes += bytes;
    return result;
}

bool allocator_owns(CUdeviceptr address)
{
    return arena_contains(address) || block_find(address);
}

static struct mark order_free(struct lane *lane)
{
    if (lane)
        return lane_mark(lane);
    streams_barrier();
    return (struct mark){0};
}

static void end_life(struct allocation *allocation)
{
    live_bytes -= allocation->live.bytes;
    movable_bytes -= allocation->size;
    list_remove(&arena.live, &allocation->in_arena);
    scan_forget(allocation);
    recorder_free(allocation);
    player_release(allocation);
}

static CUresult free_movable(struct allocation *allocation, struct lane *lane)
{
    allocation->freed = true;
    while (allocation->references && shim_wait("another thread's use of a freed buffer"))
        continue;
    allocation->freed_at = order_free(lane);
    if (lane)
        marks_add(&allocation->users, allocation->freed_at);
    if (allocation->shared)
        foreign_wait();

    end_life(allocation);
    /* After a failure another thread may still name it, so its record must stay. */
    if (shim.error)
        return shim.error;
    pager_forget(allocation);
    player_advance();
    return shim.error;
}

CUresult allocator_free(CUdeviceptr address, struct lane *lane)
{
    struct allocation *allocation = arena_find(address);
    if (allocation && allocation->address == address)
        return free_movable(allocation, lane);

    struct block *block = block_find(address);
    if (!block || block->freed)
        return CUDA_ERROR_INVALID_VALUE;
    block->freed = true;
    live_bytes -= block->bytes;
    CUresult result = block_free(block, order_free(lane));
    return result == CUDA_SUCCESS ? shim.error : result;
}

uint64_t allocator_live_bytes(void)
{
    return live_bytes;
}

void allocator_stop(void)
{
    while (arena.live.first)
        end_life(LIST_RECORD(arena.live.first, allocation, in_arena));
    blocks_stop();
    live_bytes = 0;
}
