/* A kernel that reads tables whose probes have not yet answered. It waits for an answer only if the
 * candidate's target has been evicted, or is likely to be needed. */
#ifndef FRUGAL_SHIM_CALL_TABLE_READ_H
#define FRUGAL_SHIM_CALL_TABLE_READ_H

#include "shim/call/call.h"

/* Whether CALL's working set may be incomplete, so that table_read_resolve must come first. */
bool table_read_is_in_doubt(const struct call *call);

/* Waits for the answers that CALL depends on, and completes its working set, which is not pinned.
 */
void table_read_resolve(struct call *call);

/* The driver has CALL, and FENCE is behind it. */
void table_read_finish(const struct call *call, struct fence fence);

#endif
