/* Turns the marks in a kernel's access table into ranges and their traffic in the trace. */
#ifndef FRUGAL_SHIM_RECORD_ACCESS_DECODE_H
#define FRUGAL_SHIM_RECORD_ACCESS_DECODE_H

#include "shim/memory/buffer.h"
#include "shim/record/access_table.h"

static inline uint64_t access_table_bytes(const struct access_table *table)
{
    return sizeof *table + table->granules * sizeof(struct granule_marks) +
           table->spans * sizeof(struct access_span);
}

/* Writes nothing if the kernel showed no access to any buffer, so its step keeps whole buffers. It
 * may have run without the patch, or worked only through tensor maps. */
void access_decode(const struct access_table *table, uint32_t step);

/* Whether the granule of ADDRESS was read or written. */
bool access_decode_touched(const struct access_table *table, CUdeviceptr address);

/* STEP may have read and written those bytes through a tensor map. The API does not report which,
 * nor any store. */
void access_decode_mapped(uint32_t step, uint32_t buffer, uint64_t offset, uint64_t extent);

/* Whether the kernel loaded through a tensor map that points into the granule of ADDRESS. Clears
 * that mark. */
bool access_decode_take_map(struct access_table *table, CUdeviceptr address);

/* Counts the buffers of the maps that are still marked as used whole. Returns whether there were
 * any. */
bool access_decode_other_maps(const struct access_table *table, uint32_t step);

/* BUFFER is being freed while the steps before NEXT_STEP may still have to be decoded. */
void access_decode_remember(const struct paged_buffer *buffer, uint32_t next_step);

/* No step before OLDEST_STEP is left to decode. */
void access_decode_forget(uint32_t oldest_step);

#endif
