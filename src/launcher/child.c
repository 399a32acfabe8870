#include "launcher/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/command.h"
#include "base/message.h"

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

/* A byte on FAILED tells a failed exec from a program that exits 126 or 127 itself. */
static _Noreturn void become(char **command, const sigset_t *mask, int failed)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    message("cannot run %s: %s", command[0], strerror(errno));
    int status = errno == ENOENT ? 127 : 126;
    _exit(write(failed, "", 1) == 1 ? status : EXIT_LAUNCHER);
}

static int wait_relaying(pid_t child, const sigset_t *watched)
{
    int status;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int received = sigwaitinfo(watched, &info);
        /* The terminal signals the whole group, so the program has had those already. */
        if (received > 0 && received != SIGCHLD && info.si_code != SI_KERNEL &&
            info.si_pid != child)
            kill(child, received);
    }
    return status;
}

bool child_run(char **command, int *status)
{
    sigset_t watched, original;
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    for (size_t i = 0; i < ARRAY_COUNT(relayed); i++)
        sigaddset(&watched, relayed[i]);
    sigprocmask(SIG_BLOCK, &watched, &original);
    signal(SIGCHLD, SIG_DFL);

    int failed[2];
    pid_t child = pipe2(failed, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (child < 0) {
        message("cannot start %s: %s", command[0], strerror(errno));
        *status = W_EXITCODE(EXIT_LAUNCHER, 0);
        return false;
    }
    if (child == 0)
        become(command, &original, failed[1]);
    *status = wait_relaying(child, &watched);

    char byte;
    bool started = read(failed[0], &byte, 1) != 1;
    close(failed[0]);
    close(failed[1]);
    return started;
}

int child_exit_status(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);

    /* The launcher's core file would replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
