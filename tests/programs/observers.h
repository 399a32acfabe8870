/* Ways to see a result, or to hold work back, that pass through none of a shim's hooks. */
#ifndef FRUGAL_PROGRAMS_OBSERVERS_H
#define FRUGAL_PROGRAMS_OBSERVERS_H

#include "scenario.h"

/* How much of a buffer each observer sees. */
#define OBSERVED_BYTES 256

CUarray new_array(void);
void copy_to_array(CUarray array, CUdeviceptr source, CUstream stream);
void print_array(const char *label, CUarray array);

/* Forks a process that reads device memory through IPC. Call it before start(). */
void reader_fork(void);
/* Allocates the memory that it reads. */
CUdeviceptr reader_share(void);
/* Has it read that memory now, and prints what it saw. */
void reader_print(const char *label);

/* Holds STREAM back until gate_open, which any thread may call. */
void gate_close(CUstream stream);
void gate_open(void);

#endif
