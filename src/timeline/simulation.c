#include "timeline/simulation.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"

static void forget_mapping(struct simulation *sim, size_t at)
{
    sim->mapped_bytes -= sim->mapped[at];
    memmove(sim->mapped + at, sim->mapped + at + 1,
            (--sim->mapped_count - at) * sizeof *sim->mapped);
}

static void keep_mapping(struct simulation *sim, uint64_t size)
{
    if (sim->mapped_count == SIMULATION_MAPPED_RANGES)
        forget_mapping(sim, 0);
    sim->mapped[sim->mapped_count++] = size;
    sim->mapped_bytes += size;
}

static bool reuse_mapping(struct simulation *sim, uint64_t size)
{
    for (size_t at = sim->mapped_count; at--;) {
        if (sim->mapped[at] == size) {
            forget_mapping(sim, at);
            return true;
        }
    }
    return false;
}

static void pool_give(struct simulation *sim, uint64_t bytes, double time)
{
    sim->free += bytes;
    /* Nothing starts before `now`, so all times up to it are alike and can share an entry. */
    if (time <= sim->now && sim->pool.count && sim->pool.items[0].key <= sim->now)
        bytes += heap_pop(&sim->pool).value;
    xcheck(heap_push(&sim->pool, time, bytes));
}

/* The pool must hold BYTES. */
static double pool_take(struct simulation *sim, uint64_t bytes)
{
    sim->free -= bytes;
    while (sim->mapped_bytes > sim->free)
        forget_mapping(sim, 0);
    sim->totals.peak = max_u64(sim->totals.peak, sim->limit - sim->free);
    double time = 0;
    while (bytes) {
        struct heap_entry *earliest = &sim->pool.items[0];
        uint64_t taken = min_u64(bytes, earliest->value);
        time = earliest->key;
        bytes -= taken;
        earliest->value -= taken;
        if (!earliest->value)
            heap_pop(&sim->pool);
    }
    return time;
}

/* When work of NS that may start at FROM ends on the host thread that is free at *THREAD. */
static double host_work(double *thread, double from, double ns)
{
    return ns > 0 ? *thread = later(*thread, from) + ns : from;
}

static uint64_t count_chunks(const struct simulation *sim, const struct simulation_buffer *state)
{
    return (state->size - 1) / sim->chunk + 1;
}

static void charge_blanks(struct simulation *sim)
{
    const struct profile *profile = sim->profile;
    sim->blanks = blanks_of(profile, sim->order, sim->limit);
    if (!sim->blanks.bytes)
        return;
    sim->blanks_ns = xcalloc(profile->step_count, sizeof *sim->blanks_ns);
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        const struct simulation_buffer *state = &sim->buffers[buffer];
        if (sim->blanks.is_blank[buffer])
            sim->blanks_ns[sim->blanks.from[buffer]] +=
                host_map_chunks_ns(profile, state->size, count_chunks(sim, state));
    }
}

/* When BYTES of host memory have been page-locked, and the handle of each chunk mapped. */
static double locked_at(const struct simulation *sim, uint64_t bytes)
{
    const struct profile *profile = sim->profile;
    double handle_ns = profile->lock_byte_ns > 0 ? profile->host_map_ns : 0;
    return (double)bytes * (profile->lock_byte_ns + handle_ns / (double)sim->chunk);
}

/* The host memory behind chunks that hold nothing yet, at PLACE, which may be NO_STEP. */
static uint64_t blank_bytes(const struct simulation *sim, uint32_t place)
{
    if (place == NO_STEP)
        return 0;
    return (sim->blanks.bytes ? sim->blanks.bytes[place] : 0) +
           (sim->untouched ? sim->untouched[place] : 0);
}

/* Returns the host memory in use, with the blanks of PLACE. */
static uint64_t note_host(struct simulation *sim, uint32_t place)
{
    uint64_t host = sim->host + blank_bytes(sim, place);
    sim->totals.host = max_u64(sim->totals.host, host);
    return host;
}

