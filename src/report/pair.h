/* Pairing two versions' buffers. An inserted allocation shifts every later id and a rebuild shifts
 * every call site, so buffers are paired in rounds, from the closest likeness to the loosest. */
#ifndef FRUGAL_REPORT_PAIR_H
#define FRUGAL_REPORT_PAIR_H

#include "report/diff.h"

enum trait { ID, BYTES, SITE, CALLERS, USERS, FIRST_USER, LAST_USER, TRAIT_COUNT };

struct likeness {
    uint64_t traits[TRAIT_COUNT];
    uint32_t partner; /* or NO_BUFFER */
};

struct side {
    const struct analysis *analysis;
    struct likeness *buffers;
    size_t count;
};

/* Both arrays are by enum version. The caller frees each side's `buffers`. */
void pair_buffers(const struct analysis *const versions[2], struct side sides[2]);

#endif
