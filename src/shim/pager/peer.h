/* Work in other contexts and on other devices. It is not followed, so what it names stays put. */
#ifndef FRUGAL_SHIM_PAGER_PEER_H
#define FRUGAL_SHIM_PAGER_PEER_H

#include "shim/memory/working_set.h"

/* Says once that such work is outside the limit. */
void foreign_note(void);

/* Keeps NEEDS resident, and lets CONTEXT's device reach them. Waits. */
CUresult foreign_share(const struct needs *needs, CUcontext context);

/* Waits for the contexts that anything was shared with. */
void foreign_wait(void);

/* CONTEXT has gone, or if that is NULL the primary context of DEVICE. */
void foreign_forget(CUcontext context, CUdevice device);

#endif
