#include "shim/memory/pointer_scan.h"

#include "shim/memory/arena.h"

#define TENSOR_MAP_ALIGNMENT 64
#define SAMPLE_BYTES (256 * KIB)

struct tensor_map {
    struct entry entry; /* keyed by a hash of its bytes */
    struct paged_buffer *target;
    struct list_link link;
};

static struct entry *tensor_maps;

/* Earlier work in the stream may still be writing the source of an asynchronous copy. A stale word
 * is harmless, and a missed pointer ends in a fault. */
__attribute__((no_sanitize("thread"))) void
pointer_scan_bytes(const void *bytes, size_t size, size_t stride, struct working_set *found)
{
    const char *start = bytes;
    for (size_t at = 0; at + sizeof(CUdeviceptr) <= size; at += stride) {
        CUdeviceptr word;
        memcpy(&word, start + at, sizeof word);
        struct paged_buffer *target = arena_contains(word) ? arena_near(word) : NULL;
        if (target)
            working_set_add_whole(found, target);
    }
    for (size_t at = 0; tensor_maps && at + sizeof(CUtensorMap) <= size;
         at += TENSOR_MAP_ALIGNMENT) {
        const struct tensor_map *map =
            table_find(tensor_maps, table_hash(start + at, sizeof(CUtensorMap)));
        if (map && !map->target->freed)
            working_set_add_whole(found, map->target);
    }
}

/* Data is read at aligned offsets only: a chance match here keeps a buffer resident for good, and
 * the halves of neighbouring small integers would often make one. */
void pointer_scan_data(const void *bytes, size_t size, struct working_set *found)
{
    size_t before = found->count;
    pointer_scan_bytes(bytes, min_u64(size, SAMPLE_BYTES), sizeof(CUdeviceptr), found);
    if (found->count > before && size > SAMPLE_BYTES)
        pointer_scan_bytes(bytes, size, sizeof(CUdeviceptr), found);
}

void pointer_scan_note_tensor_map(const CUtensorMap *map, CUdeviceptr address)
{
    struct paged_buffer *target = arena_near(address);
    uint64_t hash = table_hash(map, sizeof *map);
    if (!target || table_find(tensor_maps, hash))
        return;
    struct tensor_map *noted = table_create(&tensor_maps, hash, sizeof *noted);
    if (noted) {
        noted->target = target;
        list_append(&target->tensor_maps, &noted->link);
    }
}

void pointer_scan_forget(struct paged_buffer *buffer)
{
    struct tensor_map *next = LIST_RECORD(buffer->tensor_maps.first, tensor_map, link);
    buffer->tensor_maps = (struct list){0};
    while (next) {
        struct tensor_map *map = next;
        next = LIST_RECORD(map->link.next, tensor_map, link);
        table_remove(&tensor_maps, &map->entry);
        free(map);
    }
}
