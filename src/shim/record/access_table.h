/* Where the device patch marks what one kernel touches. Shared by C and CUDA code. */
#ifndef FRUGAL_SHIM_RECORD_ACCESS_TABLE_H
#define FRUGAL_SHIM_RECORD_ACCESS_TABLE_H

#include <stdint.h>

/* What crosses the link for an access to host memory, however few of its bytes are wanted. */
#define SECTOR_BYTES 32

struct granule_marks {
    unsigned long long sectors[2]; /* read, and written; each time that a warp does so */
    uint32_t written_end;          /* the offset just past the last byte written, or 0 */
    uint32_t starts_map;           /* a tensor map that points here was loaded through */
};

/* The marks of its granules follow it, and then its spans. */
struct access_table {
    uint32_t granules, spans;
    uint64_t shift; /* the log of a granule's size */
};

/* Addresses that have marks: those of the plain buffers, or of one managed buffer. Spans are in the
 * order of their addresses, and each has whole granules of the table's offsets. */
struct access_span {
    uint64_t address, bytes, offset;
    uint32_t buffer; /* the id of a managed one, or SPAN_PLAIN */
};

#define SPAN_PLAIN UINT32_MAX

#ifdef __CUDACC__
#define ACCESS_FUNCTION static __device__ __forceinline__
#else
#define ACCESS_FUNCTION static inline
#endif

ACCESS_FUNCTION struct granule_marks *access_marks(const struct access_table *table)
{
    return (struct granule_marks *)(table + 1);
}

ACCESS_FUNCTION struct access_span *access_spans(const struct access_table *table)
{
    return (struct access_span *)(access_marks(table) + table->granules);
}

/* The offset of ADDRESS in TABLE, which is past its granules if no span has the address. */
ACCESS_FUNCTION uint64_t access_offset(const struct access_table *table, uint64_t address)
{
    const struct access_span *spans = access_spans(table);
    for (uint32_t low = 0, high = table->spans; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (address - spans[middle].address < spans[middle].bytes)
            return address - spans[middle].address + spans[middle].offset;
        if (address < spans[middle].address)
            high = middle;
        else
            low = middle + 1;
    }
    return (uint64_t)table->granules << table->shift;
}

#endif
