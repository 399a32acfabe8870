#include "shim/record/recorder.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "shim/core/aside.h"
#include "shim/core/session.h"
#include "shim/memory/segment.h"
#include "shim/pager/residency.h"
#include "shim/pager/stall.h"
#include "shim/record/calibrate.h"
#include "shim/record/cupti.h"
#include "shim/record/first_run.h"
#include "shim/record/inspect.h"
#include "shim/record/managed_link.h"
#include "shim/record/measure.h"
#include "shim/record/sanitizer.h"
#include "shim/record/trace.h"
#include "shim/record/trial.h"
#include "shim/scan/scan.h"
#include "shim/stream/streams.h"

/* A program that is killed loses no more of its profile than this. */
#define FLUSH_MS 100

/* Of a recording that nobody asked for: five iterations of 100,000 launches, and their start-up. */
#define MOST_STEPS 600000
#define MOST_BYTES (512 * MIB)

/* A module's cubin may come only when one of its kernels is first needed. */
#define LISTENING_STEPS 64

static bool started, recording;
static struct {
    uint32_t steps, buffers;
    uint32_t names; /* those of earlier recordings */
} traced;
static uint32_t latest_name;
static _Atomic uint64_t listen_until; /* a number of steps */
static uint64_t resumed;
static atomic_bool synchronized; /* since the last step */

static bool flusher_runs;
static pthread_t flusher;
static pthread_cond_t flusher_stopped = PTHREAD_COND_INITIALIZER;

static void flush(bool forced)
{
    scan_collect();
    measure_collect();
    shim_unlock();
    if (!shim.settings->measure)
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

static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, shim.settings->measure ? sanitizer_start : cupti_listen);
}

void recorder_prepare(void)
{
    if (shim.settings->record || shim.settings->learn)
        run_aside(prepare);
}

void recorder_expect_code(void)
{
    if (!session_is_joined() || !shim.settings->learn)
        return;
    listen_until = 0;
    if (!cupti_is_listening())
        run_aside(cupti_listen);
}

static void let_go(void)
{
    cupti_lend(NULL, NULL);
}

void recorder_stand_by(void)
{
    if (recording || !cupti_is_listening())
        return;
    if (!listen_until)
        listen_until = shim.stats->steps + LISTENING_STEPS;
    else if (shim.stats->steps >= listen_until)
        run_aside(let_go);
}

/* The Sanitizer API excludes CUPTI. A profile must have a link, so it is given a nominal one. */
static bool start_measuring(void)
{
    shim.card->link[TO_DEVICE] = shim.card->link[TO_HOST] = (struct link){.bytes_per_second = 1};
    shim.card->store.present = false;
    if (!shim.card->in_place)
        message("--ranges: without work in place, a kernel still needs its buffers whole");
    return !shim.status->trace_lost;
}

static void write_region(const struct region *region, bool ended)
{
    if (recording)
        trace_write(
            TRACE_REGION,
            &(union trace_record){.region = {region->start, ended ? 0 : region->end - region->start,
                                             region_is_scannable(region)}});
}

static bool start_timing(uint64_t room)
{
    if (shim.settings->ranges)
        first_run_load();
    bool timed = cupti_start() && calibrate(room);
    if (timed && arena.managed)
        managed_link_measure();
    return timed;
}

/* A texture's memory is in no kernel's arguments, so no step may ever have it scanned. */
static void write_held_contents(struct holder holder)
{
    if (!holder.contents)
        return;
    inspect_forget(holder);
    if (!holder_is_textured(holder))
        return;
    recorder_texture(holder.start);
    inspect_now(holder);
}

/* What is there already. */
static void write_held(void)
{
    for (const struct region *region = regions_first(); region; region = region->next)
        write_region(region, false);
    for (struct paged_buffer *buffer = arena.all; buffer; buffer = buffer->all_next) {
        recorder_allocate(buffer, name_intern(buffer->live.site));
        if (buffer->non_evictable)
            recorder_non_evictable(buffer);
        const struct piece *piece = &buffer->piece;
        if (piece->segment && piece->segment->kind != SEGMENT_TENSORS)
            recorder_extent(piece->segment->hull, true);
        for (size_t i = 0; i < piece->crossing_count; i++)
            recorder_extent(piece->crossings[i].range, true);
    }
    for (const struct region *region = regions_first(); region; region = region->next)
        write_held_contents(holder_at(region->start));
    for (struct paged_buffer *buffer = arena.live; buffer; buffer = buffer->arena_next)
        write_held_contents(holder_at(buffer->address));
}

