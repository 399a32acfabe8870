#include "launcher/rerun.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "base/xalloc.h"

#define PAGE_BYTES 4096

static int open_scratch(const char *folder)
{
    char *path = xformat("%s/stream-XXXXXX", folder);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        message("cannot create %s: %s", path, strerror(errno));
    free(path);
    return file;
}

static bool write_all(int descriptor, const char *bytes, ssize_t size)
{
    for (ssize_t done = 0, written; done < size; done += written)
        if ((written = write(descriptor, bytes + done, (size_t)(size - done))) < 0)
            return false;
    return true;
}

static bool copy_file(int file, int to)
{
    char block[PAGE_BYTES];
    ssize_t size;
    for (off_t at = 0; (size = pread(file, block, sizeof block, at)) > 0; at += size)
        if (!write_all(to, block, size))
            return false;
    return size == 0;
}

/* Offers PIPE a page of standard input, without consuming it. Returns how much, or 0 at the end. */
static ssize_t offer(int pipe)
{
    struct pollfd events[] = {{STDIN_FILENO, POLLIN, 0}, {pipe, 0, 0}};
    struct stat input;
    if (poll(events, 2, -1) <= 0 || events[1].revents || fstat(STDIN_FILENO, &input) != 0)
        return 0;
    if (!S_ISSOCK(input.st_mode))
        return tee(STDIN_FILENO, pipe, PAGE_BYTES, 0);
    char page[PAGE_BYTES];
    ssize_t size = recv(STDIN_FILENO, page, sizeof page, MSG_PEEK);
    return write_all(pipe, page, size) ? size : 0;
}

/* Waits until the program has read all that is in PIPE, or has ended. It holds only one page, so it
 * is writable only when it is empty. */
static bool is_taken(int pipe)
{
    int unread;
    return poll(&(struct pollfd){pipe, POLLOUT, 0}, 1, -1) > 0 &&
           ioctl(pipe, FIONREAD, &unread) == 0 && !unread;
}

/* Gives PIPE what COPY has and then the rest of standard input, which is added to COPY if KEEP.
 * Input that the program does not read is left for the commands after the launcher. */
static _Noreturn void feed(int pipe, int copy, bool keep)
{
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    fcntl(pipe, F_SETPIPE_SZ, PAGE_BYTES);
    char page[PAGE_BYTES];
    ssize_t size;
    bool open = copy_file(copy, pipe);
    while (open && (size = offer(pipe)) > 0 && is_taken(pipe)) {
        size = read(STDIN_FILENO, page, (size_t)size);
        if (keep && !write_all(copy, page, size))
            _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
}

static bool start_feeder(struct rerun *rerun, bool keep, struct job *job)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0 || (rerun->feeder = fork()) < 0) {
        message("cannot pass standard input on: %s", strerror(errno));
        return false;
    }
    if (rerun->feeder == 0) {
        close(ends[0]);
        feed(ends[1], rerun->input_copy, keep);
    }
    close(ends[1]);
    job->input = ends[0];
    return true;
}

bool rerun_begin(const char *folder, struct rerun *rerun, struct job *first)
{
    *rerun = (struct rerun){lseek(STDIN_FILENO, 0, SEEK_CUR), -1, -1, 0};
    if (rerun->input_start < 0 && !isatty(STDIN_FILENO) &&
        ((rerun->input_copy = open_scratch(folder)) < 0 || !start_feeder(rerun, true, first)))
        return false;
    if (isatty(STDOUT_FILENO))
        return true;
    rerun->held_output = open_scratch(folder);
    first->output = fcntl(rerun->held_output, F_DUPFD_CLOEXEC, 0);
    return first->output >= 0;
}

bool rerun_repeat(struct rerun *rerun, struct job *second)
{
    if (rerun->input_copy < 0) {
        lseek(STDIN_FILENO, rerun->input_start, SEEK_SET);
        return true;
    }
    int status;
    if (waitpid(rerun->feeder, &status, 0) < 0 || status != 0) {
        message("cannot keep standard input for the second run; redirect it from a file");
        return false;
    }
    return start_feeder(rerun, false, second);
}

void rerun_cancel(const struct rerun *rerun)
{
    if (rerun->held_output >= 0)
        copy_file(rerun->held_output, STDOUT_FILENO);
}
