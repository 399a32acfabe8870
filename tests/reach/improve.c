/* improve PROCESS-FILE: tells a job that its plan has been replaced, as its planner would. */
#include <fcntl.h>
#include <sys/mman.h>

#include "session/process.h"

int main(int argc, char **argv)
{
    int descriptor = argc == 2 ? open(argv[1], O_RDWR | O_CLOEXEC) : -1;
    struct process *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (shared == MAP_FAILED)
        return 1;
    shared->learning.improved = shared->learning.answered;
    return 0;
}
