#include "shim/memory/working_set.h"

#include "shim/memory/segment.h"

void working_set_init(struct working_set *set)
{
    set->items = set->first_items;
    set->capacity = ARRAY_COUNT(set->first_items);
    set->parts = set->first_parts;
    set->part_capacity = ARRAY_COUNT(set->first_parts);
    set->count = set->part_count = set->in_place = 0;
    set->unvouched = set->is_trial = false;
}

void working_set_clear(struct working_set *set)
{
    WORKING_SET_EACH (operand, set) {
        if (!--operand->buffer->references && operand->buffer->freed)
            shim_wake();
    }
    if (set->items != set->first_items)
        free(set->items);
    if (set->parts != set->first_parts)
        free(set->parts);
    working_set_init(set);
}

/* A copy of the full array ITEMS with twice the capacity, or NULL. Frees ITEMS unless it is the
 * working set's own FIRST. */
static void *doubled(void *items, const void *first, size_t *capacity, size_t item_size)
{
    void *larger = calloc(2 * *capacity + 1, item_size);
    if (!larger) {
        shim_have_memory(false);
        return NULL;
    }
    memcpy(larger, items, *capacity * item_size);
    if (items != first)
        free(items);
    *capacity = 2 * *capacity + 1;
    return larger;
}

/* Only a buffer that is in some other working set too takes a search. */
struct operand *working_set_find(const struct working_set *set, struct paged_buffer *buffer)
{
    if (!buffer->references)
        return NULL;
    if (buffer->listed_at < set->count && set->items[buffer->listed_at].buffer == buffer)
        return &set->items[buffer->listed_at];
    for (buffer->listed_at = 0; buffer->listed_at < set->count; buffer->listed_at++)
        if (set->items[buffer->listed_at].buffer == buffer)
            return &set->items[buffer->listed_at];
    return NULL;
}

static struct operand *add_operand(struct working_set *set, struct paged_buffer *buffer,
                                   uint64_t offset)
{
    struct operand *operand = working_set_find(set, buffer);
    if (operand) {
        operand->offset = min_u64(operand->offset, offset);
        return operand;
    }
    if (set->count == set->capacity) {
        if (!(operand = doubled(set->items, set->first_items, &set->capacity, sizeof *operand)))
            return NULL;
        set->items = operand;
    }
    buffer->listed_at = set->count;
    buffer->references++;
    set->items[set->count] = (struct operand){.buffer = buffer, .offset = offset};
    return &set->items[set->count++];
}

/* Cuts the part off at the buffer's end, since a hint may be for a larger buffer. */
static void add_part(struct working_set *set, const struct operand *operand, enum part_kind kind,
                     uint64_t offset, uint64_t bytes)
{
    uint64_t size = operand->buffer->size;
    if (offset >= size || !bytes)
        return;
    if (set->part_count == set->part_capacity) {
        struct part *parts =
            doubled(set->parts, set->first_parts, &set->part_capacity, sizeof *parts);
        if (!parts)
            return;
        set->parts = parts;
    }
    set->parts[set->part_count++] = (struct part){(uint32_t)(operand - set->items), kind, offset,
                                                  min_u64(bytes, size - offset)};
}

void working_set_add(struct working_set *set, struct paged_buffer *buffer, uint64_t offset,
                     uint64_t bytes, bool writes)
{
    struct operand *operand = add_operand(set, buffer, offset);
    if (operand) {
        operand->writes |= writes;
        add_part(set, operand, writes ? PART_WRITTEN : PART_READ, offset, bytes);
    }
}

static void note_offset(struct operand *operand, uint64_t offset)
{
    uint32_t place = 0;
    while (place < operand->offset_count && operand->offsets[place] < offset)
        place++;
    if (place == OPERAND_OFFSETS ||
        (place < operand->offset_count && operand->offsets[place] == offset))
        return;
    operand->offset_count += operand->offset_count < OPERAND_OFFSETS;
    for (uint32_t i = operand->offset_count - 1; i > place; i--)
        operand->offsets[i] = operand->offsets[i - 1];
    operand->offsets[place] = offset;
}

