/* Special registers. */
#include "decode.h"
#include "machine.h"

/* What a look at the clock costs a warp that has not slept since the last one. */
#define GLANCE_NS 1000

/* Those before ctaid differ from lane to lane. A cluster is one block. */
// clang-format off
#define SPECIALS(X)                                                                                \
    X(tid) X(laneid) X(lanemask_eq) X(lanemask_lt) X(lanemask_le) X(lanemask_gt) X(lanemask_ge)    \
    X(ctaid) X(ntid) X(nctaid) X(warpid) X(nwarpid) X(smid) X(nsmid) X(gridid) X(clock) X(clock64) \
    X(globaltimer) X(globaltimer_lo) X(globaltimer_hi) X(dynamic_smem_size) X(total_smem_size)     \
    X(envreg1) X(envreg2) X(clusterid) X(nclusterid) X(cluster_ctaid) X(cluster_nctaid)            \
    X(cluster_ctarank) X(cluster_nctarank) X(is_explicit_cluster)
// clang-format on

#define SPECIAL_CONSTANT(name) SPECIAL_##name,
#define SPECIAL_NAME(name) "%" #name,
enum { SPECIALS(SPECIAL_CONSTANT) SPECIAL_COUNT };

/* A special register's number is 3 times its constant, plus its component. */
int special_find(struct token name, unsigned component)
{
    static const char *const names[] = {SPECIALS(SPECIAL_NAME)};
    for (int i = 0; i < SPECIAL_COUNT && component < 3; i++)
        if (token_is(name, names[i]))
            return 3 * i + (int)component;
    return -1;
}

bool special_is_uniform(unsigned special)
{
    return special / 3 >= SPECIAL_ctaid;
}

const union row *special_row(const struct warp *warp, unsigned special)
{
    return special / 3 == SPECIAL_tid ? &machine.thread_index[warp->index][special % 3] : NULL;
}

/* The clock runs at 1 GHz, and only while the warp sleeps or watches it. */
static uint64_t read_clock(struct warp *warp)
{
    if (!warp->slept && warp->watches_clock)
        warp->waited_ns += GLANCE_NS;
    warp->slept = false;
    warp->watches_clock = true;
    return machine.launch->start_ns + warp->waited_ns;
}

static uint64_t read_varying(const struct warp *warp, unsigned special, unsigned lane)
{
    lane_mask own = 1U << lane, below = own - 1;
    const uint32_t values[] = {[SPECIAL_laneid] = lane,
                               [SPECIAL_lanemask_eq] = own,
                               [SPECIAL_lanemask_lt] = below,
                               [SPECIAL_lanemask_le] = below | own,
                               [SPECIAL_lanemask_gt] = ~(below | own),
                               [SPECIAL_lanemask_ge] = ~below};
    const union row *row = special_row(warp, special);
    return row ? row->u32[lane] : values[special / 3];
}

uint64_t special_read(struct warp *warp, unsigned special, unsigned lane)
{
    const struct ptx_launch *launch = machine.launch;
    switch (special / 3) {
    case SPECIAL_ctaid:
    case SPECIAL_clusterid:
        return warp->block->index[special % 3];
    case SPECIAL_ntid:
        return launch->block[special % 3];
    case SPECIAL_nctaid:
    case SPECIAL_nclusterid:
        return launch->grid[special % 3];
    case SPECIAL_warpid:
        return warp->index;
    case SPECIAL_nwarpid:
        return (uint64_t)2 * LANES;
    case SPECIAL_nsmid:
    case SPECIAL_cluster_nctaid:
    case SPECIAL_cluster_nctarank:
        return 1;
    case SPECIAL_gridid:
        return machine.serial;
    case SPECIAL_clock:
    case SPECIAL_clock64:
    case SPECIAL_globaltimer:
    case SPECIAL_globaltimer_lo:
        return read_clock(warp);
    case SPECIAL_globaltimer_hi:
        return read_clock(warp) >> 32;
    case SPECIAL_dynamic_smem_size:
        return launch->shared_bytes;
    case SPECIAL_total_smem_size:
        return launch->shared_bytes + launch->kernel->shared_bytes;
    /* Cooperative groups find the barrier of their grid here. */
    case SPECIAL_envreg1:
        return (uintptr_t)machine.grid_barrier >> 32;
    case SPECIAL_envreg2:
        return (uint32_t)(uintptr_t)machine.grid_barrier;
    default:
        return special_is_uniform(special) ? 0 : read_varying(warp, special, lane);
    }
}
