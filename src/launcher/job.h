/* Running the program under its supervisor, and ending as it ended. */
#ifndef FRUGAL_LAUNCHER_JOB_H
#define FRUGAL_LAUNCHER_JOB_H

#include <stdbool.h>
#include <sys/types.h>

struct job {
    char **command;    /* the tail of main's argv */
    int input, output; /* replace the program's standard streams unless 0; job_run closes them */
    int line_server;   /* a listening socket, which a thread of the supervisor serves */

    /* Each is given CONTEXT. All but `tick` may be NULL. */
    void (*tick)(void *); /* in the launcher, a few times a second and when the program ends */
    /* The same, in the supervisor, once the launcher has gone. Without it, a launcher that is
     * killed takes the program with it. */
    void (*orphan_tick)(void *);
    /* In the supervisor, once every process of the job has ended. KILLED says that the launcher
     * was killed, and there is no `orphan_tick`. */
    void (*finish)(void *, bool killed);
    void *context;

    /* Set by job_run. */
    int status;       /* as waitpid gives it */
    bool interrupted; /* the launcher received a signal that asks a job to end */
    pid_t supervisor;
    int socket;
};

/* Call it first. A closed pipe or a file size limit then gives the launcher a write error and not
 * a signal, and no file that it opens takes the place of a closed standard stream. */
void job_prepare(void);

/* Runs the command to its end, passing signals on to it. Returns false, having said why, if it
 * could not be started; `status` is then an exit with 125, 126 or 127. The signals stay blocked
 * afterwards, so that a second Ctrl-C cannot cost the profile. */
bool job_run(struct job *job);

/* Follows job_run, whatever that returned. `finish` has run by the time it returns, unless the
 * program left processes behind. */
void job_release(struct job *job);

/* The exit status in STATUS. If it holds a signal, dies of that instead. */
int job_exit_status(int status);

#endif
