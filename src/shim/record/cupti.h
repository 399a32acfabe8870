/* CUPTI: when each piece of device work ran, and for which step. It all goes to the trace.
 * Nothing here needs the lock. */
#ifndef FRUGAL_SHIM_RECORD_CUPTI_H
#define FRUGAL_SHIM_RECORD_CUPTI_H

#include <stdbool.h>
#include <stdint.h>

/* Loads CUPTI and starts it. Reports and returns false on failure. */
bool cupti_start(void);

/* Nanoseconds, on the clock of the records. */
uint64_t cupti_clock(void);

/* The calling thread's driver calls between these belong to STEP. */
void cupti_enter(uint32_t step);
void cupti_leave(void);

/* Collects the records of finished work. FORCED is for the end, or before a context goes. */
void cupti_flush(bool forced);

#endif
