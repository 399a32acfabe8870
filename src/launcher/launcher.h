/* Runs a program under the shim: the whole of frugal-profile and frugal-run but their options. */
#ifndef FRUGAL_LAUNCHER_LAUNCHER_H
#define FRUGAL_LAUNCHER_LAUNCHER_H

#include "launcher/run.h"

/* Runs the command, writes what the settings ask for, and returns the status to exit with. If a
 * signal ended the program, the same signal ends the caller instead. */
int launch(struct run *run);

#endif
