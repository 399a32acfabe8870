/* Finds tables of pointers that kernels write. After a kernel's first launch, the memory at each of
 * its pointers is sampled. If a sample points to another buffer, all that the kernel names is kept
 * resident from then on.
 *
 * Nothing waits for the answer unless it must: until it comes, each later call is taken to use
 * those buffers too, and only a call that finds one of them evicted waits. */
#ifndef FRUGAL_SHIM_CALL_POINTER_PROBE_H
#define FRUGAL_SHIM_CALL_POINTER_PROBE_H

#include "shim/call/call.h"

/* Whether pointer_probe_resolve must come before CALL, whose needs are pinned. */
bool pointer_probe_is_due(const struct call *call);

/* With nothing pinned. May wait. */
CUresult pointer_probe_resolve(const struct call *call);

/* Once the driver has CALL: before its mark, and then with it. */
void pointer_probe_start(const struct call *call);
void pointer_probe_note_use(struct fence fence);

void pointer_probe_stop(void);

#endif
