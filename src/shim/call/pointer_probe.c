#include "shim/call/pointer_probe.h"

#include <utlist.h>

#include "shim/memory/arena.h"
#include "shim/memory/digest.h"
#include "shim/memory/pointer_scan.h"
#include "shim/stream/streams.h"

#define WINDOW_BYTES KIB
#define FIRST_PROBES 128

struct window {
    CUdeviceptr start;
    bool whole;       /* it covers its allocation */
    uint64_t changed; /* its table's, when the probe was launched */
    uint32_t asked;   /* a bit for each target that is a candidate here */
};

struct probe {
    struct probe *prev, *next;
    struct name *kernel;
    uint64_t launch_hash;
    struct fence fence;
    struct window windows[PEEK_WINDOWS];
    size_t window_count;
    /* Those from PEEK_TARGETS - 1 on share one bit. */
    struct peek_range *targets;
    size_t target_count, target_capacity;
    uint32_t *answer;
    CUdeviceptr answer_on_device;
};

static struct probe *idle;
static size_t probe_count, pending_count;
static uint64_t discoveries;
/* Hashes of launches whose probes have answered. */
static uint64_t answered[4096];

static uint32_t bit_of(size_t target)
{
    return 1U << min_u64(target, PEEK_TARGETS - 1);
}

/* Kernels launched since the probe did not know of TARGET. Returns whether it may be moving. */
static bool note_discovery(const struct probe *probe, CUdeviceptr target)
{
    struct paged_buffer *buffer = arena_near(target);
    probe->kernel->stores_pointers = true;
    discoveries++;
    if (buffer)
        streams_add_latest(&buffer->users);
    return buffer && !buffer_is_settled(buffer);
}

static bool read_window(const struct probe *probe, size_t index)
{
    const struct window *window = &probe->windows[index];
    struct pointer_table *table = reachable_table_at(window->start);
    uint32_t found = probe->answer[index] & window->asked;
    /* A table that goes on past the window may hold any of the others. */
    if (found && !window->whole)
        found = window->asked;
    bool hold = false;
    for (size_t i = 0; table && i < probe->target_count; i++) {
        struct slot slot = {SLOT_ANYWHERE, probe->targets[i].start};
        if (!(window->asked & bit_of(i)))
            continue;
        pointer_table_remove_candidate(table, slot.target, probe->fence);
        if (!(found & bit_of(i))) {
            if (window->whole && window->changed == table->changed)
                pointer_table_remove(table, slot);
        } else if (pointer_table_add(table, slot)) {
            hold |= note_discovery(probe, slot.target);
        }
    }
    return hold;
}

static bool read_answers(struct tracked_stream *tracked, uint64_t sequence)
{
    bool hold = false;
    for (struct probe *probe; (probe = tracked->probes) && probe->fence.sequence <= sequence;) {
        for (size_t i = 0; i < probe->window_count; i++)
            hold |= read_window(probe, i);
        probe->kernel->probed = true;
        answered[probe->launch_hash % ARRAY_COUNT(answered)] = probe->launch_hash;
        pending_count--;
        DL_DELETE(tracked->probes, probe);
        LL_PREPEND(idle, probe);
    }
    return hold;
}

static void add_idle_probes(void)
{
    size_t count = max_u64(probe_count, FIRST_PROBES);
    uint32_t(*answers)[PEEK_WINDOWS];
    CUdeviceptr on_device;
    CUstreamCaptureMode mode = driver_relax();
    bool locked = driver.cuMemHostAlloc((void **)&answers, count * sizeof *answers,
                                        CU_MEMHOSTALLOC_DEVICEMAP) == CUDA_SUCCESS &&
                  MUST(cuMemHostGetDevicePointer, &on_device, answers, 0);
    driver_unrelax(mode);
    for (size_t i = 0; locked && i < count; i++) {
        struct probe *probe = calloc(1, sizeof *probe);
        if (!probe)
            return;
        probe->answer = answers[i];
        probe->answer_on_device = on_device + i * sizeof *answers;
        LL_PREPEND(idle, probe);
        probe_count++;
    }
}

