/* Which buffers a kernel changed, by their digests before and after. The answer only guides the
 * planner: a replay proves each chunk unchanged for itself. */
#ifndef FRUGAL_SHIM_RECORD_WRITE_DETECT_H
#define FRUGAL_SHIM_RECORD_WRITE_DETECT_H

#include "shim/call/call.h"

/* Around the driver's call, with CALL's needs claimed. Both may wait. */
void changes_before(const struct call *call);
void changes_after(const struct call *call);

/* Writes the answers that have come to the journal. */
void changes_collect(void);

/* Drops those that have not. */
void changes_stop(void);

#endif
