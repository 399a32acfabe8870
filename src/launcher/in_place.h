/* Estimates how long the steps that ran in place would take with their buffers on the device. */
#ifndef FRUGAL_LAUNCHER_IN_PLACE_H
#define FRUGAL_LAUNCHER_IN_PLACE_H

#include "launcher/timing.h"

/* Replaces the `ns` of those steps in PROFILE, and marks them as estimated. MEMORY_RATE is the
 * device's own, in bytes a second. */
void in_place_estimate(const struct timing *timings, double memory_rate, struct profile *profile);

#endif
