#include "shim/call/verify.h"

#include <inttypes.h>

#include "shim/memory/arena.h"
#include "shim/memory/pointer_scan.h"
#include "shim/mover/mover.h"
#include "shim/pager/eviction.h"
#include "shim/stream/streams.h"

#define SAMPLE_BYTES (256 * KIB)
#define MOST_SITES 12

/* A fault does not give its address, and nothing can be read after it. So what the kernel could
 * reach through the memory that it is passed is found beforehand. */
static _Thread_local struct suspects {
    const char *sites[MOST_SITES];
    size_t count;
    bool more;
} suspects;

static bool runs_kernels(const struct call *call)
{
    return call->step.kind == STEP_KERNEL || (call->step.kind == STEP_GRAPH && !call->step.nodes);
}

static void suspect(const struct paged_buffer *buffer)
{
    if (buffer_is_on_device(buffer))
        return;
    for (size_t i = 0; i < suspects.count; i++)
        if (suspects.sites[i] == buffer->live.site)
            return;
    if (suspects.count < MOST_SITES)
        suspects.sites[suspects.count++] = buffer->live.site;
    else
        suspects.more = true;
}

static void suspect_target(void *unused, size_t offset, CUdeviceptr pointer)
{
    (void)unused, (void)offset;
    const struct paged_buffer *target = arena_near(pointer);
    if (target)
        suspect(target);
}

static void suspect_targets(const struct call *call, CUdeviceptr address, uint64_t size)
{
    size = min_u64(size, SAMPLE_BYTES);
    void *bytes = malloc(size);
    if (shim_have_memory(bytes) &&
        MUST(cuMemcpyDtoHAsync, bytes, address, size, call->step.tracked->stream) &&
        MUST(cuStreamSynchronize, call->step.tracked->stream)) {
        pointer_scan_data(bytes, size, size, suspect_target, NULL);
    }
    free(bytes);
}

void verify_before(const struct call *call)
{
    if (!runs_kernels(call) || !streams_wait())
        return;
    eviction_evict_all();
    if (!mover_drain())
        return;
    suspects = (struct suspects){0};
    WORKING_SET_EACH (operand, &call->step.working_set) {
        if (operand_is_whole(operand))
            suspect_targets(call, operand->buffer->address, operand->buffer->live.bytes);
    }
    for (size_t i = 0; i < call->reach.pointer_count; i++) {
        const struct region *region = region_find(call->reach.pointers[i]);
        if (region && region->kind == REGION_DEVICE)
            suspect_targets(call, region->start, region->end - region->start);
    }
}

static void say_remedy(void)
{
    bool traced = suspects.count;
    if (!traced) {
        for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next) {
            suspect(buffer);
        }
    }
    if (!suspects.count) {
        message("every buffer was mapped, so the fault is the program's own");
        return;
    }
    char options[3800];
    size_t length = 0, said = 0;
    for (; said < suspects.count; said++) {
        size_t room = sizeof options - length;
        size_t size =
            (size_t)snprintf(options + length, room, " --resident '%s'", suspects.sites[said]);
        if (size >= room)
            break;
        length += size;
    }
    if (!traced)
        message("no pointer was found in its arguments' memory, so it may be any other buffer; "
                "leave out those below that the kernel cannot reach");
    if (suspects.more || said < suspects.count)
        message("there are more call sites than these, which the next --verify will name");
    message("profile again with:%.*s", (int)length, options);
}

void verify_after(const struct call *call)
{
    if (!runs_kernels(call) || shim.status->failed)
        return;
    CUresult result = driver.cuStreamSynchronize(call->step.tracked->stream);
    if (result != CUDA_ERROR_ILLEGAL_ADDRESS)
        return;
    shim_fail(result);
    shim.status->failed = true;
    message("--verify: step %" PRIu32 " (%.500s) touched memory that its arguments do not name",
            call->step.number, call->step.name->text);
    say_remedy();
}
