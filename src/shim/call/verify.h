/* frugal-profile --verify: each kernel runs alone, with only its working set mapped, so that an
 * access that was not foreseen faults in that kernel whatever the limit. */
#ifndef FRUGAL_SHIM_CALL_VERIFY_H
#define FRUGAL_SHIM_CALL_VERIFY_H

#include "shim/call/call.h"

/* Around the driver's call, with STEP's working set pinned. Both wait. */
void verify_before(const struct call *call);
void verify_after(const struct call *call);

#endif
