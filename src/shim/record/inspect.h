/* Puts in the trace what a kernel found and left in the memory that it is known to reach: the
 * addresses of other memory, from which the launcher works out all that it could reach, and whether
 * each buffer changed. The second only guides the planner: a replay proves each chunk unchanged for
 * itself. */
#ifndef FRUGAL_SHIM_INSPECT_H
#define FRUGAL_SHIM_INSPECT_H

#include "shim/memory/holder.h"
#include "shim/memory/step.h"

/* Around the driver's call, with STEP's working set pinned. Both may wait. scan_collect writes
 * the results. The first returns whether a scan is ahead of the step in its stream. */
bool inspect_before(const struct live_step *step);
void inspect_after(const struct live_step *step);

/* HOLDER is older than the recording, so it counts as all uploaded. */
void inspect_forget(struct holder holder);

/* Scans one that never moves, before the first step. Waits. */
void inspect_now(struct holder holder);

#endif
