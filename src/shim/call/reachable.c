#include "shim/call/reachable.h"

#include "shim/memory/arena.h"
#include "shim/memory/pointer_scan.h"

/* NCCL passes the base of a ring, 1 MiB by default, with the pointers anywhere in it. Larger
 * page-locked allocations are more likely data. */
#define HOST_TABLE_BYTES (4 * MIB)
#define HOST_DATA_SAMPLE_BYTES (64 * KIB)

/* Pointers that are yet to be followed. A list on the device can be too long for recursion. */
static struct {
    CUdeviceptr *items;
    size_t count, capacity;
} pending;

static uint64_t visits;

void reachable_init(struct reachable *reach, struct working_set *buffers)
{
    reach->buffers = buffers;
    reach->pointer_count = 0;
    reach->visit = ++visits;
}

struct pointer_table *reachable_table_at(CUdeviceptr address)
{
    if (arena_contains(address)) {
        const struct paged_buffer *buffer = arena_near(address);
        return buffer ? buffer->table : NULL;
    }
    struct region *region = region_find(address);
    return region ? &region->table : NULL;
}

static void push(void *unused, size_t offset, CUdeviceptr pointer)
{
    (void)unused, (void)offset;
    if (pending.count < pending.capacity ||
        shim_have_memory(ARRAY_RESERVE(pending.items, pending.capacity, pending.count + 1)))
        pending.items[pending.count++] = pointer;
}

/* False if this search has been there already. */
static bool push_targets(const struct reachable *reach, struct pointer_table *table)
{
    if (!table || table->visit == reach->visit)
        return false;
    table->visit = reach->visit;
    for (size_t i = 0; i < table->slot_count; i++)
        push(NULL, 0, table->slots[i].target);
    for (size_t i = 0; i < table->candidate_count; i++)
        if (table->candidates[i].odds == CANDIDATE_PRESUMED)
            push(NULL, 0, table->candidates[i].target);
    return true;
}

static void note_pointer(struct reachable *reach, CUdeviceptr pointer)
{
    size_t at = 0;
    while (at < reach->pointer_count && reach->pointers[at] != pointer)
        at++;
    if (at == reach->pointer_count && at < REACHABLE_POINTERS)
        reach->pointers[reach->pointer_count++] = pointer;
}

/* The host writes these with no call, so they are read at each launch. */
static void push_host_targets(const struct region *region, CUdeviceptr pointer)
{
    bool is_small = region->end - region->start <= HOST_TABLE_BYTES;
    CUdeviceptr start = is_small ? region->start : pointer - pointer % sizeof pointer;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the program's pointer */
    pointer_scan_data((const void *)start, region->end - start,
                      is_small ? HOST_TABLE_BYTES : HOST_DATA_SAMPLE_BYTES, push, NULL);
}

static void follow(struct reachable *reach, CUdeviceptr pointer)
{
    struct paged_buffer *buffer = arena_near(pointer);
    struct region *region = buffer ? NULL : region_find(pointer);
    if (buffer) {
        working_set_add_pointer(reach->buffers, buffer, pointer);
        push_targets(reach, buffer->table);
    } else if (!region) {
        return;
    } else if (push_targets(reach, &region->table) && region->kind == REGION_PINNED) {
        push_host_targets(region, pointer);
    }
    note_pointer(reach, pointer);
}

/* In the order found, so that the nearest pointers are the ones noted. */
static void follow_pending(struct reachable *reach)
{
    for (size_t i = 0; i < pending.count; i++)
        follow(reach, pending.items[i]);
    pending.count = 0;
}

uint64_t reachable_add_arguments(struct reachable *reach, const void *bytes, size_t size,
                                 uint64_t seed)
{
    seed = pointer_scan_arguments(bytes, size, seed, push, NULL);
    follow_pending(reach);
    return seed;
}

void reachable_add_variables(struct reachable *reach, CUmodule module)
{
    for (struct region *each = region_variables(); each; each = each->next_variable) {
        if (module && each->module && each->module != module)
            continue;
        if (each == region_elsewhere())
            push_targets(reach, &each->table);
        else
            push(NULL, 0, each->start);
    }
    follow_pending(reach);
}

void reachable_refresh(struct reachable *reach)
{
    reach->visit = ++visits;
    for (size_t i = 0; i < reach->pointer_count; i++)
        push(NULL, 0, reach->pointers[i]);
    follow_pending(reach);
}
