/* The recorder's journal: a run of records, each a tag byte and then that tag's structure. It may
 * end anywhere. Names, buffers and steps are each numbered from 0 as they appear, and times are
 * CUPTI's. */
#ifndef FRUGAL_SESSION_TRACE_H
#define FRUGAL_SESSION_TRACE_H

#include <stdint.h>

enum journal_tag {
    JOURNAL_NAME,        /* number: the length of the text, which follows */
    JOURNAL_BUFFER,      /* buffer */
    JOURNAL_FREE,        /* number: a buffer */
    JOURNAL_KEPT,        /* number: a buffer that can no longer move */
    JOURNAL_STEP,        /* step */
    JOURNAL_USE,         /* number: a buffer of the last step, written until shown unchanged */
    JOURNAL_AFTER,       /* number: a step that the last one, a graph's node, follows */
    JOURNAL_UNCHANGED,   /* pair: a step, and a buffer that it did not write */
    JOURNAL_CALLED,      /* called */
    JOURNAL_CORRELATION, /* pair: CUPTI's number for an API call, and a step issued in it */
    JOURNAL_ACTIVITY,    /* activity */
    JOURNAL_TAGS,
};

enum journal_work { WORK_KERNEL, WORK_TRANSFER, WORK_OF_SHIM };

struct journal_activity {
    uint64_t start, end;
    uint32_t call;
    enum journal_work work;
};

union journal_record {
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
        uint64_t resumed, entered; /* the program had the host between these two */
        uint32_t name, kind, stream, nodes, node;
    } step;
    struct {
        uint64_t time; /* when the pager let the step go to the driver */
        uint32_t step;
    } called;
    struct journal_activity activity;
};

static inline unsigned journal_record_size(enum journal_tag tag)
{
    union journal_record record;
    switch (tag) {
    case JOURNAL_BUFFER:
        return sizeof record.buffer;
    case JOURNAL_STEP:
        return sizeof record.step;
    case JOURNAL_UNCHANGED:
    case JOURNAL_CORRELATION:
        return sizeof record.pair;
    case JOURNAL_CALLED:
        return sizeof record.called;
    case JOURNAL_ACTIVITY:
        return sizeof record.activity;
    default:
        return sizeof record.number;
    }
}

#endif
