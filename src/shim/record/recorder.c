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
    write_detect_collect();
    shim_unlock();
    cupti_flush(forced);
    trace_flush();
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

bool recorder_start(const char *trace)
{
    if (!started) {
        started = true;
        recording = trace_open(trace) && cupti_start() && calibrate();
        if (!recording) {
            shim.status->trace_lost = true;
            return false;
        }
        shim.stats->start_ns = resumed = cupti_clock();
    }
    return !recording || (flusher_runs = shim_spawn(flush_regularly, NULL, &flusher));
}

void recorder_settle(void)
{
    if (!recording || !shim.running)
        return;
    streams_wait();
    shim.stats->end_ns = cupti_clock();
    flush(true);
}

void recorder_pause(void)
{
    if (flusher_runs) {
        flusher_runs = false;
        pthread_cond_signal(&flusher_stopped);
        shim_join(flusher);
    }
    write_detect_stop();
}

void recorder_complete(void)
{
    if (!recording)
        return;
    recorder_settle();
    recorder_pause();
    trace_flush();
    shim.status->ended = !shim.error;
}

void recorder_stop_if_due(void)
{
    const struct settings *settings = shim.settings;
    if (!settings->stop_steps && settings->stop_ns <= 0)
        return;
    shim_lock();
    bool due =
        recording && !shim.status->stopped &&
        (settings->stop_steps ? shim.stats->steps >= settings->stop_steps
                              : (double)(resumed - shim.stats->start_ns) >= settings->stop_ns);
    if (due) {
        shim.status->stopped = true;
        recorder_complete();
        recording = false;
    }
    shim_unlock();
    if (due)
        kill(getpid(), SIGTERM);
}

uint64_t recorder_clock(void)
{
    return recording ? cupti_clock() : 0;
}

static uint32_t number_of(struct name *name)
{
    static uint32_t count;
    if (!name->trace_number) {
        trace_write_name(name->text);
        name->trace_number = ++count;
    }
    return name->trace_number - 1;
}

static void write_number(enum trace_tag tag, uint32_t number)
{
    if (recording)
        trace_write(tag, &(union trace_record){.number = number});
}

void recorder_allocate(const struct paged_buffer *buffer, struct name *site)
{
    if (recording)
        trace_write(TRACE_BUFFER,
                    &(union trace_record){.buffer = {buffer->live.bytes, number_of(site)}});
}

void recorder_free(const struct paged_buffer *buffer)
{
    write_number(TRACE_FREE, buffer->id);
}

void recorder_keep(const struct paged_buffer *buffer)
{
    write_number(TRACE_KEPT, buffer->id);
}

void recorder_step(struct live_step *step)
{
    step->recorded = recording;
    if (!recording)
        return;
    trace_write(TRACE_STEP, &(union trace_record){.step = {.signature = step->signature,
                                                           .bytes = step->bytes,
                                                           .resumed = resumed,
                                                           .entered = step->entered,
                                                           .name = number_of(step->name),
                                                           .kind = step->kind,
                                                           .stream = step->tracked->number,
                                                           .nodes = step->nodes,
                                                           .node = step->node}});
    WORKING_SET_EACH(operand, &step->working_set)
    {
        write_number(TRACE_USE, operand->buffer->id);
    }
    for (size_t i = 0; i < step->after_count; i++)
        write_number(TRACE_AFTER, step->after[i]);
}

static bool is_timed(const struct live_step *step)
{
    return step->recorded && step->kind != STEP_OTHER && !step->nodes;
}

void recorder_before(const struct live_step *step)
{
    if (!is_timed(step))
        return;
    write_detect_before(step);
    if (!step->continued)
        trace_write(TRACE_CALLED, &(union trace_record){.called = {cupti_clock(), step->number}});
    cupti_enter(step->number);
}

void recorder_after(const struct live_step *step)
{
    if (!is_timed(step))
        return;
    cupti_leave();
    if (!shim.error)
        write_detect_after(step);
}

void recorder_resume(void)
{
    resumed = recorder_clock();
}
