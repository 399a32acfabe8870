/* Keeps other threads' calls out while something changes that they rely on from start to end. */
#ifndef FRUGAL_SHIM_CORE_EXCLUSION_H
#define FRUGAL_SHIM_CORE_EXCLUSION_H

#include <stdbool.h>

/* Around any call that uses the program's memory. They nest, and the first may wait. */
void exclusion_enter(void);
void exclusion_leave(void);

/* Waits for the calls that have entered. Until the end, only this thread's can. */
void exclusion_begin(void);

/* The same, but gives up after about MILLISECONDS, and then there is no end. The caller
 * may have entered. */
bool exclusion_try(unsigned milliseconds);
void exclusion_end(void);

#endif
