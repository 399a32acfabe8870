/* Plans a recording for the job that goes on, and for its next run. */
#ifndef FRUGAL_LAUNCHER_PLANNING_H
#define FRUGAL_LAUNCHER_PLANNING_H

#include "launcher/watch.h"

/* Hands WATCH's process each plan that it can follow, and keeps the best at PLACE. */
void planning_run(const struct settings *settings, const struct watch *watch,
                  struct cache_place place, const struct profile *profile);

#endif
