/* The steps of a profile of extents. Private to src/timeline. */
#ifndef FRUGAL_TIMELINE_DERIVE_H
#define FRUGAL_TIMELINE_DERIVE_H

#include "timeline/extents.h"

/* Fills the derived steps, their uses, the loads and each extent's first steps, once the extents
 * are listed. Past MOST_USES it returns false and leaves FAULT alone. */
bool derive_steps(struct extents *extents, size_t most_uses, struct timeline_fault *fault);

#endif