bool operand_has_offsets(const struct operand *operand, const struct footprint *footprint)
{
    bool same = footprint->offset_count == operand->offset_count;
    for (size_t i = 0; same && i < footprint->offset_count; i++)
        same = footprint->offsets[i] == operand->offsets[i];
    return same;
}

void working_set_add_pointer(struct working_set *set, struct paged_buffer *buffer,
                             CUdeviceptr address)
{
    uint64_t offset = address > buffer->address ? address - buffer->address : 0;
    struct operand *operand = add_operand(set, buffer, offset);
    if (operand) {
        operand->reach = REACH_WHOLE;
        note_offset(operand, offset);
    }
    buffer->subdivided |= offset >= shim.granularity && offset < buffer->live.bytes;
}

void working_set_add_reach(struct working_set *set, CUdeviceptr pointer, struct address_range reach)
{
    const struct paged_buffer *target = arena_near(pointer);
    RANGE_EACH_BUFFER (buffer, reach) {
        if (!buffer->freed)
            working_set_add_pointer(set, buffer, buffer == target ? pointer : buffer->address);
    }
}

void working_set_add_range(struct working_set *set, struct address_range range, bool writes)
{
    RANGE_EACH_BUFFER (buffer, range) {
        CUdeviceptr start = max_u64(range.start, buffer->address);
        if (!buffer->freed)
            working_set_add(set, buffer, start - buffer->address,
                            min_u64(range.end, buffer_range(buffer).end) - start, writes);
    }
}

static bool takes_hints(const struct operand *operand)
{
    return operand && operand_is_whole(operand) &&
           (shim.card->in_place || operand->buffer->managed);
}

void working_set_narrow(struct working_set *set, struct operand *operand,
                        const struct footprint *footprint, bool may_overlap)
{
    if (!takes_hints(operand))
        return;
    operand->may_overlap = may_overlap && (operand->reach == REACH_WHOLE || operand->may_overlap);
    operand->reach = REACH_NARROWED;
    for (size_t i = 0; footprint && i < footprint->range_count; i++) {
        const struct byte_range *range = &footprint->ranges[i];
        struct chunk_cursor at = {.range = range, .chunk = shim.chunk};
        while (chunk_cursor_next(&at) && at.first < operand->buffer->chunk_count)
            add_part(set, operand, range->writes ? PART_WRITTEN : PART_READ, at.first * shim.chunk,
                     (at.end - at.first) * shim.chunk);
    }
}

void working_set_use_in_place(struct working_set *set, struct operand *operand, uint32_t first,
                              uint32_t count)
{
    if (takes_hints(operand) && shim.card->in_place)
        add_part(set, operand, PART_IN_PLACE, first * shim.chunk, count * shim.chunk);
}

/* Counts each chunk once by giving it a stamp that no placement uses. */
static uint64_t stamp = UINT64_MAX;

static uint64_t count_once(struct chunk *chunk)
{
    uint64_t bytes = chunk->wanted_in == stamp ? 0 : chunk_size(chunk);
    chunk->wanted_in = stamp;
    return bytes;
}

uint64_t working_set_bytes(const struct working_set *set)
{
    uint64_t bytes = 0;
    stamp--;
    WORKING_SET_EACH (operand, set) {
        bytes += operand->reach == REACH_WHOLE ? operand->buffer->size : 0;
    }
    WORKING_SET_EACH_PART (part, set) {
        if (part->kind == PART_IN_PLACE || part_operand(set, part)->reach == REACH_WHOLE)
            continue;
        PART_EACH_CHUNK (chunk, set, part) {
            bytes += count_once(chunk);
        }
    }
    return bytes;
}

uint64_t working_set_blank_bytes(const struct working_set *set)
{
    uint64_t bytes = 0;
    stamp--;
    WORKING_SET_EACH (operand, set) {
        BUFFER_EACH_CHUNK (chunk, operand->buffer) {
            bytes += operand_is_whole(operand) && chunk->place == NOWHERE ? count_once(chunk) : 0;
        }
    }
    WORKING_SET_EACH_PART (part, set) {
        PART_EACH_CHUNK (chunk, set, part) {
            bytes += chunk->place == NOWHERE ? count_once(chunk) : 0;
        }
    }
    return bytes;
}
