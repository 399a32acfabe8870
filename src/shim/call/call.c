#include "shim/call/call.h"

#include "shim/call/announce.h"
#include "shim/call/pointer_probe.h"
#include "shim/call/table_read.h"
#include "shim/call/verify.h"
#include "shim/memory/arena.h"
#include "shim/mover/mover.h"
#include "shim/pager/borrow.h"
#include "shim/pager/budget.h"
#include "shim/pager/keep.h"
#include "shim/pager/pager.h"
#include "shim/pager/peer.h"
#include "shim/record/recorder.h"
#include "shim/replay/player.h"
#include "shim/stream/streams.h"

/* The shim's own kernels and queries need the managed context, but the program's call must find
 * the one that the program chose. */
static void enter_context(const struct call *call)
{
    if (call->borrows_context)
        MUST(cuCtxPushCurrent, shim.context);
}

static void leave_context(const struct call *call)
{
    CUcontext entered;
    if (call->borrows_context)
        MUST(cuCtxPopCurrent, &entered);
}

static bool is_in_current_context(CUstream stream)
{
    CUcontext current;
    return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD ||
           (driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == shim.context);
}

static void call_reset(struct call *call)
{
    memset(call, 0, offsetof(struct call, step.working_set));
    call->state = CALL_PASSING;
}

void call_init_description(struct call *call)
{
    working_set_init(&call->step.working_set);
    working_set_init(&call->non_evictable);
    working_set_init(&call->displaced);
    reachable_init(&call->reach, &call->step.working_set);
    call->discoveries = pointer_probe_discoveries();
    call->state = CALL_DESCRIBED;
}

void call_clear_description(struct call *call)
{
    working_set_clear(&call->step.working_set);
    working_set_clear(&call->non_evictable);
    working_set_clear(&call->displaced);
    reachable_init(&call->reach, &call->step.working_set);
    call->unordered = false;
}

bool call_open_transfer(struct call *call, CUstream stream)
{
    if (!stream) {
        call_reset(call);
        call->building = shim.running;
    } else if (call_open(call, stream)) {
        return true;
    }
    if (!call->building)
        return false;
    shim_lock();
    call_init_description(call);
    return true;
}

bool call_open(struct call *call, CUstream stream)
{
    call_reset(call);
    if (!shim.running)
        return false;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = driver.cuStreamIsCapturing(stream, &status);
    call->building = status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE)
        return false;

    shim_lock();
    call->step.entered = recorder_clock();
    if (result == CUDA_SUCCESS)
        result = streams_find(stream, &call->step.tracked, &call->context);
    /* With no context the driver gives the error. */
    if (result != CUDA_SUCCESS || !call->context) {
        shim_unlock();
        call->result = result;
        call->state = result == CUDA_SUCCESS ? CALL_PASSING : CALL_OVER;
        return false;
    }
    call->borrows_context = call->step.tracked && !is_in_current_context(stream);
    enter_context(call);
    call_init_description(call);
    return true;
}

void call_name(struct call *call, struct name *name, enum step_kind kind, const void *shape,
               size_t size)
{
    call->step.name = name;
    call->step.kind = kind;
    if (name)
        call->step.signature = (name->entry.key ^ table_hash(shape, size)) | 1;
}

/* Narrows the working set to the next piece, which lies within one chunk of the first end that
 * moves. */
static void cut_piece(struct call *call)
{
    struct paged_buffer *owners[2] = {arena_near(call->ends[0]), arena_near(call->ends[1])};
    size_t leading = !owners[0];
    call->offset += call->length;
    call->step.continued = call->offset;
    call->length = call->step.bytes - call->offset;
    if (owners[leading]) {
        uint64_t within = call->ends[leading] + call->offset - owners[leading]->address;
        call->length = min_u64(call->length, shim.chunk - within % shim.chunk);
    }
    working_set_clear(&call->step.working_set);
    for (size_t end = 0; end < 2; end++)
        if (owners[end])
            working_set_add(&call->step.working_set, owners[end],
                            call->ends[end] + call->offset - owners[end]->address, call->length,
                            end == 0);
}

