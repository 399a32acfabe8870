/* The process between the launcher and the program. Private to job.c.
 *
 * It adopts the program's orphans, so it knows when the last of them has ended and the session's
 * folder can go. It shares the program's process group, so it knows whether a signal that the
 * launcher received has reached the program too. */
#ifndef FRUGAL_LAUNCHER_SUPERVISOR_H
#define FRUGAL_LAUNCHER_SUPERVISOR_H

#include <signal.h>

#include "launcher/job.h"

#define JOB_TICK_MS 100

struct job_message {
    enum {
        JOB_CLOSED,      /* the other side has gone */
        JOB_SIGNAL,      /* from the launcher: it received the signal `value` from `sender` */
        JOB_RELEASE,     /* from the launcher: it has finished with the job */
        JOB_ENDED,       /* `value` is the program's status */
        JOB_NOT_STARTED, /* the same, when the program could not be executed */
        JOB_LINGERS,     /* the answer to JOB_RELEASE while orphans still run */
    } kind;
    int value;
    pid_t sender;
};

/* Those that are passed on to the program. */
sigset_t job_relayed_signals(void);

void job_send(int socket, struct job_message sent);
struct job_message job_receive(int socket);

/* Closes the job's `input` and `output`, if it has them. */
void job_close_streams(const struct job *job);

/* What the launcher was started with, and the program gets back. */
struct inherited_signals {
    sigset_t mask;
    sighandler_t on_child;
};

_Noreturn void supervisor_main(const struct job *job, int socket,
                               const struct inherited_signals *inherited);

#endif
