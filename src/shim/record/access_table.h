/* Where the device patch marks what one kernel touches. Shared by C and CUDA code. */
#ifndef FRUGAL_SHIM_RECORD_ACCESS_TABLE_H
#define FRUGAL_SHIM_RECORD_ACCESS_TABLE_H

#include <stdint.h>

/* Two arrays of 32-bit words follow it:
 *
 *   for each granule, the offset in it just past the last byte written, or 0
 *   for each 32 granules, a bit for each that was read */
struct access_table {
    uint64_t base;
    uint32_t granules; /* a multiple of 32 */
    uint32_t shift;    /* the log of a granule's size */
    uint32_t reached;  /* the patch has run, for an access to any address */
    uint32_t unused;
};

#endif
