/* The device functions that the Compute Sanitizer calls before each access to global memory. Their
 * first argument is the launch's table, or null for a launch that is not measured. */
#include "access_table.h"

#define PATCH extern "C" __device__ __noinline__ int
#define SUCCESS 0
#define FLAG_READ 1
#define FLAG_WRITE 2
#define BULK_BLOCK 16

/* Most accesses find their mark already made, so each atomic has a plain read before it. */
static __device__ __forceinline__ void mark(void *data, uint64_t address, uint32_t bytes,
                                            uint32_t flags)
{
    access_table *table = static_cast<access_table *>(data);
    if (!table || !bytes)
        return;
    if (!table->reached)
        table->reached = 1;
    uint32_t *written = reinterpret_cast<uint32_t *>(table + 1), *read = written + table->granules;
    uint64_t start = address - table->base, end = start + bytes;
    for (uint64_t granule = start >> table->shift;
         granule < table->granules && granule << table->shift < end; granule++) {
        uint32_t bit = 1U << granule % 32;
        if (flags & FLAG_READ && !(read[granule / 32] & bit))
            atomicOr(&read[granule / 32], bit);
        uint32_t past = min(end - (granule << table->shift), uint64_t{1} << table->shift);
        if (flags & FLAG_WRITE && written[granule] < past)
            atomicMax(&written[granule], past);
    }
}

PATCH frugal_global_access(void *table, uint64_t, void *address, uint32_t bytes, uint32_t flags,
                           const void *)
{
    mark(table, reinterpret_cast<uint64_t>(address), bytes, flags);
    return SUCCESS;
}

PATCH frugal_async_copy(void *table, uint64_t, void *source, uint32_t, uint32_t bytes)
{
    mark(table, reinterpret_cast<uint64_t>(source), bytes, FLAG_READ);
    return SUCCESS;
}

PATCH frugal_bulk_load(void *table, uint64_t, uint64_t source, uint32_t, uint32_t,
                       uint32_t blocks_and_mask, uint32_t)
{
    mark(table, source, (blocks_and_mask & 0xffff) * BULK_BLOCK, FLAG_READ);
    return SUCCESS;
}

PATCH frugal_bulk_store(void *table, uint64_t, uint64_t target, uint32_t, uint32_t blocks)
{
    mark(table, target, blocks * BULK_BLOCK, FLAG_WRITE);
    return SUCCESS;
}

PATCH frugal_bulk_reduce(void *table, uint64_t, uint64_t target, uint32_t, uint32_t blocks)
{
    mark(table, target, blocks * BULK_BLOCK, FLAG_READ | FLAG_WRITE);
    return SUCCESS;
}
