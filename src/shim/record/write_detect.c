#include "shim/record/write_detect.h"

#include "shim/memory/digest.h"
#include "shim/record/cupti.h"
#include "shim/record/trace.h"

/* The digests in flight: a ring, whose indices are digest slots. */
static struct request {
    uint32_t step; /* NO_STEP for the digest taken before a buffer's first kernel */
    uint32_t buffer;
    struct fence done;
} requests[DIGEST_RECORDER_SLOTS];
static uint64_t queued, collected;

static struct digest *latest; /* by buffer */
static size_t latest_capacity;

void write_detect_collect(void)
{
    for (; collected < queued; collected++) {
        uint32_t slot = collected % DIGEST_RECORDER_SLOTS;
        const struct request *request = &requests[slot];
        if (!fence_poll(request->done))
            return;
        struct digest answer = digest_answer(slot);
        if (request->step != NO_STEP && digest_equal(answer, latest[request->buffer]))
            trace_write(TRACE_UNCHANGED,
                        &(union trace_record){.pair = {request->step, request->buffer}});
        latest[request->buffer] = answer;
    }
}

void write_detect_stop(void)
{
    collected = queued;
}

static bool make_room(void)
{
    while (queued - collected == DIGEST_RECORDER_SLOTS) {
        if (!fence_wait(requests[collected % DIGEST_RECORDER_SLOTS].done, "a digest"))
            return false;
        write_detect_collect();
    }
    return true;
}

static void queue_digest(const struct live_step *step, struct paged_buffer *buffer, uint32_t number)
{
    if (!make_room() ||
        !shim_have_memory(ARRAY_RESERVE(latest, latest_capacity, (size_t)buffer->id + 1)))
        return;
    uint32_t slot = queued % DIGEST_RECORDER_SLOTS;
    CUstream stream = step->tracked->stream;
    if (!digest_sum(stream, buffer->address, buffer->size, slot))
        return;
    if (number != NO_STEP)
        cupti_enter(number);
    digest_publish(stream, slot);
    if (number != NO_STEP)
        cupti_leave();
    requests[slot] = (struct request){number, buffer->id, fence_record(step->tracked)};
    queued++;
    buffer->digested = true;
}

/* A copy or memset says what it writes, and so do measured footprints. */
static bool is_in_doubt(const struct live_step *step, const struct operand *operand)
{
    return (step->kind == STEP_KERNEL || step->kind == STEP_GRAPH) && !operand->writes &&
           operand->reach == REACH_WHOLE && !step->has_footprints && !operand->buffer->kept;
}

void write_detect_before(const struct live_step *step)
{
    WORKING_SET_EACH (operand, &step->working_set) {
        if (is_in_doubt(step, operand) && !operand->buffer->digested)
            queue_digest(step, operand->buffer, NO_STEP);
    }
}

void write_detect_after(const struct live_step *step)
{
    WORKING_SET_EACH (operand, &step->working_set) {
        if (is_in_doubt(step, operand))
            queue_digest(step, operand->buffer, step->number);
        else if (operand->writes || step->has_footprints || operand->reach == REACH_NARROWED)
            operand->buffer->digested = false;
        else if (!step->continued)
            trace_write(TRACE_UNCHANGED,
                        &(union trace_record){.pair = {step->number, operand->buffer->id}});
    }
}