void simulation_begin(struct simulation *sim, const struct plan *plan,
                      const struct timeline_observer *observer)
{
    const struct profile *profile = &plan->profile;
    *sim = (struct simulation){
        .profile = profile,
        .order = plan->order,
        .observer = observer,
        .limit = plan->limit,
        .chunk = plan->chunk,
        .totals.peak = profile->fixed,
        .buffers = xcalloc(profile->buffer_count, sizeof *sim->buffers),
        .first_freed = xcalloc(profile->step_count, sizeof *sim->first_freed),
    };
    pool_give(sim, plan->limit - profile->fixed, 0);

    for (size_t place = 0; place < profile->step_count; place++)
        sim->first_freed[place] = NO_BUFFER;
    uint32_t *free_places = facts_free_places(profile, plan->order);
    for (uint32_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        sim->buffers[buffer].size = profile_size(profile, buffer);
        if (free_places[buffer] != NO_STEP) {
            sim->buffers[buffer].next_freed = sim->first_freed[free_places[buffer]];
            sim->first_freed[free_places[buffer]] = buffer;
        }
    }
    free(free_places);
    charge_blanks(sim);
}

void simulation_end(struct simulation *sim)
{
    for (size_t buffer = 0; buffer < sim->profile->buffer_count; buffer++)
        free(sim->buffers[buffer].chunks);
    free(sim->buffers);
    free(sim->first_freed);
    free(sim->pool.items);
    pauses_free(&sim->pauses);
    blanks_free(&sim->blanks);
    free(sim->blanks_ns);
    free(sim->live);
}

static bool track_chunks(struct simulation *sim, struct simulation_buffer *state)
{
    if (state->chunks)
        return true;
    if (count_chunks(sim, state) > SIMULATION_MAX_CHUNKS - sim->chunk_count)
        return false;
    sim->chunk_count += count_chunks(sim, state);
    state->chunks = xcalloc(count_chunks(sim, state), sizeof *state->chunks);
    return true;
}

static enum simulation_result check_move(struct simulation *sim, uint32_t buffer, uint32_t chunk,
                                         bool evicted)
{
    struct simulation_buffer *state = &sim->buffers[buffer];
    if (state->freed)
        return SIMULATION_FREED;
    if (!state->version)
        return SIMULATION_UNUSED;
    if (!track_chunks(sim, state))
        return SIMULATION_TOO_FINE;
    return state->chunks[chunk].evicted == evicted ? SIMULATION_OK : SIMULATION_MISPLACED;
}

static bool between_adjacent_uses(struct simulation *sim, uint32_t buffer)
{
    if (sim->buffers[buffer].last_place + 1 != sim->place)
        return false;
    uint32_t step = order_step_at(sim->order, sim->place);
    for (uint32_t i = 0; sim->marked != sim->place && i < sim->profile->steps[step].use_count; i++)
        sim->buffers[step_use(sim->profile, step, i).buffer].next_place = sim->place;
    sim->marked = sim->place;
    return sim->buffers[buffer].next_place == sim->place;
}

static struct copy_event copy_prepare(const struct simulation *sim, uint32_t buffer, uint32_t chunk,
                                      enum direction direction)
{
    const struct simulation_buffer *state = &sim->buffers[buffer];
    double start = later(sim->now, later(state->used, state->chunks[chunk].copied));
    return (struct copy_event){
        .direction = direction,
        .before = order_step_at(sim->order, sim->place),
        .buffer = buffer,
        .chunk = chunk,
        .bytes = simulation_chunk_bytes(sim, buffer, chunk),
        .start = start,
        .end = start,
    };
}

/* Where COPY overlaps the other engine's latest run of copies, both are slower. What the other
 * engine could still overlap of a run counts as the start of the next, so that no overlap is free.
 */
static void share_link(struct simulation *sim, struct copy_event *copy)
{
    enum direction other = copy->direction == TO_HOST ? TO_DEVICE : TO_HOST;
    double *since = &sim->busy_since[copy->direction], idle = sim->engine[copy->direction];
    if (copy->start > idle)
        *since = copy->start - later(idle - later(*since, later(sim->now, sim->engine[other])), 0);
    double overlap =
        fmin(copy->end, sim->engine[other]) - later(copy->start, sim->busy_since[other]);
    if (overlap > 0) {
        copy->end += overlap * sim->profile->link[copy->direction].duplex_penalty;
        sim->engine[other] += overlap * sim->profile->link[other].duplex_penalty;
    }
}

static void copy_run(struct simulation *sim, struct copy_event *copy)
{
    double *engine = &sim->engine[copy->direction];
    copy->copied = true;
    copy->start = later(copy->start, *engine);
    copy->end = copy->start + link_copy_ns(&sim->profile->link[copy->direction], copy->bytes);
    share_link(sim, copy);
    *engine = copy->end;
    sim->totals.moved[copy->direction] += copy->bytes;
}

