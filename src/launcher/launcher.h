/* Runs a program under the shim: the whole of frugal-profile and frugal-run but their options. */
#ifndef FRUGAL_LAUNCHER_LAUNCHER_H
#define FRUGAL_LAUNCHER_LAUNCHER_H

#include "session/session.h"

/* Runs COMMAND, writes what SETTINGS ask for, and returns the status to exit with. If a signal
 * ended the program, the same signal ends the caller instead. */
int launch(struct settings *settings, char **command);

#endif
