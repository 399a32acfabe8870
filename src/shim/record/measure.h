/* The first run of --ranges: measures which granules each kernel reads and writes, and how often.
 *
 * A kernel gets a cleared table, which is copied back behind it in its stream and decoded later,
 * so the program's streams run as they would alone. */
#ifndef FRUGAL_SHIM_RECORD_MEASURE_H
#define FRUGAL_SHIM_RECORD_MEASURE_H

#include "shim/memory/step.h"

void measure_allocate(const struct paged_buffer *buffer);
void measure_free(const struct paged_buffer *buffer);

/* Finds a table for the kernel STEP, before its working set is pinned. May wait. */
void measure_prepare(struct live_step *step);

/* Around the driver's call, in the same thread. */
void measure_before(const struct live_step *step);
void measure_after(const struct live_step *step);

/* Writes the footprints of finished kernels to the trace. */
void measure_collect(void);

/* The context has gone, and the tables' memory with it. */
void measure_stop(void);

#endif
