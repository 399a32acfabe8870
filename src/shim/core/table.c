/* Keys are mostly addresses, whose low bits say little. */
#define HASH_FUNCTION(key, length, hash)                                                           \
    ((hash) = (unsigned)(*(const uint64_t *)(key)*0x9e3779b97f4a7c15U >> 32))

#include "shim/core/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shim/core/state.h"

void *table_find(struct entry *table, uint64_t key)
{
    struct entry *found;
    HASH_FIND(hh, table, &key, sizeof key, found);
    return found;
}

bool table_add(struct entry **table, uint64_t key, struct entry *entry)
{
    entry->key = key;
    HASH_ADD(hh, *table, key, sizeof key, entry);
    return shim_have_memory(entry->hh.tbl);
}

void *table_create(struct entry **table, uint64_t key, size_t size)
{
    struct entry *entry = calloc(1, size);
    if (entry && table_add(table, key, entry))
        return entry;
    shim_have_memory(false);
    free(entry);
    return NULL;
}

void table_remove(struct entry **table, struct entry *entry)
{
    HASH_DELETE(hh, *table, entry);
}

void table_clear(struct entry **table, void (*dispose)(void *))
{
    struct entry *entry = *table;
    HASH_CLEAR(hh, *table);
    while (entry) {
        struct entry *next = entry->hh.next;
        dispose(entry);
        entry = next;
    }
}

uint64_t table_hash(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}
