/* What to try next, when a step did not fit the limit or the plan served badly. */
#ifndef FRUGAL_LAUNCHER_ADVICE_H
#define FRUGAL_LAUNCHER_ADVICE_H

#include "launcher/run.h"

/* PROFILE is the one that was just recorded, or NULL. Says nothing if all went well. */
void advice_give(const struct run *run, const struct process *process,
                 const struct profile *profile);

#endif
