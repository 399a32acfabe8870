/* Running the program, and ending as it ended. */
#ifndef FRUGAL_LAUNCHER_CHILD_H
#define FRUGAL_LAUNCHER_CHILD_H

#include <stdbool.h>

/* Runs COMMAND, passing signals on to it, and sets *STATUS as waitpid does. Returns false, having
 * said why, if it could not be started; *STATUS then holds an exit with 125, 126 or 127. Those
 * signals stay blocked afterwards, so that a second Ctrl-C cannot cost the profile. */
bool child_run(char **command, int *status);

/* The exit status in STATUS. If it holds a signal, dies of that instead. */
int child_exit_status(int status);

#endif