bool recorder_start(uint64_t room)
{
    if (!started) {
        started = true;
        scan_collect();
        recording = (shim.settings->measure ? start_measuring() : start_timing(room)) &&
                    trace_open(session_trace_path());
        shim.status->trace_lost = !recording;
        if (!recording)
            return false;
        shim.records = true;
        shim.learning->chunk = shim.chunk;
        shim.learning->paged_before = stats_paged(shim.stats);
        traced.steps = traced.buffers = 0;
        traced.names = latest_name;
        trials_start();
        regions_observe(write_region);
        write_held();
        shim.stats->start_ns = resumed = recorder_clock();
        shim.learning->begun++;
    }
    return !recording || (flusher_runs = shim_spawn(flush_regularly, NULL, &flusher));
}

void recorder_end(void)
{
    recorder_pause();
    scan_collect();
    started = recording = false;
    shim.records = false;
    let_go();
    trace_close();
    shim.learning->ended = shim.learning->begun;
}

bool recorder_is_spent(void)
{
    return traced.steps >= MOST_STEPS || trace_size() >= MOST_BYTES || shim.status->trace_lost ||
           !cupti_is_timing();
}

void recorder_settle(void)
{
    if (!recording || !shim.running)
        return;
    /* Nobody asked for this recording, and the work may be waiting for a later exit handler. */
    if (shim.settings->learn)
        stall_wait_for_device("the work before the recording's end");
    else
        streams_wait();
    shim.stats->end_ns = recorder_clock();
    flush(true);
}

void recorder_pause(void)
{
    if (flusher_runs) {
        flusher_runs = false;
        pthread_cond_signal(&flusher_stopped);
        shim_join(flusher);
    }
}

