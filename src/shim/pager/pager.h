/* Makes each call's memory resident, whatever a plan says, and holds the process to its limit. */
#ifndef FRUGAL_SHIM_PAGER_PAGER_H
#define FRUGAL_SHIM_PAGER_PAGER_H

#include "shim/memory/working_set.h"

/* The managed context has gone. */
void pager_stop(void);

/* Whether NEEDS can be on the device at once within the limit. */
bool pager_fits(const struct needs *needs);

/* Waits until NEEDS are mapped, and claims them so that they stay. More than the limit is allowed,
 * with a message that names STEP, if the card has room and the run is not strict. A failure has
 * been reported and leaves nothing claimed. */
CUresult pager_acquire(const struct needs *needs, const char *step);

/* Ends the claim. USED is a mark behind the work that uses them. */
void pager_release(const struct needs *needs, struct mark used);

/* As pager_acquire and pager_release, for a call that touches nothing but must find NEEDS mapped.
 * Afterwards they go back, and what they DISPLACED returns, so that a plan finds all as it was. */
CUresult pager_borrow(const struct needs *needs, struct needs *displaced);
void pager_return(const struct needs *needs, const struct needs *displaced);

/* Waits until TARGETS are mapped whole, never to move again, and says so with REASON. */
CUresult pager_keep(const struct needs *targets, const char *reason);

/* The same for the movable buffer at ADDRESS, if there is one. */
CUresult pager_keep_address(CUdeviceptr address, const char *reason);

/* The program has freed ALLOCATION, and no call names it. */
void pager_forget(struct allocation *allocation);

/* quota_reserve, and then waits until the room is there. */
CUresult pager_reserve(uint64_t bytes);

#endif
