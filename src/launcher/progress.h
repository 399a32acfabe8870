/* A line on the terminal that says how far a run of --ranges has come. */
#ifndef FRUGAL_LAUNCHER_PROGRESS_H
#define FRUGAL_LAUNCHER_PROGRESS_H

/* A job's `tick`, whose context is a struct run. Does nothing unless standard error is a terminal.
 */
void progress_show(void *run);

/* Erases the line, if there is one. */
void progress_clear(void);

#endif
