#include "shim/record/write_detect.h"

#include "shim/memory/digest.h"
#include "shim/record/cupti.h"
#include "shim/record/trace.h"

/* A ring, with a digest slot for each place. */
static struct question {
    uint32_t step; /* NO_STEP if it only sets what the buffer held before */
    uint32_t buffer;
    struct mark answered;
} questions[DIGEST_RECORDER_SLOTS];
static uint64_t asked, collected;

static struct digest *latest; /* by buffer */
static size_t latest_capacity;

void changes_collect(void)
{
    for (; collected < asked; collected++) {
        uint32_t slot = collected % DIGEST_RECORDER_SLOTS;
        const struct question *question = &questions[slot];
        if (!mark_poll(question->answered))
            return;
        struct digest answer = digest_answer(slot);
        if (question->step != NO_STEP && digest_equal(answer, latest[question->buffer]))
            journal_write(JOURNAL_UNCHANGED,
                          &(union journal_record){.pair = {question->step, question->buffer}});
        latest[question->buffer] = answer;
    }
}

void changes_stop(void)
{
    collected = asked;
}

static bool make_room(void)
{
    while (asked - collected == DIGEST_RECORDER_SLOTS) {
        if (!mark_wait(questions[collected % DIGEST_RECORDER_SLOTS].answered, "a digest"))
            return false;
        changes_collect();
    }
    return true;
}

static void ask(const struct call *call, struct allocation *allocation, uint32_t step)
{
    if (!make_room() ||
        !shim_have_memory(ARRAY_RESERVE(latest, latest_capacity, (size_t)allocation->id + 1)))
        return;
    uint32_t slot = asked % DIGEST_RECORDER_SLOTS;
    CUstream stream = call->lane->stream;
    if (!digest_sum(stream, allocation->address, allocation->size, slot))
        return;
    if (step != NO_STEP)
        activity_enter(step);
    digest_publish(stream, slot);
    if (step != NO_STEP)
        activity_leave();
    questions[slot] = (struct question){step, allocation->id, lane_mark(call->lane)};
    asked++;
    allocation->digested = true;
}

/* A copy or memset says what it writes. */
static bool is_in_doubt(const struct call *call, const struct need *need)
{
    return (call->kind == STEP_KERNEL || call->kind == STEP_GRAPH) && !need->writes &&
           need_is_whole(need) && !need->allocation->kept;
}

void changes_before(const struct call *call)
{
    NEEDS_EACH (need, &call->needs) {
        if (is_in_doubt(call, need) && !need->allocation->digested)
            ask(call, need->allocation, NO_STEP);
    }
}

void changes_after(const struct call *call)
{
    NEEDS_EACH (need, &call->needs) {
        if (is_in_doubt(call, need))
            ask(call, need->allocation, call->number);
        else if (need->writes)
            need->allocation->digested = false;
        else if (!call->offset)
            journal_write(JOURNAL_UNCHANGED,
                          &(union journal_record){.pair = {call->number, need->allocation->id}});
    }
}
