#include "launcher/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/command.h"
#include "base/message.h"
#include "launcher/supervisor.h"

static struct inherited_signals inherited;

void job_prepare(void)
{
    sigset_t write_errors;
    sigemptyset(&write_errors);
    sigaddset(&write_errors, SIGPIPE);
    sigaddset(&write_errors, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &write_errors, &inherited.mask);
    inherited.on_child = signal(SIGCHLD, SIG_DFL);

    /* Closed again on exec, so the program finds its streams as they were. */
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && descriptor <= STDERR_FILENO)
        continue;
    close(descriptor);
}

static int watch_signals(void)
{
    sigset_t watched = job_relayed_signals();
    sigprocmask(SIG_BLOCK, &watched, NULL);
    return signalfd(-1, &watched, SFD_CLOEXEC);
}

static bool start_supervisor(struct job *job)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    job->socket = ends[0];
    job->supervisor = fork();
    if (job->supervisor == 0) {
        close(ends[0]);
        supervisor_main(job, ends[1], &inherited);
    }
    close(ends[1]);
    return job->supervisor > 0;
}

static void relay(struct job *job, int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        return;
    int number = (int)info.ssi_signo;
    job->interrupted |= number != SIGUSR1 && number != SIGUSR2 && number != SIGALRM;
    job_send(job->socket, (struct job_message){JOB_SIGNAL, number, (pid_t)info.ssi_pid});
}

/* Returns the supervisor's last message. */
static struct job_message wait_for_program(struct job *job, int signals)
{
    struct pollfd events[] = {{job->socket, POLLIN, 0}, {signals, POLLIN, 0}};
    for (;;) {
        if (poll(events, ARRAY_COUNT(events), JOB_TICK_MS) == 0)
            job->tick(job->context);
        if (events[0].revents)
            return job_receive(job->socket);
        if (events[1].revents)
            relay(job, signals);
    }
}

bool job_run(struct job *job)
{
    job->socket = job->supervisor = -1;
    job->status = W_EXITCODE(EXIT_LAUNCHER, 0);
    int signals = watch_signals();
    bool supervised = signals >= 0 && start_supervisor(job);
    if (!supervised)
        message("cannot start %s: %s", job->command[0], strerror(errno));
    job_close_streams(job);

    struct job_message last = {JOB_CLOSED, 0, 0};
    if (supervised)
        last = wait_for_program(job, signals);
    close(signals);
    job->tick(job->context);
    /* A supervisor that is killed takes the program with it. */
    if (supervised)
        job->status = last.kind == JOB_CLOSED ? W_EXITCODE(0, SIGKILL) : last.value;
    return supervised && last.kind != JOB_NOT_STARTED;
}

void job_release(struct job *job)
{
    job_send(job->socket, (struct job_message){JOB_RELEASE, 0, 0});
    int status = -1;
    bool lingers = job_receive(job->socket).kind == JOB_LINGERS;
    if (!lingers && job->supervisor > 0)
        waitpid(job->supervisor, &status, 0);
    if (!lingers && !WIFEXITED(status) && job->finish)
        job->finish(job->context, false);
    close(job->socket);
}

int job_exit_status(int status)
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
