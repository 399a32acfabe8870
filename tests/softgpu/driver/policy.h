/* The scheduling policy: how a seed chooses among the orders that CUDA allows. */
#ifndef FRUGAL_SOFTGPU_POLICY_H
#define FRUGAL_SOFTGPU_POLICY_H

#include <stdbool.h>
#include <stdint.h>

#include "work.h"

/* Chances, in eighths. */
struct policy {
    /* That work does not start until somebody waits for it. */
    unsigned hold[ENGINE_KINDS];
    /* That work takes effect as it ends, and not as it starts. */
    unsigned late[ENGINE_KINDS];
    /* That a wait moves the clock although other threads are running. */
    unsigned early_advance;
    /* That the device gets a step ahead during any call. */
    unsigned run_ahead;
    /* Whether engines keep to their queues' order, and host costs are timed exactly. */
    bool in_order;
};

extern struct policy policy;

void policy_choose(uint64_t seed);
bool policy_chance(unsigned eighths);
unsigned policy_below(unsigned limit);

#endif