static CUresult acquire(struct call *call)
{
    for (;;) {
        CUresult result =
            pager_acquire(&call->step.working_set, call->step.name ? call->step.name->text : "",
                          player_next_use());
        if (result != CUDA_SUCCESS || !table_read_is_in_doubt(call))
            return result;
        pager_release(&call->step.working_set, (struct fence){0});
        table_read_resolve(call);
    }
}

static CUresult prepare_piece(struct call *call)
{
    CUresult result = acquire(call);
    if (result != CUDA_SUCCESS)
        return result;
    if (shim.settings->verify && call->step.name)
        verify_before(call);
    recorder_before(&call->step);
    if ((result = shim.error)) {
        recorder_after(&call->step);
        pager_release(&call->step.working_set, fence_latest(call->step.tracked));
    }
    return result;
}

static CUresult prepare(struct call *call)
{
    CUresult result = call->result == CUDA_SUCCESS ? shim.error : call->result;
    if (call->building && result == CUDA_SUCCESS)
        return pager_borrow(&call->step.working_set, &call->displaced);
    if (result == CUDA_SUCCESS)
        result = pager_keep(&call->non_evictable, call->reason);
    if (result == CUDA_SUCCESS && !call->step.tracked) {
        peer_note();
        result = peer_share(&call->non_evictable, call->context);
        return result == CUDA_SUCCESS ? peer_share(&call->step.working_set, call->context) : result;
    }
    if (result != CUDA_SUCCESS)
        return result;

    if (table_read_is_in_doubt(call))
        table_read_resolve(call);
    if (call->step.name)
        announce_step(&call->step);
    if (call->linear && !call->indivisible && call->step.working_set.count &&
        !pager_fits(&call->step.working_set)) {
        call->length = 0;
        cut_piece(call);
    }
    return prepare_piece(call);
}

/* A copy to or from the host may have waited for its stream. The program then expects to find the
 * stream empty, so no fence may be put in it. */
static bool has_completed(const struct call *call)
{
    if (!call->step.name || (call->step.kind != STEP_TO_HOST && call->step.kind != STEP_TO_DEVICE))
        return false;
    CUstreamCaptureMode mode = driver_relax();
    CUresult result = driver.cuStreamQuery(call->step.tracked->stream);
    driver_unrelax(mode);
    return result == CUDA_SUCCESS;
}

static void finish_piece(struct call *call)
{
    if (shim.settings->verify && call->step.name)
        verify_after(call);
    recorder_after(&call->step);
    struct fence fence =
        has_completed(call) ? fence_latest(call->step.tracked) : pointer_probe_finish(call);
    table_read_finish(call, fence);
    pager_release(&call->step.working_set, fence);
    if (call->loads_code)
        budget_recount(0);
    if (call->result == CUDA_SUCCESS)
        call->result = shim.error;
}

void calls_prepare_to_exit(void)
{
    streams_poll();
    recorder_complete();
    player_note_end();
    /* The driver is about to be torn down under the mover's threads. */
    while (shim.running && !mover_is_idle() && shim_wait_briefly())
        continue;
}

static void close_call(struct call *call)
{
    bool is_step = call->step.name && call->step.tracked;
    call->state = CALL_OVER;
    call_clear_description(call);
    if (is_step) {
        player_advance();
        if (shim.exiting)
            calls_prepare_to_exit();
        recorder_resume();
    }
    leave_context(call);
    shim_unlock();
    if (is_step && !announce_is_in_graph())
        recorder_stop_if_due();
}

bool call_next(struct call *call)
{
    switch (call->state) {
    case CALL_PASSING:
        call->state = CALL_OVER;
        return true;
    case CALL_DESCRIBED:
        call->result = prepare(call);
        break;
    case CALL_ISSUED:
        shim_lock();
        enter_context(call);
        if (call->building)
            pager_return(&call->step.working_set, &call->displaced);
        else if (call->step.tracked)
            finish_piece(call);
        if (call->result != CUDA_SUCCESS || !call->linear ||
            call->offset + call->length == call->step.bytes) {
            close_call(call);
            return false;
        }
        cut_piece(call);
        call->result = prepare_piece(call);
        break;
    default:
        return false;
    }
    if (call->result != CUDA_SUCCESS) {
        close_call(call);
        return false;
    }
    call->state = CALL_ISSUED;
    leave_context(call);
    shim_unlock();
    return true;
}
