#include "shim/record/write_detect.h"

#include "shim/memory/digest.h"
#include "shim/record/cupti.h"
#include "shim/record/trace.h"

/* A ring, with a digest slot for each place. */
static struct question {
    uint32_t step; /* NO_STEP if it only sets what the buffer held before */
    uint32_t buffer;
    struct fence answered;
} questions[DIGEST_RECORDER_SLOTS];
static uint64_t asked, collected;

static struct digest *latest; /* by buffer */
static size_t latest_capacity;

void write_detect_collect(void)
{
    for (; collected < asked; collected++) {
        uint32_t slot = collected % DIGEST_RECORDER_SLOTS;
        const struct question *question = &questions[slot];
        if (!fence_poll(question->answered))
            return;
        struct digest answer = digest_answer(slot);
        if (question->step != NO_STEP && digest_equal(answer, latest[question->buffer]))
            trace_write(TRACE_UNCHANGED,
                        &(union trace_record){.pair = {question->step, question->buffer}});
        latest[question->buffer] = answer;
    }
}

void write_detect_stop(void)
{
    collected = asked;
}

static bool make_room(void)
{
    while (asked - collected == DIGEST_RECORDER_SLOTS) {
        if (!fence_wait(questions[collected % DIGEST_RECORDER_SLOTS].answered, "a digest"))
            return false;
        write_detect_collect();
    }
    return true;
}

static void ask(const struct live_step *step, struct paged_buffer *buffer, uint32_t number)
{
    if (!make_room() ||
        !shim_have_memory(ARRAY_RESERVE(latest, latest_capacity, (size_t)buffer->id + 1)))
        return;
    uint32_t slot = asked % DIGEST_RECORDER_SLOTS;
    CUstream stream = step->tracked->stream;
    if (!digest_sum(stream, buffer->address, buffer->size, slot))
        return;
    if (number != NO_STEP)
        cupti_enter(number);
    digest_publish(stream, slot);
    if (number != NO_STEP)
        cupti_leave();
    questions[slot] = (struct question){number, buffer->id, fence_record(step->tracked)};
    asked++;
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
            ask(step, operand->buffer, NO_STEP);
    }
}

void write_detect_after(const struct live_step *step)
{
    WORKING_SET_EACH (operand, &step->working_set) {
        if (is_in_doubt(step, operand))
            ask(step, operand->buffer, step->number);
        else if (operand->writes || step->has_footprints || operand->reach == REACH_NARROWED)
            operand->buffer->digested = false;
        else if (!step->continued)
            trace_write(TRACE_UNCHANGED,
                        &(union trace_record){.pair = {step->number, operand->buffer->id}});
    }
}
