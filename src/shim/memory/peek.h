/* The argument of the kernel that looks for stored pointers. The host and the device share it. */
#ifndef FRUGAL_SHIM_MEMORY_PEEK_H
#define FRUGAL_SHIM_MEMORY_PEEK_H

#define PEEK_WINDOWS 8
#define PEEK_TARGETS 32
#define PEEK_THREADS 32

struct peek_range {
    unsigned long long start, bytes;
};

struct peek {
    struct peek_range windows[PEEK_WINDOWS], targets[PEEK_TARGETS];
    struct peek_range hull; /* of the targets */
    unsigned window_count, target_count;
    /* Zeroed page-locked memory. Bit T of word W is set if window W holds a pointer to target T. */
    unsigned long long answer;
};

#endif