static void copy_announce(const struct simulation *sim, struct copy_event *copy)
{
    copy->held = sim->limit - sim->free;
    if (sim->observer && sim->observer->copy)
        sim->observer->copy(sim->observer->context, copy);
}

static void keep_on_host(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    struct simulation_buffer *state = &sim->buffers[buffer];
    uint64_t bytes = simulation_chunk_bytes(sim, buffer, chunk);
    state->chunks[chunk].version = state->version;
    state->host += bytes;
    sim->host += bytes;
    note_host(sim, sim->place - 1);
}

bool simulation_start_on_host(struct simulation *sim, uint32_t buffer)
{
    struct simulation_buffer *state = &sim->buffers[buffer];
    if (state->version || state->freed || !track_chunks(sim, state))
        return false;
    state->version = 1;
    sim->starts_on_host = true;
    for (; state->evicted < count_chunks(sim, state); state->evicted++) {
        keep_on_host(sim, buffer, state->evicted);
        state->chunks[state->evicted].evicted = true;
    }
    return true;
}

/* Before a guarded buffer's chunk is copied, a pause unmaps it, or makes it read-only if kernels
 * are to run meanwhile. */
static void pause_before_copy(struct simulation *sim, struct copy_event *copy)
{
    const struct buffer *buffer = &sim->profile->buffers[copy->buffer];
    double ns = buffer->speculative ? sim->profile->map_ns : sim->profile->unmap_ns;
    copy->start = copy->end =
        later(copy->start, pauses_now(&sim->pauses, buffer->guard, sim->now, ns));
}

/* Another maps it where it now is. Returns when that ends. */
static double pause_after_copy(struct simulation *sim, const struct copy_event *copy)
{
    const struct profile *profile = sim->profile;
    const struct buffer *buffer = &profile->buffers[copy->buffer];
    double ns =
        copy->direction == TO_HOST ? profile_host_map_ns(profile, copy->bytes) : profile->map_ns;
    if (copy->direction == TO_HOST && pauses_defer(&sim->pauses, buffer->guard, ns))
        return pauses_after_copy(&sim->pauses, buffer->guard, copy->end, 0);
    return pauses_after_copy(&sim->pauses, buffer->guard, copy->end,
                             ns + (buffer->speculative ? profile->unmap_ns : 0));
}

/* An evicted chunk of an unguarded buffer has no mapping until the safety net gives it one. */
static void leave_unmapped(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    sim->buffers[buffer].chunks[chunk].unmapped = sim->unvouched_steps + 1;
    sim->unmapped_chunks++;
    sim->unmapped_bytes += simulation_chunk_bytes(sim, buffer, chunk);
}

/* An evicted chunk is fetched or freed. Returns whether the safety net had it mapped. */
static bool leave_host(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    if (sim->buffers[buffer].chunks[chunk].unmapped <= sim->unvouched_steps)
        return sim->unvouched_steps;
    sim->unmapped_chunks--;
    sim->unmapped_bytes -= simulation_chunk_bytes(sim, buffer, chunk);
    return false;
}

enum simulation_result simulation_offload(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    enum simulation_result result = check_move(sim, buffer, chunk, false);
    if (result != SIMULATION_OK)
        return result;
    if (between_adjacent_uses(sim, buffer))
        return SIMULATION_IN_USE;

    struct simulation_buffer *state = &sim->buffers[buffer];
    struct copy_event copy = copy_prepare(sim, buffer, chunk, TO_HOST);
    unsigned guard = sim->profile->buffers[buffer].guard;
    if (guard) {
        pause_before_copy(sim, &copy);
    } else {
        copy.start = copy.end = host_work(&sim->unmapper, copy.start, sim->profile->unmap_ns);
        leave_unmapped(sim, buffer, chunk);
    }
    if (!simulation_is_clean(sim, buffer, chunk)) {
        keep_on_host(sim, buffer, chunk);
        copy.start = later(copy.start, locked_at(sim, sim->totals.host));
        copy_run(sim, &copy);
    }
    double gone = guard ? pause_after_copy(sim, &copy) : copy.end;
    state->chunks[chunk].evicted = true;
    state->evicted++;
    state->chunks[chunk].copied = gone;
    pool_give(sim, copy.bytes, gone);
    copy_announce(sim, &copy);
    return SIMULATION_OK;
}

