/* Streams and events. */
#ifndef FRUGAL_SOFTGPU_STREAM_H
#define FRUGAL_SOFTGPU_STREAM_H

#include "capture.h"
#include "context.h"
#include "schedule.h"

struct stream {
    struct object object;
    /* GREEN is NULL outside a green context, and CONTEXT is never one. */
    struct context *context, *green;
    uint64_t id, issued;
    /* The thread whose per-thread stream this is, or 0. */
    uint64_t owner;
    unsigned flags;
    int priority;
    /* A destroyed stream stays until its work is done, since the legacy stream still follows it. */
    bool destroyed;
    struct operation *last, *checkpoint;
    struct capture_point capture;
    struct stream *prev, *next;
};

struct event {
    struct object object;
    unsigned flags;
    /* The latest record, in a stream or in a capture. */
    struct operation *record;
    struct capture_point capture;
};

struct stream *stream_new(struct context *context, unsigned flags, int priority);
/* The same, checked, for a program. */
CUresult stream_create(CUstream *handle, struct context *context, struct context *green,
                       unsigned flags, int priority);

/* The stream that HANDLE means to this call. */
CUresult stream_find(CUstream handle, struct stream **stream);

/* The same, for a call that gives it work, which a capture may forbid. */
CUresult stream_open(CUstream handle, struct stream **stream);

/* An operation that is labelled as the stream's but follows nothing yet. */
struct operation *stream_operation(const struct stream *stream, struct work *work);

/* Submits OPERATION as the stream's last. The reference stays the caller's. */
void stream_append(struct stream *stream, struct operation *operation);

/* Appends the marker of an event record, and returns a reference to it. */
struct operation *stream_record(struct stream *stream);

/* A marker for all that the stream's next operation would follow. */
struct operation *stream_marker(const struct stream *stream);

/* Takes over WORK and runs it, after AFTER too if that is set, or captures it. It blocks, as the
 * driver does, when the stream is thousands of operations behind. */
CUresult stream_issue(struct stream *stream, struct work *work, struct operation *after);

#endif