void recorder_stop(void)
{
    measure_stop();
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

/* The second run of --ranges is faster, so it stops at the step at which the first did. */
static bool stop_is_due(void)
{
    const struct settings *settings = shim.settings;
    uint64_t steps = settings->stop_steps;
    if (steps || first_run_was_stopped(&steps))
        return shim.stats->steps >= steps;
    if (settings->stop_iterations)
        return shim.learning->enough;
    return (double)(resumed - shim.stats->start_ns) >= settings->stop_ns;
}

void recorder_stop_if_due(void)
{
    const struct settings *settings = shim.settings;
    if (!session_stops(settings))
        return;
    shim_lock();
    bool due = recording && !shim.status->stopped && stop_is_due();
    if (due) {
        shim.status->stopped = true;
        recorder_complete();
        recording = false;
        shim.status->awaits_signal = settings->launcher_stops;
    }
    shim_unlock();
    if (due && !settings->launcher_stops)
        kill(getpid(), SIGTERM);
}

uint64_t recorder_clock(void)
{
    if (!recording || !shim.settings->measure)
        return recording ? cupti_clock() : 0;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint32_t number_of(struct name *name)
{
    if (name->trace_number <= traced.names) {
        trace_write_name(name->text);
        name->trace_number = ++latest_name;
    }
    return name->trace_number - traced.names - 1;
}

static void write_number(enum trace_tag tag, uint32_t number)
{
    if (recording)
        trace_write(tag, &(union trace_record){.number = number});
}

void recorder_expect_managed(void)
{
    if (!recorder_checks_reach())
        return;
    uint64_t start = recorder_clock();
    managed_link_measure();
    uint64_t ns = recorder_clock() - start;
    shim.stats->start_ns += ns;
    resumed += ns;
}

void recorder_allocate(struct paged_buffer *buffer, struct name *site)
{
    buffer->id = recording ? traced.buffers++ : UINT32_MAX;
    if (!recording || !site)
        return;
    trace_write(TRACE_BUFFER, &(union trace_record){
                                  .buffer = {buffer->live.bytes, buffer->address, number_of(site),
                                             buffer->piece.segment, buffer->managed}});
    if (shim.settings->measure)
        measure_allocate(buffer);
    else if (shim.settings->ranges)
        first_run_allocate(buffer);
}

void recorder_free(struct paged_buffer *buffer)
{
    write_number(TRACE_FREE, buffer->id);
    measure_free(buffer);
    first_run_free(buffer);
}

void recorder_non_evictable(const struct paged_buffer *buffer)
{
    write_number(TRACE_NON_EVICTABLE, buffer->id);
}

void recorder_extent(struct address_range range, bool joins)
{
    if (recorder_checks_reach())
        trace_write(TRACE_EXTENT, &(union trace_record){.extent = {range.start, range.end, joins}});
}

void recorder_synchronized(void)
{
    synchronized = true;
}

void recorder_texture(CUdeviceptr address)
{
    if (recording)
        trace_write(TRACE_TEXTURED, &(union trace_record){.address = address});
}

bool recorder_checks_reach(void)
{
    return recording && !shim.settings->measure;
}

void recorder_variable(uint64_t code, const char *name)
{
    struct name *interned = name_intern(name);
    if (interned && recording)
        trace_write(TRACE_VARIABLE, &(union trace_record){.variable = {code, number_of(interned)}});
}

static void write_reach(const struct live_step *step)
{
    for (size_t i = 0; i < step->region_count; i++)
        trace_write(TRACE_REACHED, &(union trace_record){.address = step->regions[i]});
    if (step->has_code)
        trace_write(TRACE_KERNEL,
                    &(union trace_record){.kernel = {step->code, step->doubt, step->verdicts}});
}

static void write_working_set(const struct live_step *step, const struct working_set *set)
{
    _Static_assert(TRACE_OFFSETS == OPERAND_OFFSETS, "a trace holds all of an operand's offsets");
    WORKING_SET_EACH (operand, set) {
        union trace_record record = {
            .use = {.buffer = operand->buffer->id, .subdivided = operand->buffer->subdivided}};
        if (step->kind == STEP_KERNEL && shim.settings->ranges) {
            record.use.offset_count = (uint16_t)operand->offset_count;
            memcpy(record.use.offsets, operand->offsets, sizeof operand->offsets);
        }
        trace_write(TRACE_USE, &record);
    }
    WORKING_SET_EACH_PART (part, set) {
        trace_write_run(step->number, part_operand(set, part)->buffer->id, part->offset,
                        part->bytes, part->kind == PART_WRITTEN, 0);
    }
}

static void prepare_ranges(struct live_step *step)
{
    step->has_footprints = !shim.settings->measure && first_run_step(step);
    if (shim.settings->measure && step->kind == STEP_KERNEL)
        measure_prepare(step);
}

void recorder_step(struct live_step *step)
{
    step->recorded = recording;
    if (!recording)
        return;
    step->number = traced.steps++;
    trace_write(TRACE_STEP, &(union trace_record){
                                .step = {.signature = step->signature,
                                         .bytes = step->bytes,
                                         .resumed = resumed,
                                         .entered = step->entered,
                                         .name = number_of(step->name),
                                         .kind = step->kind,
                                         .stream = step->tracked->number,
                                         .nodes = step->nodes,
                                         .node = step->node,
                                         .synchronized = atomic_exchange(&synchronized, false)}});
    write_working_set(step, step_managed(step));
    write_working_set(step, &step->working_set);
    if (recorder_checks_reach())
        write_reach(step);
    for (size_t i = 0; i < step->after_count; i++)
        write_number(TRACE_AFTER, step->after[i]);
    if (shim.settings->ranges)
        prepare_ranges(step);
    else if (step->kind == STEP_KERNEL)
        trial_begin(step);
}

static uint64_t write_in_place(const struct live_step *step, const struct working_set *set)
{
    uint64_t in_place = 0;
    WORKING_SET_EACH (operand, set) {
        /* The mover may have refused what the pager counted on. */
        uint64_t bytes =
            operand->reach == REACH_WHOLE ? operand->buffer->in_place_bytes : operand->in_place;
        if (bytes)
            trace_write(TRACE_IN_PLACE, &(union trace_record){.in_place = {bytes, step->number,
                                                                           operand->buffer->id}});
        in_place += bytes;
    }
    return in_place;
}

static void write_called(const struct live_step *step, uint64_t time)
{
    const struct working_set *set = &step->working_set;
    uint64_t in_place = write_in_place(step, step_managed(step)) + write_in_place(step, set);
    trace_write(TRACE_CALLED, &(union trace_record){.called = {time, in_place, residency_stored(),
                                                               step->number, set->is_trial}});
}

static bool does_work(const struct live_step *step)
{
    return step->recorded && step->kind != STEP_OTHER && !step->nodes;
}

void recorder_before(const struct live_step *step)
{
    if (!does_work(step))
        return;
    if (shim.settings->measure) {
        measure_before(step);
        return;
    }
    bool is_behind_scan = inspect_before(step);
    if (!step->continued)
        write_called(step, is_behind_scan ? 0 : cupti_clock());
    cupti_enter(step->number);
}

void recorder_after(const struct live_step *step)
{
    if (recording && !step->recorded && step_runs_kernels(step))
        contents_change_all();
    if (!does_work(step))
        return;
    if (shim.settings->measure) {
        measure_after(step);
        return;
    }
    cupti_leave();
    if (!shim.error)
        inspect_after(step);
}

void recorder_resume(void)
{
    /* A trial is no part of the run's time. */
    uint64_t trial_ns = trial_end();
    shim.stats->start_ns += trial_ns;
    resumed = recorder_clock();
}
