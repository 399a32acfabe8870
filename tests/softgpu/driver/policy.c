#include "policy.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ALWAYS 8

struct policy policy;
static unsigned state;

unsigned policy_below(unsigned limit)
{
    return (unsigned)rand_r(&state) % limit;
}

bool policy_chance(unsigned eighths)
{
    return eighths && policy_below(ALWAYS) < eighths;
}

/* Extremes find more faults than fair coins do: one engine idles while another races ahead. */
static unsigned some_chance(void)
{
    static const unsigned chances[] = {0, 1, ALWAYS / 2, ALWAYS};
    return chances[policy_below(4)];
}

void policy_choose(uint64_t seed)
{
    state = XXH32(&seed, sizeof seed, 0);
    policy.in_order = seed == 0;
    for (int kind = 0; kind < ENGINE_KINDS; kind++) {
        if (seed == 0) {
            /* A kernel that starts too soon then misses the copy that it should have awaited. */
            policy.late[kind] = engine_is_link((enum engine_kind)kind) ? ALWAYS : 0;
        } else {
            policy.hold[kind] = seed == 1 ? ALWAYS : some_chance();
            policy.late[kind] = seed == 1 ? ALWAYS : some_chance();
        }
    }
    if (seed > 1) {
        /* Waiting until all threads sleep is slow; doing so now and then lets the host run ahead.
         */
        policy.early_advance = ALWAYS - policy_below(3);
        policy.run_ahead = some_chance();
    }
}
