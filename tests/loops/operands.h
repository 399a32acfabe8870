/* The one parameter of every kernel in kernels.cu. */
#ifndef FRUGAL_TESTS_LOOPS_OPERANDS_H
#define FRUGAL_TESTS_LOOPS_OPERANDS_H

enum { PAGE_BYTES = 4096, PAGE_WORDS = PAGE_BYTES / 4 };

struct operands {
    unsigned *words[3]; /* the output, then two inputs */
    void *unused;       /* may hold a stale address */
    unsigned pages[3];
    unsigned accumulates, ns;
};

#endif
