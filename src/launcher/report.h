/* The file that --report asks for. */
#ifndef FRUGAL_LAUNCHER_REPORT_H
#define FRUGAL_LAUNCHER_REPORT_H

#include <stdbool.h>
#include <stdio.h>

/* An output_writer, whose SUBJECT is a struct stats. */
bool report_write(const void *subject, FILE *stream);

#endif
