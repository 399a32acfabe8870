/* The two runs of frugal-profile --ranges. */
#ifndef FRUGAL_LAUNCHER_RANGES_H
#define FRUGAL_LAUNCHER_RANGES_H

#include "launcher/job.h"
#include "launcher/run.h"

/* Runs the program to measure its footprints, and readies JOB and the session for the second run.
 * Returns false if there is to be none, having said why; JOB's status is then the one to end with.
 */
bool ranges_measure(struct run *run, struct job *job);

#endif
