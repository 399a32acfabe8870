/* Makes each call's memory resident, whatever a plan says, and holds the process to its limit. */
#ifndef FRUGAL_SHIM_PAGER_PAGER_H
#define FRUGAL_SHIM_PAGER_PAGER_H

#include "shim/memory/working_set.h"

/* The managed context has gone. */
void pager_stop(void);

/* Whether WORKING_SET can be on the device at once within the limit. */
bool pager_fits(const struct working_set *working_set);

/* Waits until WORKING_SET are mapped, and pins them so that they stay. More than the limit is
 * allowed, with a message that names STEP, if the card has room and the run is not strict. A
 * failure has been reported and leaves nothing pinned. */
CUresult pager_acquire(const struct working_set *working_set, const char *step);

/* Ends the pin. USED is a mark behind the work that uses them. */
void pager_release(const struct working_set *working_set, struct fence used);

/* As pager_acquire and pager_release, for a call that touches nothing but must find WORKING_SET
 * mapped. Afterwards they go back, and what they DISPLACED returns, so that a plan finds all as it
 * was. */
CUresult pager_borrow(const struct working_set *working_set, struct working_set *displaced);
void pager_return(const struct working_set *working_set, const struct working_set *displaced);

/* Waits until TARGETS are mapped whole, never to move again, and says so with REASON. */
CUresult pager_keep(const struct working_set *targets, const char *reason);

/* The same for the movable buffer at ADDRESS, if there is one. */
CUresult pager_keep_address(CUdeviceptr address, const char *reason);

/* The program has freed BUFFER, and no call names it. */
void pager_forget(struct paged_buffer *buffer);

/* budget_reserve, and then waits until the room is there. */
CUresult pager_reserve(uint64_t bytes);

#endif
