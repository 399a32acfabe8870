/* The environment that puts the shim between a program and the driver. */
#ifndef FRUGAL_LAUNCHER_ENVIRONMENT_H
#define FRUGAL_LAUNCHER_ENVIRONMENT_H

#include "format/profile.h"

/* Links the shim and the real driver into the session's FOLDER, and sets the variables that make
 * child processes load them. On a machine with no driver it warns and changes nothing. Reports and
 * returns false on failure. */
bool environment_insert_shim(const char *folder);

/* Turns the frameworks' memory pools off, so that each tensor reaches the shim. The user's own
 * setting wins, then the one that RECORDED (or NULL) ran with. */
void environment_expose_tensors(const struct profile *recorded, const char *program);

/* Notes those variables in PROFILE. */
bool environment_record(struct profile *profile);

#endif
