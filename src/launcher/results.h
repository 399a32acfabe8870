/* What a run leaves behind: for each process that used CUDA a closing line and, if they were asked
 * for, a profile and a report. */
#ifndef FRUGAL_LAUNCHER_RESULTS_H
#define FRUGAL_LAUNCHER_RESULTS_H

#include <time.h>

#include "session/session.h"

struct run {
    const struct settings *settings;
    char **command;
    const char *folder;
    struct timespec began; /* by the real-time clock */
};

enum results { RESULTS_WRITTEN, RESULTS_STOPPED, RESULTS_FAILED };

/* A failure has been reported, here or by the shim. */
enum results results_write(const struct run *run);

#endif
