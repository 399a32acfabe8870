/* The recorder's trace: a run of records, each a tag byte and then that tag's structure. It may
 * end anywhere. Names, buffers and steps are each numbered from 0 as they appear, and times are
 * CUPTI's. */
#ifndef FRUGAL_SESSION_TRACE_H
#define FRUGAL_SESSION_TRACE_H

#include <stdint.h>

#include "format/footprint.h"

#define TRACE_OFFSETS 8

enum trace_tag {
    TRACE_NAME,        /* number: the length of the text, which follows */
    TRACE_BUFFER,      /* buffer */
    TRACE_FREE,        /* number: a buffer */
    TRACE_KEPT,        /* number: a buffer that can no longer move */
    TRACE_STEP,        /* step */
    TRACE_USE,         /* use: of the last step; it is written unless shown to be unchanged */
    TRACE_RANGE,       /* range: bytes that a step touched */
    TRACE_MEASURED,    /* number: a kernel whose ranges are all in the trace */
    TRACE_AFTER,       /* number: a step that the last one, a graph's node, follows */
    TRACE_UNCHANGED,   /* pair: a step, and a buffer that it did not write */
    TRACE_CALLED,      /* called */
    TRACE_CORRELATION, /* pair: CUPTI's number for an API call, and a step issued in it */
    TRACE_ACTIVITY,    /* activity */
    TRACE_TAGS,
};

enum trace_work { WORK_KERNEL, WORK_TRANSFER, WORK_OF_SHIM };

struct trace_activity {
    uint64_t start, end;
    uint32_t call;
    enum trace_work work;
};

/* A buffer that a step is passed. */
struct trace_use {
    uint32_t buffer;
    uint16_t offset_count;
    bool subdivided;                 /* kernels have been passed pointers into its middle */
    uint64_t offsets[TRACE_OFFSETS]; /* where a kernel's arguments point, in a run of --ranges */
};

struct trace_range {
    struct byte_range range;
    uint32_t step, buffer;
    bool varies; /* the same in all the ranges of one step and buffer */
};

union trace_record {
    struct trace_use use;
    struct trace_range range;
    uint32_t number;
    struct {
        uint32_t first, second;
    } pair;
    struct {
        uint64_t bytes;
        uint32_t site;
    } buffer;
    struct {
        uint64_t signature, bytes;
        uint64_t resumed, entered; /* the host ran the program's own code between these */
        uint32_t name, kind, stream, nodes, node;
    } step;
    struct {
        uint64_t time;     /* when the pager let the step go to the driver */
        uint64_t in_place; /* the bytes that it used in host memory */
        uint32_t step;
    } called;
    struct trace_activity activity;
};

static inline unsigned trace_record_size(enum trace_tag tag)
{
    union trace_record record;
    switch (tag) {
    case TRACE_BUFFER:
        return sizeof record.buffer;
    case TRACE_USE:
        return sizeof record.use;
    case TRACE_RANGE:
        return sizeof record.range;
    case TRACE_STEP:
        return sizeof record.step;
    case TRACE_UNCHANGED:
    case TRACE_CORRELATION:
        return sizeof record.pair;
    case TRACE_CALLED:
        return sizeof record.called;
    case TRACE_ACTIVITY:
        return sizeof record.activity;
    default:
        return sizeof record.number;
    }
}

#endif