enum simulation_result simulation_prefetch(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    enum simulation_result result = check_move(sim, buffer, chunk, true);
    if (result != SIMULATION_OK)
        return result;
    struct copy_event copy = copy_prepare(sim, buffer, chunk, TO_DEVICE);
    if (copy.bytes > sim->free)
        return SIMULATION_NO_MEMORY;

    struct simulation_buffer *state = &sim->buffers[buffer];
    unsigned guard = sim->profile->buffers[buffer].guard;
    if (guard)
        pause_before_copy(sim, &copy);
    else if (leave_host(sim, buffer, chunk))
        copy.start = host_work(&sim->host_unmapper, copy.start, sim->profile->unmap_ns);
    copy.start = later(copy.start, pool_take(sim, copy.bytes));
    copy_run(sim, &copy);
    state->arrived = guard ? pause_after_copy(sim, &copy)
                           : host_work(&sim->mapper, copy.end, sim->profile->map_ns);
    state->chunks[chunk].copied = state->arrived;
    state->chunks[chunk].evicted = false;
    state->evicted--;
    copy_announce(sim, &copy);
    return SIMULATION_OK;
}

void simulation_release(struct simulation *sim, uint32_t buffer, uint32_t chunk)
{
    uint64_t bytes = simulation_chunk_bytes(sim, buffer, chunk);
    sim->buffers[buffer].chunks[chunk].version = 0;
    sim->buffers[buffer].host -= bytes;
    sim->host -= bytes;
}

uint64_t simulation_evicted_bytes(const struct simulation *sim, uint32_t buffer)
{
    const struct simulation_buffer *state = &sim->buffers[buffer];
    uint32_t last = (uint32_t)count_chunks(sim, state) - 1;
    if (!state->evicted || !state->chunks[last].evicted)
        return state->evicted * sim->chunk;
    return (state->evicted - 1) * sim->chunk + simulation_chunk_bytes(sim, buffer, last);
}

void simulation_release_all(struct simulation *sim, uint32_t buffer)
{
    const struct simulation_buffer *state = &sim->buffers[buffer];
    uint64_t evicted = simulation_evicted_bytes(sim, buffer);
    for (uint32_t chunk = 0; state->host > evicted; chunk++)
        if (!state->chunks[chunk].evicted && simulation_is_clean(sim, buffer, chunk))
            simulation_release(sim, buffer, chunk);
}

static void drop_host_copies(struct simulation *sim, struct simulation_buffer *state)
{
    sim->host -= state->host;
    state->host = 0;
}

static void free_buffer(struct simulation *sim, struct simulation_buffer *state, uint32_t buffer)
{
    state->freed = true;
    drop_host_copies(sim, state);
    if (!state->version)
        return;
    if (!state->evicted && state->arrived <= sim->end) {
        pool_give(sim, state->size, sim->end);
        if (sim->profile->map_ns > 0 && !sim->profile->buffers[buffer].guard)
            keep_mapping(sim, state->size);
    } else {
        for (uint32_t chunk = 0; chunk < count_chunks(sim, state); chunk++)
            if (state->chunks[chunk].evicted)
                leave_host(sim, buffer, chunk);
            else
                pool_give(sim, simulation_chunk_bytes(sim, buffer, chunk),
                          later(sim->end, state->chunks[chunk].copied));
    }
    if (state->chunks)
        sim->chunk_count -= count_chunks(sim, state);
    free(state->chunks);
    state->chunks = NULL;
}

/* When the new BUFFER is usable. Each chunk is mapped as soon as its own bytes are free, by the
 * host thread that is free at *MAPPER, which unmaps it first if it is blank. */
static double take_new_buffer(struct simulation *sim, uint32_t buffer, double *mapper)
{
    uint64_t size = sim->buffers[buffer].size;
    bool blank = sim->blanks.is_blank && sim->blanks.is_blank[buffer];
    double ns = sim->profile->map_ns + (blank ? sim->profile->unmap_ns : 0);
    if (ns <= 0 || (!blank && reuse_mapping(sim, size)))
        return pool_take(sim, size);
    while (size) {
        uint64_t alike = max_u64(1, min_u64(size, sim->pool.items[0].value) / sim->chunk);
        uint64_t bytes = min_u64(size, alike * sim->chunk);
        host_work(mapper, pool_take(sim, bytes), ns * (double)alike);
        size -= bytes;
    }
    return *mapper;
}

