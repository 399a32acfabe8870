/* Hash tables keyed by 64 bits, over uthash. An entry is the first member of the caller's record,
 * and a table is a pointer to an entry, NULL when empty. Follow hh.next to visit them all. */
#ifndef FRUGAL_SHIM_CORE_TABLE_H
#define FRUGAL_SHIM_CORE_TABLE_H

#include <stdbool.h>
#include <stdint.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct entry {
    uint64_t key;
    UT_hash_handle hh;
};

/* The record, or NULL. */
void *table_find(struct entry *table, uint64_t key);

/* Adds a zeroed, malloc'd record of SIZE bytes under a new KEY. Fails the shim and returns NULL
 * if memory runs out. */
void *table_create(struct entry **table, uint64_t key, size_t size);

/* The same for a record that exists. */
bool table_add(struct entry **table, uint64_t key, struct entry *entry);

/* The caller still owns the record. */
void table_remove(struct entry **table, struct entry *entry);

/* Empties TABLE, passing each record to DISPOSE. */
void table_clear(struct entry **table, void (*dispose)(void *));

uint64_t table_hash(const void *bytes, size_t size);

#endif
