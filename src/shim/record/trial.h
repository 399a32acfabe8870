/* Trials: a plain recording runs a few of a repeated kernel's launches with a sample of their
 * buffers in host memory. The launcher works out the kernel's traffic from their times.
 *
 * A trial runs alone, and its chunks are back on the device when the call returns. Any trial may be
 * left out, so nothing here fails. */
#ifndef FRUGAL_SHIM_RECORD_TRIAL_H
#define FRUGAL_SHIM_RECORD_TRIAL_H

#include "shim/memory/step.h"

/* For each recording, which has trials of its own. */
void trials_start(void);

/* Makes the kernel STEP a trial if one is due, before its working set is pinned. May wait. */
void trial_begin(struct live_step *step);

/* Ends the calling thread's trial, if it has one, once its step is unpinned. Returns how long it
 * took in all. May wait. */
uint64_t trial_end(void);

#endif
