#include "launcher/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/command.h"
#include "base/message.h"
#include "launcher/line_server.h"

#define NAME "supervisor"
/* A batch system signals a job's processes one after another, and timeout(1) signals the launcher
 * and then its group. Copies of a signal that come this close together are one request. */
#define SAME_SIGNAL_NS 100000000

struct supervisor {
    int socket;
    int exec_failed; /* a byte on this pipe tells a failed exec from a program that exits 127 */
    pid_t program;   /* 0 once it has ended */
};

sigset_t job_relayed_signals(void)
{
    static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_COUNT(relayed); i++)
        sigaddset(&set, relayed[i]);
    return set;
}

void job_send(int socket, struct job_message sent)
{
    send(socket, &sent, sizeof sent, MSG_NOSIGNAL);
}

struct job_message job_receive(int socket)
{
    struct job_message received;
    bool whole = TEMP_FAILURE_RETRY(recv(socket, &received, sizeof received, 0)) == sizeof received;
    return whole ? received : (struct job_message){JOB_CLOSED, 0, 0};
}

void job_close_streams(const struct job *job)
{
    if (job->input)
        close(job->input);
    if (job->output)
        close(job->output);
}

static _Noreturn void execute(const struct job *job, const struct inherited_signals *inherited,
                              int failed)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (job->input)
        dup2(job->input, STDIN_FILENO);
    if (job->output)
        dup2(job->output, STDOUT_FILENO);
    signal(SIGCHLD, inherited->on_child);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
    execvp(job->command[0], job->command);
    message("cannot run %s: %s", job->command[0], strerror(errno));
    int status = errno == ENOENT ? 127 : 126;
    _exit(write(failed, "", 1) == 1 ? status : EXIT_LAUNCHER);
}

/* With the launcher's part of the command line blanked, pkill matches this process exactly when it
 * matches the program. */
static void rename_process(char **command)
{
    size_t length = (size_t)(command[0] - program_invocation_name);
    memset(program_invocation_name, ' ', length);
    if (length >= sizeof NAME)
        memcpy(program_invocation_name, NAME, sizeof NAME - 1);
    prctl(PR_SET_NAME, NAME);
}

static void silence(int descriptor)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(null, descriptor);
    close(null);
}

/* A pipe or a lock that the launcher inherited must not stay open for as long as an orphan runs.
 * The launcher's own descriptors are close-on-exec, and inherited ones cannot be. */
static void close_inherited_files(void)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO && fcntl(descriptor, F_GETFD) == 0)
            close(descriptor);
    }
    if (open_files)
        closedir(open_files);
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
}

/* Returns whether any child is still running. */
static bool reap(struct supervisor *supervisor)
{
    int status;
    pid_t child;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child != supervisor->program)
            continue;
        char byte;
        bool started = read(supervisor->exec_failed, &byte, 1) != 1;
        supervisor->program = 0;
        job_send(supervisor->socket,
                 (struct job_message){started ? JOB_ENDED : JOB_NOT_STARTED, status, 0});
    }
    return child == 0;
}

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

/* Whether this process gets the same signal from the same sender. */
static bool is_broadcast(struct job_message request)
{
    sigset_t wanted = only(request.value);
    siginfo_t info;
    while (sigtimedwait(&wanted, &info, &(struct timespec){0, SAME_SIGNAL_NS}) > 0)
        if (info.si_pid == request.sender)
            return true;
    return false;
}

/* Drops the launcher's reports of further copies of a broadcast signal. */
static void drop_copies(int socket, struct job_message request)
{
    struct job_message next;
    struct pollfd event = {socket, POLLIN, 0};
    while (ppoll(&event, 1, &(struct timespec){0, SAME_SIGNAL_NS}, NULL) > 0 &&
           recv(socket, &next, sizeof next, MSG_PEEK) == sizeof next &&
           memcmp(&next, &request, sizeof next) == 0) {
        sigset_t wanted = only(job_receive(socket).value);
        sigtimedwait(&wanted, NULL, &(struct timespec){0});
    }
}

