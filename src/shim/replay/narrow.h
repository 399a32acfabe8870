/* Applies a plan's footprints and its work in place to a kernel's working set. */
#ifndef FRUGAL_SHIM_REPLAY_NARROW_H
#define FRUGAL_SHIM_REPLAY_NARROW_H

#include "advise/advisor.h"

#include "shim/memory/step.h"

/* After advisor_step: adds the buffers that the kernel is expected to reach without being passed
 * them. */
void narrow_add_hidden(const struct advisor *advisor, struct live_step *step);

/* After that: narrows each operand to its footprint. Only if the plan SPECULATES may the kernel run
 * while the rest moves. */
void narrow_to_footprints(struct live_step *step, bool speculates);

/* After advisor_step: leaves on the host the chunks that the plan has the kernel use there. */
void narrow_in_place(const struct advisor *advisor, struct live_step *step);

/* The same for a copy or memset: those chunks are the first to leave the device again. */
void narrow_passing(const struct advisor *advisor);

#endif
