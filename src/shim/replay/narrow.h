/* Applies a plan's footprints and its work in place to a kernel's working set. */
#ifndef FRUGAL_SHIM_REPLAY_NARROW_H
#define FRUGAL_SHIM_REPLAY_NARROW_H

#include "match/advisor.h"

#include "shim/memory/working_set.h"

/* After advisor_step: adds the buffers that the kernel may reach without being passed them, and
 * narrows each operand to its footprint. */
void narrow_to_footprints(const struct footprint_advisor *footprints, struct working_set *set);

/* After advisor_step: leaves on the host the chunks that the plan has the kernel use there. */
void narrow_in_place(const struct advisor *advisor, struct working_set *set);

#endif
