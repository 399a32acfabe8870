/* Finds the pointers that kernels store. A kernel can store only those that it was given, so after
 * its launch a small kernel of the shim's looks for them in the memory that it was given: after
 * each launch in unpaged memory, where tables usually lie, and in buffers when the arguments are
 * new.
 *
 * Until the answer comes, each such pointer is a candidate in that memory's table. */
#ifndef FRUGAL_SHIM_CALL_POINTER_PROBE_H
#define FRUGAL_SHIM_CALL_POINTER_PROBE_H

#include "shim/call/call.h"

/* Whether any probe has yet to answer. If none has, no table has candidates. */
bool pointer_probe_is_pending(void);

/* How many stored pointers have been found so far. */
uint64_t pointer_probe_discoveries(void);

/* Once the driver has CALL. Records the fence behind it and its probe, and returns that. */
struct fence pointer_probe_finish(struct call *call);

/* Call it before streams_stop. */
void pointer_probe_stop(void);

#endif
