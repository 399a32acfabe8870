/* Which buffers a kernel changed, by their digests before and after. The answer only guides the
 * planner: a replay proves each chunk unchanged for itself. */
#ifndef FRUGAL_SHIM_RECORD_WRITE_DETECT_H
#define FRUGAL_SHIM_RECORD_WRITE_DETECT_H

#include "shim/memory/step.h"

/* Around the driver's call, with STEP's working set pinned. Both may wait. */
void write_detect_before(const struct live_step *step);
void write_detect_after(const struct live_step *step);

/* Writes the results of finished digests to the trace. */
void write_detect_collect(void);

/* Drops the unfinished ones. */
void write_detect_stop(void);

#endif