/* NULL if host memory is short. A pointer that is missed for that reason ends in a fault. */
static struct probe *idle_probe(const struct tracked_stream *tracked)
{
    if (!idle && tracked->probes)
        fence_poll(tracked->probes->fence);
    if (!idle)
        add_idle_probes();
    return idle;
}

static void add_target(struct probe *probe, CUdeviceptr start, uint64_t bytes)
{
    if (shim_have_memory(
            ARRAY_RESERVE(probe->targets, probe->target_capacity, probe->target_count + 1)))
        probe->targets[probe->target_count++] = (struct peek_range){start, bytes};
}

/* The buffers, and the regions that lead to some. */
static void list_targets(struct probe *probe, const struct call *call)
{
    probe->target_count = 0;
    WORKING_SET_EACH (operand, &call->step.working_set) {
        add_target(probe, operand->buffer->address, operand->buffer->live.bytes + 1);
    }
    for (size_t i = 0; i < call->reach.pointer_count; i++) {
        const struct region *region = region_find(call->reach.pointers[i]);
        if (region && region->table.slot_count)
            add_target(probe, region->start, region->end - region->start);
    }
}

static bool contains(struct peek_range range, CUdeviceptr address)
{
    return address - range.start < range.bytes;
}

/* All but the allocation itself, and the targets that the host put there. */
static uint32_t targets_to_ask(const struct probe *probe, const struct pointer_table *table,
                               CUdeviceptr window)
{
    size_t uploaded = pointer_table_seek(table, SLOT_ANYWHERE + 1);
    size_t end = min_u64(table->slot_count, uploaded + WINDOW_BYTES / sizeof(CUdeviceptr));
    uint32_t asked = 0;
    for (size_t i = 0; i < probe->target_count; i++) {
        size_t at = uploaded;
        while (at < end && !contains(probe->targets[i], table->slots[at].target))
            at++;
        if (at == end && !contains(probe->targets[i], window))
            asked |= bit_of(i);
    }
    return asked;
}

/* Looks from POINTER on, or at the whole of an allocation that is small enough. */
static void add_window(struct probe *probe, struct peek *peek, CUdeviceptr pointer,
                       struct peek_range allocation, const struct pointer_table *table)
{
    bool whole = allocation.bytes <= WINDOW_BYTES;
    CUdeviceptr start = whole ? allocation.start : round_up(pointer, sizeof pointer);
    if (!table || !contains(allocation, start + sizeof start - 1) || start % sizeof start)
        return;
    uint32_t asked = targets_to_ask(probe, table, start);
    if (!asked)
        return;
    peek->windows[probe->window_count] = (struct peek_range){
        start, min_u64(allocation.start + allocation.bytes - start, WINDOW_BYTES)};
    probe->windows[probe->window_count++] = (struct window){start, whole, table->changed, asked};
}

static void list_windows(struct probe *probe, struct peek *peek, const struct reachable *reach,
                         bool in_buffers)
{
    probe->window_count = 0;
    for (size_t i = 0; i < reach->pointer_count && probe->window_count < PEEK_WINDOWS; i++) {
        const struct region *region = region_find(reach->pointers[i]);
        if (region && region->kind != REGION_OPAQUE)
            add_window(probe, peek, reach->pointers[i],
                       (struct peek_range){region->start, region->end - region->start},
                       &region->table);
    }
    for (size_t i = 0; in_buffers && i < reach->pointer_count && probe->window_count < PEEK_WINDOWS;
         i++) {
        struct paged_buffer *buffer = arena_find(reach->pointers[i]);
        if (buffer)
            add_window(probe, peek, reach->pointers[i],
                       (struct peek_range){buffer->address, buffer->live.bytes},
                       pointer_scan_table_of(buffer));
    }
}

static struct peek_range hull_of(struct peek_range a, struct peek_range b)
{
    uint64_t start = min_u64(a.start, b.start);
    return (struct peek_range){start, max_u64(a.start + a.bytes, b.start + b.bytes) - start};
}

