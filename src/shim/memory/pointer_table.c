#include "shim/memory/pointer_table.h"

void pointer_table_clear(struct pointer_table *table)
{
    free(table->slots);
    free(table->candidates);
    *table = (struct pointer_table){0};
}

size_t pointer_table_seek(const struct pointer_table *table, CUdeviceptr address)
{
    size_t low = 0, high = table->slot_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->slots[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Sets *AT to where SLOT is, or belongs. */
static bool find(const struct pointer_table *table, struct slot slot, size_t *at)
{
    for (*at = pointer_table_seek(table, slot.address);
         *at < table->slot_count && table->slots[*at].address == slot.address; ++*at)
        if (table->slots[*at].target == slot.target)
            return true;
    return false;
}

bool pointer_table_add(struct pointer_table *table, struct slot slot)
{
    size_t at;
    if (find(table, slot, &at) ||
        !shim_have_memory(ARRAY_RESERVE(table->slots, table->slot_capacity, table->slot_count + 1)))
        return false;
    memmove(table->slots + at + 1, table->slots + at, (table->slot_count++ - at) * sizeof slot);
    table->slots[at] = slot;
    return true;
}

static void remove_slots(struct pointer_table *table, size_t first, size_t end)
{
    if (first >= end)
        return;
    memmove(table->slots + first, table->slots + end,
            (table->slot_count - end) * sizeof *table->slots);
    table->slot_count -= end - first;
}

void pointer_table_remove(struct pointer_table *table, struct slot slot)
{
    size_t at;
    if (find(table, slot, &at))
        remove_slots(table, at, at + 1);
}

void pointer_table_overwrite(struct pointer_table *table, CUdeviceptr address, uint64_t bytes,
                             bool whole)
{
    static uint64_t changes;
    table->changed = ++changes;
    if (whole)
        table->slot_count = 0;
    else if (bytes >= sizeof(CUdeviceptr))
        remove_slots(table, pointer_table_seek(table, address),
                     pointer_table_seek(table, address + bytes - sizeof(CUdeviceptr) + 1));
}

static struct candidate *find_candidate(const struct pointer_table *table, CUdeviceptr target,
                                        const struct tracked_stream *tracked)
{
    for (size_t i = 0; i < table->candidate_count; i++)
        if (table->candidates[i].target == target && table->candidates[i].probed.tracked == tracked)
            return &table->candidates[i];
    return NULL;
}

void pointer_table_add_candidate(struct pointer_table *table, struct candidate candidate)
{
    struct candidate *earlier = find_candidate(table, candidate.target, candidate.probed.tracked);
    if (earlier) {
        earlier->probed = candidate.probed;
        if (candidate.odds > earlier->odds)
            earlier->odds = candidate.odds;
    } else if (shim_have_memory(ARRAY_RESERVE(table->candidates, table->candidate_capacity,
                                              table->candidate_count + 1))) {
        table->candidates[table->candidate_count++] = candidate;
    }
}

void pointer_table_remove_candidate(struct pointer_table *table, CUdeviceptr target,
                                    struct fence probed)
{
    struct candidate *candidate = find_candidate(table, target, probed.tracked);
    if (candidate && candidate->probed.sequence == probed.sequence)
        *candidate = table->candidates[--table->candidate_count];
}