/* The same for an extent of a guarded buffer, which takes the place of host memory in a pause. */
static double take_new_extent(struct simulation *sim, uint32_t buffer)
{
    const struct simulation_buffer *state = &sim->buffers[buffer];
    return pauses_now(&sim->pauses, sim->profile->buffers[buffer].guard,
                      later(sim->now, pool_take(sim, state->size)),
                      (sim->profile->unmap_ns + sim->profile->map_ns) *
                          (double)count_chunks(sim, state));
}

/* Delays EVENT's start until every move has ended, and host memory is mapped behind all that is
 * not on the device, by the thread that is free at MAPPER. */
static void await_safety_net(struct simulation *sim, struct step_event *event, double mapper)
{
    double quiet = later(later(sim->engine[TO_DEVICE], sim->engine[TO_HOST]),
                         later(later(sim->unmapper, sim->mapper), mapper));
    if (quiet > event->start)
        event->waited_on = NO_BUFFER;
    double ns = host_map_chunks_ns(sim->profile, sim->unmapped_bytes, sim->unmapped_chunks);
    event->start = later(event->start, quiet + ns + sim->blanks_ns[sim->place]);
    sim->unmapped_chunks = sim->unmapped_bytes = 0;
    sim->unvouched_steps++;
}

/* Delays EVENT's start until its buffers are on the device, taking memory for the new ones. */
static enum simulation_result await_buffers(struct simulation *sim, struct step_event *event)
{
    double mapper = sim->now;
    for (uint32_t i = 0; i < sim->profile->steps[event->step].use_count; i++) {
        uint32_t buffer = step_use(sim->profile, event->step, i).buffer;
        const struct simulation_buffer *state = &sim->buffers[buffer];
        double ready = state->arrived;
        if (state->evicted) {
            sim->missing = buffer;
            return SIMULATION_MISPLACED;
        }
        if (!state->version) {
            if (state->size > sim->free)
                return SIMULATION_NO_MEMORY;
            ready = sim->profile->buffers[buffer].guard ? take_new_extent(sim, buffer)
                                                        : take_new_buffer(sim, buffer, &mapper);
        }
        if (ready > event->start) {
            event->start = ready;
            event->waited_on = state->version ? buffer : NO_BUFFER;
        }
    }
    if (step_needs_net(sim->profile, &sim->profile->steps[event->step]))
        await_safety_net(sim, event, mapper);
    return SIMULATION_OK;
}

/* Delays EVENT's start until the host memory that STEP needs is page-locked. A graph that is split
 * takes its nodes' first, since none of them may fail. */
static void await_host_memory(struct simulation *sim, const struct step *step,
                              struct step_event *event)
{
    bool takes_more =
        sim->starts_on_host || blank_bytes(sim, sim->place) > blank_bytes(sim, sim->place - 1);
    uint64_t bytes = takes_more ? note_host(sim, sim->place) : 0;
    uint64_t room = sim->limit - sim->profile->fixed;
    sim->starts_on_host = false;
    if (step->nodes && sim->profile->lock_byte_ns > 0 && !sim->live)
        sim->live = facts_live_bytes(sim->profile, sim->order);
    for (uint32_t node = 1; sim->live && node <= step->nodes; node++)
        bytes = max_u64(bytes,
                        sim->live[sim->place + node] - min_u64(sim->live[sim->place + node], room));
    if (locked_at(sim, bytes) > event->start) {
        event->start = locked_at(sim, bytes);
        event->waited_on = NO_BUFFER;
    }
}

/* A wait for the whole device begins as the previous step is launched, and includes the copies that
 * are then in flight. */
static void await_synchronization(const struct simulation *sim, const struct step *step,
                                  struct step_event *event)
{
    uint64_t bytes =
        max_u64(FLIGHT_CHUNKS * sim->chunk, FLIGHT_GRANULES * sim->profile->device.granularity);
    for (enum direction direction = TO_DEVICE; step->synchronized && direction <= TO_HOST;
         direction++) {
        double landed = sim->now + link_copy_ns(&sim->profile->link[direction], bytes);
        double start = fmin(landed, sim->engine_before[direction]) + step->idle_ns;
        if (start > event->start) {
            event->start = start;
            event->waited_on = NO_BUFFER;
        }
    }
}