static bool launch(struct probe *probe, struct peek *peek, CUstream stream)
{
    for (size_t i = 0; i < probe->target_count; i++) {
        struct peek_range target = probe->targets[i];
        peek->hull = i ? hull_of(peek->hull, target) : target;
        if (i < PEEK_TARGETS)
            peek->targets[i] = target;
        else
            peek->targets[PEEK_TARGETS - 1] = hull_of(peek->targets[PEEK_TARGETS - 1], target);
    }
    peek->window_count = (unsigned)probe->window_count;
    peek->target_count = (unsigned)min_u64(probe->target_count, PEEK_TARGETS);
    peek->answer = probe->answer_on_device;
    memset(probe->answer, 0, PEEK_WINDOWS * sizeof *probe->answer);
    return digest_peek(stream, peek);
}

static void add_candidates(const struct probe *probe)
{
    struct candidate candidate = {.probed = probe->fence, .odds = CANDIDATE_UNLIKELY};
    if (probe->kernel->stores_pointers)
        candidate.odds = CANDIDATE_LIKELY;
    else if (shim.settings->record && !probe->kernel->probed)
        candidate.odds = CANDIDATE_UNTRIED;
    for (size_t i = 0; i < probe->window_count; i++) {
        struct pointer_table *table = reachable_table_at(probe->windows[i].start);
        for (size_t j = 0; j < probe->target_count; j++) {
            candidate.target = probe->targets[j].start;
            if (probe->windows[i].asked & bit_of(j))
                pointer_table_add_candidate(table, candidate);
        }
    }
}

/* The same for launches that differ only in which buffers, or which regions, they point to. */
static uint64_t launch_hash(const struct call *call)
{
    uint64_t parts[] = {call->step.signature, call->arguments_hash, call->step.working_set.count,
                        call->reach.pointer_count};
    return table_hash(parts, sizeof parts);
}

static bool reaches_region(const struct reachable *reach)
{
    for (size_t i = 0; i < reach->pointer_count; i++)
        if (!arena_contains(reach->pointers[i]))
            return true;
    return false;
}

static struct probe *start_probe(const struct call *call)
{
    if (call->result != CUDA_SUCCESS || !call->step.name || !call->step.working_set.count ||
        call->reach.pointer_count < 2)
        return NULL;
    uint64_t hash = launch_hash(call);
    bool in_buffers =
        call->step.name->stores_pointers || answered[hash % ARRAY_COUNT(answered)] != hash;
    struct probe *probe =
        in_buffers || reaches_region(&call->reach) ? idle_probe(call->step.tracked) : NULL;
    if (!probe)
        return NULL;
    struct peek peek = {0};
    list_targets(probe, call);
    list_windows(probe, &peek, &call->reach, in_buffers);
    if (!probe->window_count || !launch(probe, &peek, call->step.tracked->stream))
        return NULL;
    LL_DELETE(idle, probe);
    probe->kernel = call->step.name;
    probe->launch_hash = hash;
    return probe;
}

struct fence pointer_probe_finish(struct call *call)
{
    struct tracked_stream *tracked = call->step.tracked;
    struct probe *probe = start_probe(call);
    struct fence fence = fence_record(tracked);
    if (probe) {
        probe->fence = fence;
        pending_count++;
        DL_APPEND(tracked->probes, probe);
        tracked->inspect = read_answers;
        add_candidates(probe);
    }
    return fence;
}

bool pointer_probe_is_pending(void)
{
    return pending_count;
}

uint64_t pointer_probe_discoveries(void)
{
    return discoveries;
}

static void free_probes(struct probe *probes)
{
    struct probe *probe, *following;
    LL_FOREACH_SAFE (probes, probe, following) {
        free(probe->targets);
        free(probe);
    }
}

void pointer_probe_stop(void)
{
    for (struct tracked_stream *tracked = streams_first(); tracked; tracked = tracked->next) {
        free_probes(tracked->probes);
        tracked->probes = NULL;
    }
    free_probes(idle);
    idle = NULL;
    probe_count = pending_count = 0;
}
