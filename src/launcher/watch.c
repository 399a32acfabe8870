#include "launcher/watch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/command.h"
#include "base/message.h"
#include "base/xalloc.h"
#include "launcher/assemble.h"

#define POLL_NS 20000000
/* Each look reads the whole trace, so there is one for each growth by a part in so many. */
#define GROWTH_SHARE 4
/* A loop that leaves much of the memory alone may be an inner one, unless it lasts. */
#define IDLE_RATIO 3
#define INNER_ITERATIONS 24

static struct watch *watches;

/* A script may run another program after this one. */
static bool is_over(const struct watch *watch)
{
    const struct process *shared = watch->shared;
    return shared->learning.ended >= watch->recording ||
           (shared->status.ended && kill(shared->status.pid, 0) != 0);
}

bool watch_look(const struct run *run, struct watch *watch, struct iterations *found)
{
    struct stat trace = {0};
    while (!is_over(watch) && stat(watch->member.trace, &trace) == 0 &&
           trace.st_size <= watch->seen + watch->seen / GROWTH_SHARE)
        nanosleep(&(struct timespec){0, POLL_NS}, NULL);
    watch->seen = trace.st_size;
    struct profile profile = {0};
    bool looked = !is_over(watch) && assemble_profile(watch->member.trace, watch->shared,
                                                      run->settings, SIZE_MAX, &profile);
    if (looked)
        *found = iterations_of(&profile);
    profile_free(&profile);
    return looked;
}

static void await_stop(const struct run *run, struct watch *watch)
{
    struct iterations found;
    while (watch_look(run, watch, &found))
        if (found.goes_on && found.count >= run->settings->stop_iterations &&
            (IDLE_RATIO * found.idle <= found.used || found.count >= INNER_ITERATIONS))
            return;
}

/* If memory runs out, the kernel is to choose this process and not the job. */
static _Noreturn void serve(const struct run *run, struct watch *watch, pid_t launcher)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "frugal-learn");
    int adjustment = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    dprintf(adjustment, "1000");
    close(adjustment);
    rank_speak_as(watch->member.process.status.rank);
    if (getppid() == launcher)
        (run->learning ? run->learning->learn : await_stop)(run, watch);
    _exit(EXIT_YES);
}

/* An earlier recording's child may still be filling the cache when the next one begins. */
static void answer(struct learning *learning, uint32_t recording)
{
    if (learning->enough < recording)
        learning->enough = recording;
    if (learning->answered < recording)
        learning->answered = recording;
}

static void forget(struct watch *watch)
{
    answer(&watch->shared->learning, watch->recording);
    munmap(watch->shared, sizeof *watch->shared);
    LL_DELETE(watches, watch);
    free(watch);
}

static struct process *map_process(const struct member *member)
{
    /* A file that its process has yet to fill has no id, and touching it would be a fault. */
    if (!member->process.status.pid)
        return NULL;
    int descriptor = open(member->path, O_RDWR | O_CLOEXEC);
    struct process *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return shared == MAP_FAILED ? NULL : shared;
}

static void start(const struct run *run, const struct member *member)
{
    struct process *shared = map_process(member);
    if (!shared)
        return;
    struct watch *watch = xcalloc(1, sizeof *watch);
    *watch = (struct watch){*member, shared, .recording = member->process.learning.begun};
    LL_PREPEND(watches, watch);
    pid_t launcher = getpid();
    if ((watch->child = fork()) == 0)
        serve(run, watch, launcher);
    if (watch->child < 0) {
        message("cannot start a process to read the recording: %m");
        forget(watch);
    }
}

static bool is_watched(const struct member *member)
{
    const struct learning *learning = &member->process.learning;
    for (const struct watch *watch = watches; watch; watch = watch->next)
        if (watch->recording == learning->begun && strcmp(watch->member.path, member->path) == 0)
            return true;
    return learning->answered >= learning->begun;
}

static void reap(void)
{
    for (struct watch *watch = watches, *next; watch; watch = next) {
        next = watch->next;
        int status;
        if (waitpid(watch->child, &status, WNOHANG) == 0)
            continue;
        if (WIFSIGNALED(status))
            message("planning was ended by a signal (%s), so the job goes on as it was",
                    strsignal(WTERMSIG(status)));
        forget(watch);
    }
}

void watches_tick(const struct run *run)
{
    size_t count;
    reap();
    struct member *members = folder_members(run->folder, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_watched(&members[i]))
            start(run, &members[i]);
    free(members);
}

void watches_abandon(const struct run *run)
{
    size_t count;
    struct member *members = folder_members(run->folder, &count);
    for (size_t i = 0; i < count; i++) {
        struct process *shared = map_process(&members[i]);
        if (!shared)
            continue;
        struct learning *learning = &shared->learning;
        uint32_t recording = learning->begun;
        learning->is_abandoned = true;
        answer(learning, recording);
        if (recording && learning->ended >= recording)
            unlink(members[i].trace);
        munmap(shared, sizeof *shared);
    }
    free(members);
}

void watches_end(bool succeeded)
{
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGINT);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGHUP);
    for (struct watch *watch = watches; watch; watch = watch->next)
        if (watch->shared->learning.ended < watch->recording)
            watch->shared->learning.ended = watch->recording;
    while (succeeded && watches && sigtimedwait(&ending, NULL, &(struct timespec){0, POLL_NS}) < 0)
        reap();
    while (watches) {
        kill(watches->child, SIGKILL);
        waitpid(watches->child, NULL, 0);
        forget(watches);
    }
}