static void record_uses(struct simulation *sim, const struct step_event *event)
{
    for (uint32_t i = 0; i < sim->profile->steps[event->step].use_count; i++) {
        struct use use = step_use(sim->profile, event->step, i);
        struct simulation_buffer *state = &sim->buffers[use.buffer];
        state->used = event->end;
        state->last_place = event->place;
        if (use.writes || !state->version) {
            state->version++;
            drop_host_copies(sim, state);
        }
    }
}

/* A copy that is cut to fit is issued in pieces, of which only the last waits for all the moves the
 * other way. The first waits for all the host memory, since none may fail. Brings EVENT's start
 * forward for that, but not past EARLIEST. */
static void overlap_pieces(const struct simulation *sim, const struct step *step, double earliest,
                           struct step_event *event)
{
    if (step->kind != STEP_TO_DEVICE && step->kind != STEP_TO_HOST)
        return;
    enum direction direction = step->kind == STEP_TO_DEVICE ? TO_DEVICE : TO_HOST;
    double ns = 1e9 * (double)(step->bytes - min_u64(step->bytes, sim->chunk)) /
                sim->profile->link[direction].bytes_per_second;
    earliest = later(earliest, later(sim->engine[direction], locked_at(sim, sim->host)));
    event->start = later(event->start - fmin(ns, step->ns), earliest);
}

/* Delays EVENT's start for the copy engines that STEP takes and for pauses, and sets its end.
 * EARLIEST is its start without waits for memory. */
static void occupy_engines(struct simulation *sim, const struct step *step, double earliest,
                           struct step_event *event)
{
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        if (step_takes_engine(sim->profile, step, direction) &&
            sim->engine[direction] > event->start) {
            event->start = sim->engine[direction];
            event->waited_on = NO_BUFFER;
        }
    }
    double mapped = (step->synchronized ? sim->end : sim->now) + step->derived.mapping_ns;
    if (mapped > event->start) {
        event->start = mapped;
        event->waited_on = NO_BUFFER;
    }
    if (step->derived.in_place)
        overlap_pieces(sim, step, earliest, event);
    if (step->derived.reaches)
        event->start =
            pauses_before_step(&sim->pauses, step, event->start) + step->derived.blanks_ns;
    event->end = event->start + step->ns;
    if (step->derived.reaches)
        pauses_after_step(&sim->pauses, step, event->end);
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        if (step_takes_engine(sim->profile, step, direction))
            sim->engine[direction] = event->end;
}

enum simulation_result simulation_step(struct simulation *sim)
{
    uint32_t number = order_step_at(sim->order, sim->place);
    const struct step *step = &sim->profile->steps[number];
    double due = sim->end + step->idle_ns;
    struct step_event event = {
        .step = number, .place = sim->place, .start = due, .waited_on = NO_BUFFER};
    await_synchronization(sim, step, &event);
    double earliest = event.start;
    enum simulation_result result = await_buffers(sim, &event);
    if (result != SIMULATION_OK)
        return result;
    await_host_memory(sim, step, &event);
    occupy_engines(sim, step, earliest, &event);
    record_uses(sim, &event);
    memcpy(sim->engine_before, sim->engine, sizeof sim->engine);

    sim->now = step_needs_net(sim->profile, step) ? event.end : event.start;
    sim->totals.ns = sim->end = event.end;
    /* A copy's end is not put off by later ones, so the run must last until they are paid for. */
    if (link_duplex(sim->profile) > 0)
        sim->totals.ns = later(sim->end, later(sim->engine[TO_DEVICE], sim->engine[TO_HOST]));
    sim->totals.baseline_ns += step->idle_ns;
    sim->totals.baseline_ns += step->ns;
    event.stall = event.start - due;
    event.held = sim->limit - sim->free;
    event.host = note_host(sim, sim->place);
    if (sim->observer && sim->observer->step)
        sim->observer->step(sim->observer->context, &event);

    for (uint32_t buffer = sim->first_freed[sim->place]; buffer != NO_BUFFER;
         buffer = sim->buffers[buffer].next_freed)
        free_buffer(sim, &sim->buffers[buffer], buffer);
    sim->place++;
    return SIMULATION_OK;
}
