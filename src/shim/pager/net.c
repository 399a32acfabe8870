#include "shim/pager/net.h"

#include "shim/memory/arena.h"
#include "shim/memory/store.h"
#include "shim/mover/mover.h"
#include "shim/pager/blocking.h"
#include "shim/pager/stall.h"
#include "shim/stream/streams.h"

static struct {
    bool planned;
    uint64_t zeros_at; /* the live bytes when zeros were last mapped; 0 if none are */
} net;

void net_expect(bool planned)
{
    net.planned = planned;
}

void net_stop(void)
{
    net.zeros_at = 0;
    for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next) {
        BUFFER_EACH_CHUNK (chunk, buffer) {
            if (chunk->mapped && chunk->mapped == vmm_zeros())
                vmm_unmap_zeros(chunk_address(chunk), chunk_size(chunk));
        }
    }
}

static bool store_can_hold(uint64_t bytes)
{
    const char *source;
    return bytes <= store_limit(&source);
}

static bool all_can_be_backed(void)
{
    return store_can_hold(residency_overflow(residency_live()));
}

static void map_zeros(struct chunk *chunk)
{
    SAY_ONCE("warning: the host cannot back all the memory that the program has allocated and not "
             "yet used, so that is mapped to read-only zeros; a kernel that writes it without "
             "being passed it will fault");
    net.zeros_at = residency_live();
    residency_map_zeros(chunk);
}

/* Where the buffers could not all be used, half of the store is left for those that are. */
static bool may_back(uint64_t bytes)
{
    return all_can_be_backed() ||
           store_can_hold(2 * residency_overflow(residency_placed() + bytes));
}

/* Page-locking memory takes longer than copying it out, so free room on the device comes first,
 * unless the plan has a use for it. */
static bool prefers_device(uint64_t bytes)
{
    return net_all_fit() || !net.planned ||
           !store_can_hold(residency_stored() + bytes + 2 * shim.chunk);
}

static void cover_blank(struct chunk *chunk, bool on_host)
{
    uint64_t size = chunk_size(chunk);
    if (!shim.card->maps_host) {
        if (net_all_fit() && residency_reclaim(size))
            residency_fetch(chunk, CAUSE_NET);
    } else if (!may_back(size)) {
        if (!chunk->shows_zeros)
            map_zeros(chunk);
    } else if (!on_host && prefers_device(size) && residency_reclaim(size)) {
        residency_fetch(chunk, CAUSE_NET);
    } else {
        residency_map_in_place(chunk, !vmm_has_peer() || !vmm_can_map(AT_PEER), CAUSE_NET);
    }
}

static void cover(struct paged_buffer *buffer, bool on_host, bool replace_zeros)
{
    BUFFER_EACH_CHUNK (chunk, buffer) {
        if (chunk->place == NOWHERE && (replace_zeros || !chunk->shows_zeros))
            cover_blank(chunk, on_host);
        else if (chunk->place == IN_STORE && shim.card->maps_host)
            residency_map_in_place(chunk, false, CAUSE_NET);
    }
}

/* Only frees can end the shortage for good, so they alone bring a new try. */
static bool can_replace_zeros(void)
{
    return residency_live() < net.zeros_at && all_can_be_backed();
}

void net_spread(bool on_host)
{
    if (can_replace_zeros()) {
        net.zeros_at = 0;
        for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next)
            if (!buffer->freed)
                cover(buffer, on_host, true);
    }
    for (struct paged_buffer *buffer; (buffer = residency_take_exposed());)
        if (!buffer->freed)
            cover(buffer, on_host, false);
}

bool net_holds(void)
{
    return !residency_has_exposed() && mover_is_still() && !can_replace_zeros();
}

/* Room that was counted on may not come until a gate opens, on the device or even on the host. */
static void wait_until_mapped(struct paged_buffer *buffer, bool may_give_up)
{
    for (struct stall stall = {0};
         buffer->jobs && stall.idle < STALLED && stall_wait("a new buffer to be mapped", &stall);)
        continue;
    if (!buffer->jobs || may_give_up || !shim.card->maps_host)
        return;
    BUFFER_EACH_CHUNK (chunk, buffer) {
        if (chunk->jobs)
            mover_cancel(chunk);
    }
    net_spread(true);
    while (buffer->jobs && shim_wait_briefly())
        continue;
}

/* A queued kernel is not ordered behind a clear, and may keep it from running. So unless clean room
 * is at hand, the kernels are waited for, as the next one that uses the buffer would have to. */
void net_admit(struct paged_buffer *buffer, const struct tracked_stream *tracked)
{
    residency_add(buffer);
    if (mover_has_no_unvouched(tracked))
        return;
    /* Recycled memory that is on the move behind a gate stays mapped until that opens. */
    bool may_give_up = buffer->jobs || (streams_have_gates() && mapping_waits_for_gates());
    bool on_host = !net_all_fit() || mover_may_clear();
    /* Another thread's launch ends the wait, by mapping the buffer itself. */
    for (struct stall stall = {0}; on_host && !tracked && buffer->exposed_prev &&
                                   stall.idle < STALLED && !mover_is_paused() &&
                                   stall_wait("kernels to end", &stall);)
        continue;
    if (on_host && mover_has_no_unvouched(tracked))
        return;
    if (buffer->device_bytes)
        fence_wait(mover_cleared(), "memory to be cleared");
    net_spread(on_host);
    wait_until_mapped(buffer, may_give_up);
}

void net_withdraw(void)
{
    for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next) {
        BUFFER_EACH_CHUNK (chunk, buffer) {
            if (!chunk_is_pinned(chunk))
                residency_unmap(chunk);
        }
    }
}

bool net_yield_store(void)
{
    bool any = false;
    for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next) {
        BUFFER_EACH_CHUNK (chunk, buffer) {
            if (chunk->place != IN_PLACE || !chunk->cleared || chunk->jobs || buffer->last_use ||
                buffer->freed || chunk_is_pinned(chunk))
                continue;
            map_zeros(chunk);
            any = true;
        }
    }
    return any;
}
