/* What the launcher says about a process that has ended. */
#ifndef FRUGAL_LAUNCHER_REMARKS_H
#define FRUGAL_LAUNCHER_REMARKS_H

#include "session/process.h"

/* The closing line: its peak, the bytes moved, and how well the plan served. */
void remarks_close(const struct process *process);

/* Says so if the second run of --ranges ended before the first had. */
void remarks_early_second_run(const struct process *process);

/* If most of its device memory was out of the shim's reach, says why and what to change, and
 * returns true. */
bool remarks_unpaged(const struct process *process);

#endif
