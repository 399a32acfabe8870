#include "planner/ilp/guard.h"

#include <glpk.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

static int capture(void *context, const char *text)
{
    struct glpk_error *error = context;
    /* An error's first line gives its cause, and its second only where in GLPK it arose. */
    if (glp_at_error() && !*error->text)
        snprintf(error->text, sizeof error->text, "%.*s", (int)strcspn(text, "\n"), text);
    return 1;
}

static void escape(void *context)
{
    longjmp(*(jmp_buf *)context, 1);
}

/* GLPK aborts on an error unless its hook jumps out, and then only freeing its whole environment
 * is safe. */
bool glpk_guarded(bool (*work)(void *context), void *context, struct glpk_error *error)
{
    volatile bool done = false;
    jmp_buf target;
    *error->text = '\0';
    if (!setjmp(target)) {
        glp_term_hook(capture, error);
        glp_error_hook(escape, &target);
        done = work(context);
    }
    glp_free_env();
    return done;
}
