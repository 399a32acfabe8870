/* Finds the movable buffers that some bytes point to, directly or through a tensor map. A chance
 * match only keeps a buffer on the device for longer. */
#ifndef FRUGAL_SHIM_MEMORY_POINTER_SCAN_H
#define FRUGAL_SHIM_MEMORY_POINTER_SCAN_H

#include "shim/memory/working_set.h"

/* Adds each, whole, to FOUND. Pointers are looked for at every multiple of STRIDE. */
void pointer_scan_bytes(const void *bytes, size_t size, size_t stride, struct working_set *found);

/* The same for what may be a large array of data: it is read to the end only if the first part
 * has a pointer in it. */
void pointer_scan_data(const void *bytes, size_t size, struct working_set *found);

/* MAP, which is opaque, describes memory at ADDRESS. */
void pointer_scan_note_tensor_map(const CUtensorMap *map, CUdeviceptr address);

/* BUFFER has been freed. */
void pointer_scan_forget(struct paged_buffer *buffer);

#endif
