#include "shim/record/access_decode.h"

#include <math.h>

#include "shim/memory/arena.h"
#include "shim/record/trace.h"

struct owner {
    CUdeviceptr address;
    uint64_t size;
    uint32_t id;
    uint32_t next_step; /* when it was freed */
    bool managed;
};

/* In the order in which they were freed. */
static struct owner *freed;
static size_t freed_count, freed_capacity;

void access_decode_remember(const struct paged_buffer *buffer, uint32_t next_step)
{
    if (shim_have_memory(ARRAY_RESERVE(freed, freed_capacity, freed_count + 1)))
        freed[freed_count++] =
            (struct owner){buffer->address, buffer->size, buffer->id, next_step, false};
}

void access_decode_forget(uint32_t oldest_step)
{
    size_t stale = 0;
    while (stale < freed_count && freed[stale].next_step <= oldest_step)
        stale++;
    freed_count -= stale;
    if (stale)
        memmove(freed, freed + stale, freed_count * sizeof *freed);
}

/* The plain buffer that had ADDRESS during STEP. Its size is 0 if there was none. */
static struct owner plain_owner_at(CUdeviceptr address, uint32_t step)
{
    for (size_t i = 0; i < freed_count; i++)
        if (freed[i].next_step > step && address - freed[i].address < freed[i].size)
            return freed[i];
    const struct paged_buffer *buffer = arena_at(address);
    if (!buffer || (buffer->freed && buffer->piece.segment) ||
        address - buffer->address >= buffer->size)
        return (struct owner){0};
    return (struct owner){buffer->address, buffer->size, buffer->id, NO_STEP, false};
}

/* The same for either kind at OFFSET in TABLE. The owner's address is such an offset too. */
static struct owner owner_at(const struct access_table *table, uint64_t offset, uint32_t step)
{
    const struct access_span *span = access_spans(table) + table->spans - 1;
    while (span->offset > offset)
        span--;
    if (span->buffer != SPAN_PLAIN)
        return (struct owner){span->offset, round_up(span->bytes, shim.granularity), span->buffer,
                              NO_STEP, true};
    struct owner owner = plain_owner_at(span->address + offset - span->offset, step);
    owner.address += span->offset - span->address;
    return owner;
}

/* The driver keeps no clean copy of managed memory, so what is read of it counts as written too. */
static bool is_marked(const struct granule_marks *marks, struct owner owner, bool writes)
{
    return marks->sectors[writes] || (owner.managed && marks->sectors[false]);
}

/* Writes each run of marked granules in a buffer. Returns whether there was any. */
static bool decode_runs(const struct access_table *table, uint32_t step, bool writes)
{
    const struct granule_marks *marks = access_marks(table);
    struct owner owner = {0};
    bool any = false;
    for (uint64_t granule = 0; granule < table->granules; granule++) {
        uint64_t start = granule << table->shift;
        if (!marks[granule].sectors[false] && !marks[granule].sectors[true])
            continue;
        if (start - owner.address >= owner.size)
            owner = owner_at(table, start, step);
        if (!owner.size || !is_marked(&marks[granule], owner, writes))
            continue;
        uint64_t sectors = marks[granule].sectors[writes];
        while (granule + 1 < table->granules && is_marked(&marks[granule + 1], owner, writes) &&
               ((granule + 1) << table->shift) - owner.address < owner.size)
            sectors += marks[++granule].sectors[writes];
        uint64_t end = (granule + 1) << table->shift;
        if (writes && !owner.managed)
            end -= (1UL << table->shift) - marks[granule].written_end;
        trace_write_run(step, owner.id, start - owner.address,
                        min_u64(end, owner.address + owner.size) - start, writes,
                        (float)(sectors * SECTOR_BYTES));
        any = true;
    }
    return any;
}

void access_decode(const struct access_table *table, uint32_t step)
{
    bool reads = decode_runs(table, step, false), writes = decode_runs(table, step, true);
    if (reads || writes)
        trace_write(TRACE_MEASURED, &(union trace_record){.number = step});
}

bool access_decode_touched(const struct access_table *table, CUdeviceptr address)
{
    const struct granule_marks *marks = access_marks(table);
    uint64_t granule = access_offset(table, address) >> table->shift;
    return granule < table->granules && (marks[granule].sectors[0] || marks[granule].sectors[1]);
}

void access_decode_mapped(uint32_t step, uint32_t buffer, uint64_t offset, uint64_t extent)
{
    uint64_t start = offset - offset % shim.granularity;
    for (int writes = 0; extent && writes < 2; writes++)
        trace_write_run(step, buffer, start, offset + extent - start, writes, NAN);
}

bool access_decode_take_map(struct access_table *table, CUdeviceptr address)
{
    struct granule_marks *marks = access_marks(table);
    uint64_t granule = access_offset(table, address) >> table->shift;
    bool marked = granule < table->granules && marks[granule].starts_map;
    if (marked)
        marks[granule].starts_map = 0;
    return marked;
}

bool access_decode_other_maps(const struct access_table *table, uint32_t step)
{
    const struct granule_marks *marks = access_marks(table);
    bool any = false;
    for (uint64_t granule = 0; granule < table->granules; granule++) {
        if (!marks[granule].starts_map)
            continue;
        struct owner owner = owner_at(table, granule << table->shift, step);
        access_decode_mapped(step, owner.id, 0, owner.size);
        any = true;
    }
    return any;
}
