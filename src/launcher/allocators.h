/* The environment variables that make frameworks allocate each tensor from the driver. */
#ifndef FRUGAL_LAUNCHER_ALLOCATORS_H
#define FRUGAL_LAUNCHER_ALLOCATORS_H

#include "format/profile.h"

/* Sets those that the user has not: as RECORDED (or NULL) ran with, or else to the defaults. */
void allocators_configure(const struct profile *recorded);

/* Notes them in PROFILE. False if memory runs out. */
bool allocators_record(struct profile *profile);

#endif
