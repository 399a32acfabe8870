#include "launcher/progress.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/message.h"
#include "launcher/folder.h"
#include "launcher/run.h"

#define ERASE_TO_END "\033[K"

struct count {
    uint64_t steps, expected;
};

static bool shown;

static void count_steps(void *context, struct process *process, const char *stem)
{
    struct count *count = context;
    (void)stem;
    count->steps += process ? process->stats.steps : 0;
    count->expected += process ? process->status.first_run_steps : 0;
}

/* The cursor goes back to the start, so the program's next line is written over this one. */
void progress_show(void *context)
{
    const struct run *run = context;
    struct count count = {0};
    if (!isatty(STDERR_FILENO))
        return;
    folder_visit_processes(run->folder, count_steps, &count);
    char total[32] = "";
    if (count.expected)
        snprintf(total, sizeof total, " of %" PRIu64, count.expected);
    dprintf(STDERR_FILENO, "%s: run %d of 2: step %" PRIu64 "%s" ERASE_TO_END "\r", message_prefix,
            run->settings->measure ? 1 : 2, count.steps, total);
    shown = true;
}

void progress_clear(void)
{
    if (shown)
        dprintf(STDERR_FILENO, ERASE_TO_END);
    shown = false;
}
