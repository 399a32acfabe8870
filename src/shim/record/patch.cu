/* The device functions that the Compute Sanitizer calls before each access to global memory. Their
 * first argument is the launch's table, or null for a launch that is not measured. */
#include "access_table.h"

#define PATCH extern "C" __device__ __noinline__ int
#define SUCCESS 0
#define FLAG_READ 1
#define FLAG_WRITE 2
#define BULK_BLOCK 16

#define DEVICE static __device__ __forceinline__

/* Counts SECTORS in the granule that holds the offset LAST, which is the last byte touched there.
 */
DEVICE void mark(access_table *table, uint64_t last, uint32_t sectors, uint32_t flags)
{
    if (last >> table->shift >= table->granules)
        return;
    granule_marks *marks = access_marks(table) + (last >> table->shift);
    if (flags & FLAG_READ && sectors)
        atomicAdd(&marks->sectors[0], sectors);
    if (flags & FLAG_WRITE && sectors)
        atomicAdd(&marks->sectors[1], sectors);
    uint32_t end = (last & ((1U << table->shift) - 1)) + 1;
    if (flags & FLAG_WRITE && marks->written_end < end)
        atomicMax(&marks->written_end, end);
}

/* One thread's copy of any length. */
DEVICE void mark_bulk(void *data, uint64_t address, uint32_t bytes, uint32_t flags)
{
    access_table *table = static_cast<access_table *>(data);
    if (!table)
        return;
    for (uint64_t at = access_offset(table, address), end = at + bytes, last; at < end;
         at = last + 1) {
        last = min(end - 1, at | ((1U << table->shift) - 1));
        mark(table, last, last / SECTOR_BYTES - at / SECTOR_BYTES + 1, flags);
    }
}

/* The API packs a mask above a bulk copy's count of blocks. */
DEVICE uint32_t bulk_bytes(uint32_t blocks_and_mask)
{
    return (blocks_and_mask & 0xffff) * BULK_BLOCK;
}

/* One lane's part of a warp's access. Lanes that share a sector count it once, and the last lane in
 * each granule counts for all the others there. */
DEVICE void mark_lane(void *data, uint64_t address, uint32_t bytes, uint32_t flags)
{
    if (address % SECTOR_BYTES + bytes > SECTOR_BYTES)
        return mark_bulk(data, address, bytes, flags);
    access_table *table = static_cast<access_table *>(data);
    if (!table || !bytes)
        return;
    uint32_t active = __activemask(), later, kind = flags & (FLAG_READ | FLAG_WRITE);
    uint64_t last = access_offset(table, address) + bytes - 1;
    asm("mov.u32 %0, %%lanemask_gt;" : "=r"(later));
    uint32_t in_sector = __match_any_sync(active, last / SECTOR_BYTES << 2 | kind);
    uint32_t in_granule = __match_any_sync(active, last >> table->shift << 2 | kind);
    uint32_t sectors = __popc(__ballot_sync(active, !(in_sector & later)) & in_granule);
    /* Addresses mostly rise with the lane, so only a lane that is beyond the last has news. */
    bool beyond = last > __shfl_sync(active, last, 31 - __clz(in_granule));
    if (beyond || !(in_granule & later))
        mark(table, last, beyond ? 0 : sectors, flags);
}

PATCH frugal_global_access(void *table, uint64_t, void *address, uint32_t bytes, uint32_t flags,
                           const void *)
{
    mark_lane(table, reinterpret_cast<uint64_t>(address), bytes, flags);
    return SUCCESS;
}

PATCH frugal_async_copy(void *table, uint64_t, void *source, uint32_t, uint32_t bytes)
{
    mark_lane(table, reinterpret_cast<uint64_t>(source), bytes, FLAG_READ);
    return SUCCESS;
}

PATCH frugal_bulk_load(void *table, uint64_t, uint64_t source, uint32_t, uint32_t,
                       uint32_t blocks_and_mask, uint32_t)
{
    mark_bulk(table, source, bulk_bytes(blocks_and_mask), FLAG_READ);
    return SUCCESS;
}

PATCH frugal_bulk_store(void *table, uint64_t, uint64_t target, uint32_t, uint32_t blocks_and_mask)
{
    mark_bulk(table, target, bulk_bytes(blocks_and_mask), FLAG_WRITE);
    return SUCCESS;
}

PATCH frugal_bulk_reduce(void *table, uint64_t, uint64_t target, uint32_t, uint32_t blocks)
{
    mark_bulk(table, target, blocks * BULK_BLOCK, FLAG_READ | FLAG_WRITE);
    return SUCCESS;
}

/* All that is public of a map is that it starts with its tensor's address. */
PATCH frugal_tensor_load(void *data, uint64_t, const uint64_t *map, uint32_t, uint32_t, int32_t,
                         int32_t, int32_t, int32_t, int32_t, uint32_t, uint32_t, uint32_t, uint32_t)
{
    access_table *table = static_cast<access_table *>(data);
    if (!table)
        return SUCCESS;
    uint64_t granule = access_offset(table, *map) >> table->shift;
    if (granule < table->granules)
        access_marks(table)[granule].starts_map = 1;
    return SUCCESS;
}
