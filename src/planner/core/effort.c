#include "planner/core/effort.h"

#include <stdio.h>
#include <time.h>

#include "base/message.h"

#define QUIET_SECONDS 1.0
#define REFRESH_SECONDS 0.2

double budget_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool budget_allows(struct budget *budget, const char *task, double done)
{
    if (!budget->progress && budget->deadline <= 0)
        return true;
    double now = budget_clock();
    if (budget->next_show <= 0)
        budget->next_show = now + QUIET_SECONDS;
    if (budget->progress && now >= budget->next_show) {
        fprintf(stderr, "\r%s: %s, %.0f%%\033[K", message_prefix, task, 100 * done);
        budget->shown = true;
        budget->next_show = now + REFRESH_SECONDS;
    }
    budget->expired = budget->deadline > 0 && now >= budget->deadline;
    budget->hurried |= budget->expired;
    return !budget->expired;
}

void budget_hide(struct budget *budget)
{
    if (budget->shown)
        fputs("\r\033[K", stderr);
    budget->shown = false;
}
