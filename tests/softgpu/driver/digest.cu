// The shim's digest kernels, built for the host alone.
#include "../kit/kernel.h"

#include "module.h"
#include "shim/memory/digest_kernel.cu"

KERNEL(frugal_digest, COST_BYTES(8 * count), (const unsigned long long *, words),
       (unsigned long long, count), (unsigned long long, first), (unsigned long long *, sums))
{
    frugal_digest(words, count, first, sums);
}

KERNEL(frugal_digest_publish, COST_NS(0), (unsigned long long *, sums),
       (unsigned long long *, answer))
{
    frugal_digest_publish(sums, answer);
}

KERNEL(frugal_peek, COST_NS(0), (struct peek, peek))
{
    frugal_peek(peek);
}

const struct kit_module *digest_module(void)
{
    return &kit_module;
}
