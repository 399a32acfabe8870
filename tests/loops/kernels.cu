// Kernels that touch one word in each page of their operands, and take as long as they are told.
#include "../softgpu/kit/kernel.h"

#include "operands.h"

static __device__ void combine(const operands &x, unsigned salt)
{
    FOR_EACH (page, x.pages[0]) {
        unsigned sum = x.accumulates ? x.words[0][page * PAGE_WORDS] : salt;
        for (int input = 1; input < 3; input++)
            for (size_t at = page; at < x.pages[input]; at += x.pages[0])
                sum = sum * 31 + x.words[input][at * PAGE_WORDS];
        x.words[0][page * PAGE_WORDS] = sum * 2654435761U + salt + (unsigned)page;
    }
}

#define NAMED_KERNEL(name, salt)                                                                   \
    KERNEL(name, COST_NS(x.ns), (operands, x))                                                     \
    {                                                                                              \
        combine(x, salt);                                                                          \
    }

NAMED_KERNEL(fill, 1)
NAMED_KERNEL(forward, 2)
NAMED_KERNEL(backward, 3)
NAMED_KERNEL(update, 4)
NAMED_KERNEL(copy, 5)
NAMED_KERNEL(attend, 6)
