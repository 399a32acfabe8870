#include "shim/core/exclusion.h"

#include "shim/core/state.h"

static unsigned entered;
static bool closed;
static _Thread_local bool is_mine;
static _Thread_local unsigned depth;

void exclusion_enter(void)
{
    while (closed && !is_mine && !depth && shim_wait("another thread's call"))
        continue;
    entered++;
    depth++;
}

void exclusion_leave(void)
{
    depth--;
    if (!--entered && closed)
        shim_wake();
}

bool exclusion_try(unsigned milliseconds)
{
    if (closed)
        return false;
    closed = is_mine = true;
    for (unsigned waited = 0; entered > depth && waited < milliseconds; waited++)
        shim_wait_for(1);
    if (entered > depth)
        exclusion_end();
    return entered == depth;
}

void exclusion_begin(void)
{
    while (closed && shim_wait("other threads' calls"))
        continue;
    closed = is_mine = true;
    while (entered && shim_wait("other threads' calls"))
        continue;
}

void exclusion_end(void)
{
    closed = is_mine = false;
    shim_wake();
}
