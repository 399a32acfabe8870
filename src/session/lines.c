#include "session/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A socket's path has room for about 100 bytes, so the folder is named by a descriptor. */
static int open_socket(const char *folder, bool listens)
{
    int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    snprintf(name.sun_path, sizeof name.sun_path, "/proc/self/fd/%d/lines", directory);
    const struct sockaddr *address = (const struct sockaddr *)&name;
    int end = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool ready =
        end >= 0 && (listens ? bind(end, address, sizeof name) == 0 && listen(end, SOMAXCONN) == 0
                             : TEMP_FAILURE_RETRY(connect(end, address, sizeof name)) == 0);
    int error = errno;
    close(directory);
    if (!ready && end >= 0)
        close(end);
    errno = error;
    return ready ? end : -1;
}

int lines_listen(const char *folder)
{
    return open_socket(folder, true);
}

bool lines_ask(const char *folder, const struct line_question *question, struct line_answer *answer)
{
    int server = open_socket(folder, false);
    if (server < 0)
        return false;
    bool answered =
        TEMP_FAILURE_RETRY(send(server, question, sizeof *question, MSG_NOSIGNAL)) > 0 &&
        TEMP_FAILURE_RETRY(recv(server, answer, sizeof *answer, 0)) == sizeof *answer;
    close(server);
    return answered;
}
