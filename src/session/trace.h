/* The recorder's trace: a run of records, each a tag byte and then that tag's structure. It may
 * end anywhere. Names, buffers and steps are each numbered from 0 as they appear, and times are
 * CUPTI's. */
#ifndef FRUGAL_SESSION_TRACE_H
#define FRUGAL_SESSION_TRACE_H

#include <stdint.h>

#include "format/footprint.h"

#define TRACE_OFFSETS 8

enum trace_tag {
    TRACE_NAME,          /* number: the length of the text, which follows */
    TRACE_BUFFER,        /* buffer */
    TRACE_FREE,          /* number: a buffer */
    TRACE_NON_EVICTABLE, /* number: a buffer that can no longer move */
    TRACE_STEP,          /* step */
    TRACE_USE,           /* use: of the last step; it is written unless shown to be unchanged */
    TRACE_RANGE,         /* range: bytes that a step touched */
    TRACE_MEASURED,      /* number: a kernel whose ranges are all in the trace */
    TRACE_AFTER,         /* number: a step that the last one, a graph's node, follows */
    TRACE_UNCHANGED,     /* pair: a step, and a buffer that it did not write */
    TRACE_CALLED,        /* called */
    TRACE_IN_PLACE,      /* in_place */
    TRACE_CORRELATION,   /* pair: CUPTI's number for an API call, and a step issued in it */
    TRACE_ACTIVITY,      /* activity */
    TRACE_REGION,        /* region: memory that never moves and can hold pointers */
    TRACE_REACHED,       /* address: a region that the last step's arguments are known to lead to */
    TRACE_TEXTURED,      /* address: of memory that a texture reads */
    TRACE_EXTENT,        /* extent: a pointer into it leads to all the buffers that it overlaps */
    TRACE_KERNEL,        /* kernel: of the last step */
    TRACE_VARIABLE,      /* variable */
    TRACE_SCAN,          /* scan: one that found addresses, or where the last had found some */
    TRACE_HIT,           /* hit: of the last scan */
    TRACE_CHECKED,       /* number: a step whose scans are all in the trace */
    TRACE_UNCHECKED,     /* number: a step that has had to go without some */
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
    /* Those of a kernel's ranges add up to its struct use_traffic. NAN if that is not known. */
    float traffic[2];
};

/* How much of a buffer a step used in host memory. */
struct trace_in_place {
    uint64_t bytes;
    uint32_t step, buffer;
};

/* A search of one allocation for the addresses of others. */
struct trace_scan {
    uint64_t allocation;
    uint32_t step;
    bool after; /* the step; else before it */
    bool whole;
    bool copied;     /* the host or a copy may have written it since the last scan */
    bool rearranged; /* the step moved addresses within it */
    bool overflowed; /* it has more addresses than could be listed */
    bool heap;       /* it has one that may be in the device heap */
};

struct trace_hit {
    uint64_t address;
    bool faint;   /* chance explains it as well as a pointer does */
    bool biased;  /* if it is in no allocation, it is near enough to be a biased pointer */
    bool younger; /* it is in one that was made after the launch */
    bool stored;  /* a kernel may have put it there before the recording */
};

union trace_record {
    struct trace_scan scan;
    struct trace_hit hit;
    uint64_t address;
    struct {
        uint64_t address, bytes; /* no bytes at its end */
        bool scannable;
    } region;
    struct {
        uint64_t code;
        uint32_t doubt;    /* an enum doubt, from its code and its arguments */
        uint32_t verdicts; /* on distances; a kernel's highest counts, and is odd if it has one */
    } kernel;
    struct {
        uint64_t code; /* of its module */
        uint32_t name;
    } variable;
    struct trace_use use;
    struct trace_range range;
    struct trace_in_place in_place;
    uint32_t number;
    struct {
        uint32_t first, second;
    } pair;
    struct {
        uint64_t bytes, address;
        uint32_t site;
        bool adjoins; /* other buffers may */
        bool managed; /* it is the region at that address */
    } buffer;
    struct {
        uint64_t start, end;
        bool joins; /* it adds to the extents that it overlaps, and does not replace them */
    } extent;
    struct {
        uint64_t signature, bytes;
        uint64_t resumed, entered; /* the host ran the program's own code between these */
        uint32_t name, kind, stream, nodes, node;
        bool synchronized;
    } step;
    struct {
        uint64_t time;     /* when it went to the driver, or 0 if behind a scan */
        uint64_t in_place; /* the bytes that it used in host memory */
        uint64_t evicted;  /* all that were off the device, of any buffer */
        uint32_t step;
        bool trial; /* see shim/record/trial.h */
    } called;
    struct trace_activity activity;
};

static inline unsigned trace_record_size(enum trace_tag tag)
{
    union trace_record record;
    static const unsigned char sizes[TRACE_TAGS] = {
        [TRACE_BUFFER] = sizeof record.buffer,     [TRACE_STEP] = sizeof record.step,
        [TRACE_USE] = sizeof record.use,           [TRACE_RANGE] = sizeof record.range,
        [TRACE_UNCHANGED] = sizeof record.pair,    [TRACE_CALLED] = sizeof record.called,
        [TRACE_CORRELATION] = sizeof record.pair,  [TRACE_ACTIVITY] = sizeof record.activity,
        [TRACE_REGION] = sizeof record.region,     [TRACE_REACHED] = sizeof record.address,
        [TRACE_TEXTURED] = sizeof record.address,  [TRACE_KERNEL] = sizeof record.kernel,
        [TRACE_VARIABLE] = sizeof record.variable, [TRACE_SCAN] = sizeof record.scan,
        [TRACE_HIT] = sizeof record.hit,           [TRACE_IN_PLACE] = sizeof record.in_place,
        [TRACE_EXTENT] = sizeof record.extent,
    };
    return sizes[tag] ? sizes[tag] : sizeof record.number;
}

#endif
