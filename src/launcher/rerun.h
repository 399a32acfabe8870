/* The standard streams of a program that runs twice. Both runs get the same input. Unless the
 * output is a terminal, only the last run's reaches it. Functions that return false have reported
 * why. */
#ifndef FRUGAL_LAUNCHER_RERUN_H
#define FRUGAL_LAUNCHER_RERUN_H

#include "launcher/job.h"

struct rerun {
    off_t input_start; /* if the input is a file, or else -1 */
    int input_copy;    /* a file with what the first run took from a pipe, or -1 */
    int held_output;   /* a file, or -1 */
    pid_t feeder;
};

/* Sets the streams of the FIRST run. The files that it needs are made in FOLDER. */
bool rerun_begin(const char *folder, struct rerun *rerun, struct job *first);

/* Sets those of the SECOND. */
bool rerun_repeat(struct rerun *rerun, struct job *second);

/* There is no second run, so the first's output is passed on. */
void rerun_cancel(const struct rerun *rerun);

#endif
