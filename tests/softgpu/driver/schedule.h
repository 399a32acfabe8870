/* The devices as a discrete-event simulation: operations, their order, and the engines. */
#ifndef FRUGAL_SOFTGPU_SCHEDULE_H
#define FRUGAL_SOFTGPU_SCHEDULE_H

#include "work.h"

#define NEVER UINT64_MAX

struct operation {
    struct work work;
    int device, priority;
    /* The context is 0 for a marker that only the host looks at. */
    uint32_t context, green, stream, correlation;
    uint64_t graph_node, start, end;
    bool done;

    /* The rest is schedule.c's. */
    enum engine_kind engine;
    bool held, wanted, late;
    unsigned references, unfinished;
    struct link *before, *after;
    struct operation *previous, *next, *queue_next, *next_wanted;
};

/* Takes over WORK (NULL for a mere marker). The caller holds one reference. */
struct operation *operation_new(struct work *work);

/* Before submission: OPERATION starts after BEFORE, which may be NULL. */
void operation_follow(struct operation *operation, struct operation *before);
/* The same for every unfinished operation that CHOSEN picks. */
void operation_follow_all(struct operation *operation,
                          bool (*chosen)(const struct operation *, const void *),
                          const void *argument);
void operation_submit(struct operation *operation);

/* Lets a submitted operation and all that it follows run, however lazy the seed. */
void operation_want(struct operation *operation);

/* Makes *SLOT a reference to OPERATION in place of what it held. Either may be NULL. */
void operation_assign(struct operation **slot, struct operation *operation);
void operation_release(struct operation *operation);

/* A submitted marker that follows every unfinished operation that CHOSEN picks. */
struct operation *schedule_barrier(bool (*chosen)(const struct operation *, const void *),
                                   const void *argument);

uint64_t schedule_now(void);
bool schedule_is_empty(void);

/* Starts what can start, and returns when the next operation will end, or NEVER. */
uint64_t schedule_next(void);

/* Moves the clock to TIME, which is no later than schedule_next's answer. */
void schedule_advance(uint64_t time);

void schedule_want_all(void);

/* The host call that is due, or NULL. It stays due until it is finished. */
struct operation *schedule_host_call(void);
void schedule_finish_host_call(void);

#endif
