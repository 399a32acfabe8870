#include "shim/core/lock.h"

#include <stdlib.h>
#include <time.h>

#include "base/message.h"

#ifdef FRUGAL_CHECK_LOCKS
#define CHECKED true
#else
#define CHECKED false
#endif

#define BIT(lock) (1U << (lock))

static struct {
    pthread_mutex_t mutex;
    const char *name;
    unsigned may_hold; /* the locks that a thread may hold while it waits for this one */
} locks[LOCKS] = {
    [LOCK_STATE] = {PTHREAD_MUTEX_INITIALIZER, "state", 0},
    [LOCK_PATCH] = {PTHREAD_MUTEX_INITIALIZER, "patch", BIT(LOCK_STATE)},
    [LOCK_TRACE] = {PTHREAD_MUTEX_INITIALIZER, "trace", BIT(LOCK_STATE)},
};

static _Thread_local unsigned held;

static void require(bool condition, enum lock lock, const char *mistake)
{
    if (CHECKED && !condition) {
        message("internal error: the %s lock %s", locks[lock].name, mistake);
        abort();
    }
}

void lock_take(enum lock lock)
{
    require(!(held & ~locks[lock].may_hold), lock, "is taken out of order");
    pthread_mutex_lock(&locks[lock].mutex);
    held |= BIT(lock);
}

void lock_release(enum lock lock)
{
    require(held & BIT(lock), lock, "is released but not held");
    held &= ~BIT(lock);
    pthread_mutex_unlock(&locks[lock].mutex);
}

bool lock_wait(enum lock lock, pthread_cond_t *condition, unsigned milliseconds)
{
    require(held == BIT(lock), lock, "is not the only one held in a wait");
    if (!milliseconds)
        return pthread_cond_wait(condition, &locks[lock].mutex) == 0;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    long ns = deadline.tv_nsec + (long)milliseconds * 1000000;
    deadline.tv_sec += ns / 1000000000;
    deadline.tv_nsec = ns % 1000000000;
    return pthread_cond_clockwait(condition, &locks[lock].mutex, CLOCK_MONOTONIC, &deadline) == 0;
}

void locks_reset(void)
{
    for (enum lock lock = 0; lock < LOCKS; lock++)
        pthread_mutex_init(&locks[lock].mutex, NULL);
    held = 0;
}
