/* How hard the planner may try, and what it shows meanwhile.
 *
 * Searches are bounded by counts that follow from `effort` and the problem's size, so that a plan
 * does not depend on the machine's load. Only a deadline brings the clock in. */
#ifndef FRUGAL_PLANNER_CORE_EFFORT_H
#define FRUGAL_PLANNER_CORE_EFFORT_H

#include <stdbool.h>

struct budget {
    double effort;   /* scales every count; 1 by default */
    double deadline; /* on budget_clock, or 0 for none */
    bool progress;   /* keep a status line on standard error */
    bool expired;    /* the deadline had passed at the last look */
    bool hurried;    /* a deadline has cut something short */
    bool shown;
    double next_show;
};

/* Seconds on a monotonic clock. */
double budget_clock(void);

/* Whether there is time to go on with TASK, of which the share DONE is behind. */
bool budget_allows(struct budget *budget, const char *task, double done);

/* Erases the status line. Call it before any other output to the terminal. */
void budget_hide(struct budget *budget);

#endif