/* A broadcast signal has reached the program too, unless that has left the process group. */
static void pass_on(const struct supervisor *supervisor, int number, pid_t sender, bool broadcast)
{
    bool delivered = broadcast && getpgid(supervisor->program) == getpgrp();
    if (!delivered && sender != supervisor->program)
        kill(supervisor->program, number);
}

static void relay(const struct supervisor *supervisor, struct job_message request)
{
    bool broadcast = is_broadcast(request);
    pass_on(supervisor, request.value, request.sender, broadcast);
    if (broadcast)
        drop_copies(supervisor->socket, request);
}

/* Returns whether the launcher released the job, and was not killed. */
static bool serve_launcher(struct supervisor *supervisor)
{
    sigset_t child_ended = only(SIGCHLD);
    int children = signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK);
    struct pollfd events[] = {{supervisor->socket, POLLIN, 0}, {children, POLLIN, 0}};
    for (;;) {
        struct signalfd_siginfo info;
        while (read(children, &info, sizeof info) > 0)
            continue;
        reap(supervisor);
        if (poll(events, ARRAY_COUNT(events), -1) <= 0 || !events[0].revents)
            continue;
        struct job_message request = job_receive(supervisor->socket);
        if (request.kind != JOB_SIGNAL)
            return request.kind == JOB_RELEASE;
        if (supervisor->program)
            relay(supervisor, request);
    }
}

/* Stands in for the launcher, for a tick or until a child ends. Any signal counts as broadcast. */
static void stand_in(const struct supervisor *supervisor, const struct job *job)
{
    sigset_t wanted = job_relayed_signals();
    sigaddset(&wanted, SIGCHLD);
    siginfo_t info;
    struct timespec tick = {0, JOB_TICK_MS * 1000000L};
    int number = sigtimedwait(&wanted, &info, job->orphan_tick ? &tick : NULL);
    if (number > 0 && number != SIGCHLD && supervisor->program)
        pass_on(supervisor, number, info.si_pid, true);
    if (job->orphan_tick)
        job->orphan_tick(job->context);
}

/* Until the program ends. Signals that are pending came while the launcher was in charge. */
static void serve_orphan(struct supervisor *supervisor, const struct job *job)
{
    sigset_t stale = job_relayed_signals();
    while (sigtimedwait(&stale, NULL, &(struct timespec){0}) > 0)
        continue;
    message("was killed, and the job goes on as it was; to end it, kill process %d",
            supervisor->program);
    while (reap(supervisor) && supervisor->program)
        stand_in(supervisor, job);
}

static void start_program(struct supervisor *supervisor, const struct job *job,
                          const struct inherited_signals *inherited)
{
    int failed[2];
    pid_t child = pipe2(failed, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
    if (child == 0)
        execute(job, inherited, failed[1]);
    if (child > 0) {
        supervisor->program = child;
        supervisor->exec_failed = failed[0];
        return;
    }
    message("cannot start %s: %s", job->command[0], strerror(errno));
    job_send(supervisor->socket,
             (struct job_message){JOB_NOT_STARTED, W_EXITCODE(EXIT_LAUNCHER, 0), 0});
}

void supervisor_main(const struct job *job, int socket, const struct inherited_signals *inherited)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    rename_process(job->command);

    struct supervisor supervisor = {.socket = socket};
    start_program(&supervisor, job, inherited);
    job_close_streams(job);
    close_inherited_files();
    pthread_t server;
    if (pthread_create(&server, NULL, line_server_serve, (void *)&job->line_server) == 0)
        pthread_detach(server);

    bool released = serve_launcher(&supervisor);
    bool goes_on = !released && job->orphan_tick;
    if (goes_on && supervisor.program)
        serve_orphan(&supervisor, job);
    if (supervisor.program)
        kill(supervisor.program, SIGKILL);
    bool lingers = reap(&supervisor);
    if (lingers || !goes_on)
        silence(STDERR_FILENO);
    if (lingers)
        job_send(socket, (struct job_message){JOB_LINGERS, 0, 0});
    while (reap(&supervisor))
        stand_in(&supervisor, job);
    if (job->finish)
        job->finish(job->context, !released && !goes_on);
    _exit(EXIT_YES);
}
