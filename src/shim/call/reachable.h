/* All that a kernel can reach from its arguments: the buffers that they point to, and the targets
 * of the pointers that those hold, transitively. */
#ifndef FRUGAL_SHIM_CALL_REACHABLE_H
#define FRUGAL_SHIM_CALL_REACHABLE_H

#include "shim/memory/region.h"
#include "shim/memory/working_set.h"

#define REACHABLE_POINTERS 32

struct reachable {
    struct working_set *buffers;
    /* The first pointers that were followed, to buffers and to regions. */
    CUdeviceptr pointers[REACHABLE_POINTERS];
    size_t pointer_count;
    uint64_t visit;
};

/* Starts an empty one that adds to BUFFERS. */
void reachable_init(struct reachable *reach, struct working_set *buffers);

/* Adds what the pointers in BYTES lead to. Returns pointer_scan_arguments's hash. */
uint64_t reachable_add_arguments(struct reachable *reach, const void *bytes, size_t size,
                                 uint64_t seed);

/* Adds what the variables of MODULE lead to; of any module, if it is NULL. */
void reachable_add_variables(struct reachable *reach, CUmodule module);

/* Follows its pointers again, after tables have gained some. */
void reachable_refresh(struct reachable *reach);

/* The table of the buffer or region at ADDRESS, or NULL if there is none yet. */
struct pointer_table *reachable_table_at(CUdeviceptr address);

#endif
