/* Where the calling thread is in a Python script, if the process is CPython 3.8 to 3.14. */
#ifndef FRUGAL_SHIM_ALLOC_PYTHON_LINE_H
#define FRUGAL_SHIM_ALLOC_PYTHON_LINE_H

#include <stdbool.h>
#include <stddef.h>

/* Writes "train.py:42 (step)" for the innermost frame that is not in an installed package, or else
 * for the innermost. False if the thread is running no Python. */
bool python_line_here(char *label, size_t size);

#endif
