/* The bytes of one buffer that one step touches. Nothing here exits: the shim links it. */
#ifndef FRUGAL_FORMAT_FOOTPRINT_H
#define FRUGAL_FORMAT_FOOTPRINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* COUNT runs of BYTES bytes, the first at offset START and each STRIDE after the last, like the
 * columns of a matrix with a leading dimension. STRIDE is 0 for one run, and else at least BYTES.
 */
struct byte_range {
    uint64_t start, bytes, stride;
    uint32_t count;
    bool writes; /* bytes that are both read and written are in a range of each kind */
};

/* With no ranges it describes a stale argument: the step is passed the buffer and leaves it
 * alone. Ranges may overlap, and come in any order. */
struct footprint {
    const struct byte_range *ranges;
    const uint64_t *offsets; /* where the kernel's arguments point in the buffer, ascending */
    size_t range_count, offset_count;
    bool hidden; /* reached through a pointer that is not among the arguments */
    bool varies; /* like launches wrote different bytes */
};

/* A list being built. All zeros is empty; free `items`. */
struct byte_ranges {
    struct byte_range *items;
    size_t count, capacity;
};

/* Appends one run of at least one byte. It joins the last range if it adjoins it or continues its
 * stride, so add each kind's runs together, in ascending order. False if memory runs out. */
bool byte_ranges_add(struct byte_ranges *list, uint64_t start, uint64_t bytes, bool writes);

/* The offset just past RANGE's last byte. */
static inline uint64_t byte_range_end(const struct byte_range *range)
{
    return range->start + (range->count - 1) * range->stride + range->bytes;
}

/* Yields the chunks that a range touches, as ascending runs that neither overlap nor adjoin:
 *
 *     for (struct chunk_cursor at = {.range = range, .chunk = size}; chunk_cursor_next(&at);)
 *         use(at.first, at.end);
 */
struct chunk_cursor {
    const struct byte_range *range;
    uint64_t chunk;
    uint64_t first, end; /* chunk numbers */
    uint32_t run;
};

bool chunk_cursor_next(struct chunk_cursor *cursor);

bool footprint_writes(const struct footprint *footprint);

#endif
