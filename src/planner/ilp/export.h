/* The integer program as a file for any solver. */
#ifndef FRUGAL_PLANNER_ILP_EXPORT_H
#define FRUGAL_PLANNER_ILP_EXPORT_H

#include "planner/core/problem.h"

/* Writes the full model for chunks of CHUNK to PATH in CPLEX LP format. Its objective is the time
 * of the run, or of a periodic problem's iteration, in nanoseconds. Reports and returns false on
 * failure, leaving an existing file untouched. */
bool export_model(const struct problem *problem, uint64_t chunk, const char *path);

#endif
