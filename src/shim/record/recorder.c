#include "shim/record/recorder.h"

#include <signal.h>
#include <unistd.h>

#include "shim/record/calibrate.h"
#include "shim/record/cupti.h"
#include "shim/record/trace.h"
#include "shim/record/write_detect.h"
#include "shim/stream/streams.h"

/* A program that is killed loses no more of its profile than this. */
#define FLUSH_MS 100

static bool started, recording;
static uint64_t resumed;

static bool flusher_runs;
static pthread_t flusher;
static pthread_cond_t flusher_stopped = PTHREAD_COND_INITIALIZER;

static void flush(bool forced)
{
    changes_collect();
    shim_unlock();
    activity_flush(forced);
    journal_flush();
    shim_lock();
}

static void flush_regularly(void *unused)
{
    (void)unused;
    while (flusher_runs) {
        shim_sleep(&flusher_stopped, FLUSH_MS);
        if (flusher_runs)
            flush(false);
    }
}

bool recorder_start(const char *journal)
{
    if (!started) {
        started = true;
        recording = journal_open(journal) && activity_start() && calibrate();
        if (!recording) {
            shim.ledger->journal_lost = true;
            return false;
        }
        shim.ledger->start_ns = resumed = activity_clock();
    }
    return !recording || (flusher_runs = shim_spawn(flush_regularly, NULL, &flusher));
}

void recorder_settle(void)
{
    if (!recording || !shim.running)
        return;
    streams_wait();
    shim.ledger->end_ns = activity_clock();
    flush(true);
}

void recorder_pause(void)
{
    if (flusher_runs) {
        flusher_runs = false;
        pthread_cond_signal(&flusher_stopped);
        shim_join(flusher);
    }
    changes_stop();
}

void recorder_complete(void)
{
    if (!recording)
        return;
    recorder_settle();
    recorder_pause();
    journal_flush();
    shim.ledger->ended = !shim.error;
}

void recorder_stop_if_due(void)
{
    const struct settings *settings = shim.settings;
    if (!settings->stop_steps && settings->stop_ns <= 0)
        return;
    shim_lock();
    bool due =
        recording && !shim.ledger->stopped &&
        (settings->stop_steps ? shim.ledger->steps >= settings->stop_steps
                              : (double)(resumed - shim.ledger->start_ns) >= settings->stop_ns);
    if (due) {
        shim.ledger->stopped = true;
        recorder_complete();
        recording = false;
    }
    shim_unlock();
    if (due)
        kill(getpid(), SIGTERM);
}

uint64_t recorder_clock(void)
{
    return recording ? activity_clock() : 0;
}

static uint32_t number_of(struct name *name)
{
    static uint32_t count;
    if (!name->journaled) {
        journal_write_name(name->text);
        name->journaled = ++count;
    }
    return name->journaled - 1;
}

static void write_number(enum journal_tag tag, uint32_t number)
{
    if (recording)
        journal_write(tag, &(union journal_record){.number = number});
}

void recorder_allocate(const struct allocation *allocation, struct name *site)
{
    if (recording)
        journal_write(JOURNAL_BUFFER,
                      &(union journal_record){.buffer = {allocation->live.bytes, number_of(site)}});
}

void recorder_free(const struct allocation *allocation)
{
    write_number(JOURNAL_FREE, allocation->id);
}

void recorder_keep(const struct allocation *allocation)
{
    write_number(JOURNAL_KEPT, allocation->id);
}

void recorder_step(struct call *call)
{
    call->recorded = recording;
    if (!recording)
        return;
    journal_write(JOURNAL_STEP, &(union journal_record){.step = {.signature = call->signature,
                                                                 .bytes = call->bytes,
                                                                 .resumed = resumed,
                                                                 .entered = call->entered,
                                                                 .name = number_of(call->name),
                                                                 .kind = call->kind,
                                                                 .stream = call->lane->number,
                                                                 .nodes = call->nodes,
                                                                 .node = call->node}});
    NEEDS_EACH (need, &call->needs) {
        write_number(JOURNAL_USE, need->allocation->id);
    }
    for (size_t i = 0; i < call->after_count; i++)
        write_number(JOURNAL_AFTER, call->after[i]);
}

static bool is_timed(const struct call *call)
{
    return call->recorded && call->kind != STEP_OTHER && !call->nodes;
}

void recorder_before(const struct call *call)
{
    if (!is_timed(call))
        return;
    changes_before(call);
    if (!call->offset)
        journal_write(JOURNAL_CALLED,
                      &(union journal_record){.called = {activity_clock(), call->number}});
    activity_enter(call->number);
}

void recorder_after(const struct call *call)
{
    if (!is_timed(call))
        return;
    activity_leave();
    if (!shim.error)
        changes_after(call);
}

void recorder_resume(void)
{
    resumed = recorder_clock();
}
