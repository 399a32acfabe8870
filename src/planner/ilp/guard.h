/* Keeps GLPK's errors from ending the process, and its messages off the terminal. */
#ifndef FRUGAL_PLANNER_ILP_GUARD_H
#define FRUGAL_PLANNER_ILP_GUARD_H

#include <stdbool.h>

enum glpk_result {
    GLPK_SOLVED,  /* as far as the limits allowed */
    GLPK_STOPPED, /* a limit came before the first solution */
    GLPK_FAILED,
};

struct glpk_error {
    char text[256];
};

/* Returns what WORK does, or false with GLPK's words in *ERROR if GLPK gave up inside it. Every
 * GLPK object is gone afterwards, either way. */
bool glpk_guarded(bool (*work)(void *context), void *context, struct glpk_error *error);

#endif
