/* Reads each recording as it grows, in a child of the launcher, until it has enough iterations. The
 * job goes on however such a child ends. */
#ifndef FRUGAL_LAUNCHER_WATCH_H
#define FRUGAL_LAUNCHER_WATCH_H

#include "launcher/folder.h"
#include "launcher/iterations.h"
#include "launcher/run.h"

struct watch {
    struct member member;
    struct process *shared; /* the live figures */
    uint32_t recording;
    pid_t child;
    off_t seen; /* the size of the trace at the last look */
    struct watch *next;
};

/* In the launcher: starts a child for each new recording, and reaps those that have ended. */
void watches_tick(const struct run *run);

/* In the supervisor, once the launcher and its children have gone: ends each recording, and lets
 * no other begin. */
void watches_abandon(const struct run *run);

/* The job has ended. Waits for the children if it SUCCEEDED, until a signal comes; and kills them.
 */
void watches_end(bool succeeded);

/* In a child: waits until the trace has grown by a good part, and measures it. False, at once, if
 * the recording is over. */
bool watch_look(const struct run *run, struct watch *watch, struct iterations *found);

#endif
