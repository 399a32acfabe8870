/* Estimates how long the steps that ran in place would take with their buffers on the device. */
#ifndef FRUGAL_LAUNCHER_IN_PLACE_H
#define FRUGAL_LAUNCHER_IN_PLACE_H

#include "launcher/timing.h"

/* Replaces the `ns` of those steps in PROFILE, and marks them as estimated. */
void in_place_estimate(const struct timing *timings, struct profile *profile);

#endif
