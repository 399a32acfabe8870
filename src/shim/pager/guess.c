#include "shim/pager/guess.h"

#include "shim/pager/residency.h"

bool guess_applies(const struct operand *operand)
{
    return operand->reach == REACH_WHOLE && operand->buffer->subdivided &&
           operand->buffer->size >= residency_budget() / POOL_SHARE;
}

static void note_start(struct paged_buffer *buffer, uint64_t offset)
{
    struct chunk *chunk = &buffer->chunks[offset / shim.chunk];
    chunk->first_start = chunk->has_starts ? min_u64(chunk->first_start, offset) : offset;
    chunk->last_start = chunk->has_starts ? max_u64(chunk->last_start, offset) : offset;
    chunk->has_starts = true;
}

static uint64_t longest_array(const struct paged_buffer *buffer)
{
    uint64_t longest = shim.chunk, start = 0;
    for (uint32_t i = 0; i < buffer->chunk_count; i++) {
        if (buffer->chunks[i].has_starts) {
            longest = max_u64(longest, buffer->chunks[i].first_start - start);
            start = buffer->chunks[i].last_start;
        }
    }
    return longest;
}

/* With no later start known, an array is taken to be as long as the longest so far. */
static uint64_t array_bytes(const struct paged_buffer *buffer, uint64_t offset)
{
    const struct chunk *chunk = &buffer->chunks[offset / shim.chunk];
    if (chunk->last_start > offset)
        return chunk->last_start - offset;
    while (++chunk < buffer->chunks + buffer->chunk_count)
        if (chunk->has_starts)
            return chunk->first_start - offset;
    return longest_array(buffer);
}

void guess_arrays(const struct operand *operand, struct working_set *guessed)
{
    struct paged_buffer *buffer = operand->buffer;
    uint32_t count = operand->offset_count;
    while (count && operand->offsets[count - 1] >= buffer->size)
        count--;
    for (uint32_t i = 0; i < count; i++)
        note_start(buffer, operand->offsets[i]);
    for (uint32_t i = 0; i < count; i++)
        working_set_add(guessed, buffer, operand->offsets[i],
                        array_bytes(buffer, operand->offsets[i]), false);
}
