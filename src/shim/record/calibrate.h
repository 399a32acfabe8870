/* Measures the links, the device's memory and the mapping calls, as the mover will use them. */
#ifndef FRUGAL_SHIM_RECORD_CALIBRATE_H
#define FRUGAL_SHIM_RECORD_CALIBRATE_H

#include <stdbool.h>

/* Sets the figures in shim.card. Call it while the device is idle and the mover holds
 * nothing. Fails the shim and returns false if it cannot. */
bool calibrate(void);

#endif
