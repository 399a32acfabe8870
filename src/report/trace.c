/* The timeline as Chrome's trace events, written as they happen so that a long run needs no memory.
 */
#include <inttypes.h>
#include <math.h>

#include "report/json.h"
#include "report/name.h"
#include "report/show.h"

enum track { TRACK_COMPUTE = 1, TRACK_TO_DEVICE, TRACK_TO_HOST };

struct trace {
    const struct analysis *analysis;
    uint64_t *live; /* by place */
    FILE *stream;
};

/* Whole nanoseconds, so that an event ends exactly where the next begins. */
static double microseconds(double ns)
{
    return round(ns) / 1000;
}

static void write_event(const struct trace *trace, json_t *event)
{
    fputs(",\n", trace->stream);
    json_flush(event, JSON_COMPACT, trace->stream);
}

static void write_span(const struct trace *trace, enum track track, const char *category,
                       char *name, double start, double end, json_t *arguments)
{
    write_event(trace,
                json_pack("{so ss ss si si sf sf so}", "name", json_take_text(name), "cat",
                          category, "ph", "X", "pid", 1, "tid", track, "ts", microseconds(start),
                          "dur", microseconds(round(end) - round(start)), "args", arguments));
}

static void write_counter(const struct trace *trace, const char *name, double ns, uint64_t bytes)
{
    write_event(trace, json_pack("{ss ss si sf s{sI}}", "name", name, "ph", "C", "pid", 1, "ts",
                                 microseconds(ns), "args", "bytes", (json_int_t)bytes));
}

static void trace_step(void *context, const struct step_event *event)
{
    const struct trace *trace = context;
    const struct analysis *analysis = trace->analysis;
    const struct step *step = &analysis->plan.profile.steps[event->step];
    if (event->stall >= SHORTEST_STALL_NS) {
        char *cause = analysis_stall_cause(analysis, event->step, event->waited_on);
        write_span(trace, TRACK_COMPUTE, "stall", xformat("stall"), event->start - event->stall,
                   event->start, json_pack("{so}", "waits for", json_take_text(cause)));
    }
    write_span(trace, TRACK_COMPUTE, step_kind_names[step->kind], name_full(step->name),
               event->start, event->end, json_pack("{sI}", "step", (json_int_t)event->step));
    write_counter(trace, "device memory", event->start, event->held);
    if (analysis->is_plan) {
        write_counter(trace, "host memory", event->start, event->host);
        write_counter(trace, "without the plan", event->start,
                      analysis->plan.profile.fixed + trace->live[event->place]);
    }
}

static void trace_copy(void *context, const struct copy_event *event)
{
    const struct trace *trace = context;
    bool out = event->direction == TO_HOST;
    if (!event->copied)
        return;
    write_span(trace, out ? TRACK_TO_HOST : TRACK_TO_DEVICE, out ? "offload" : "prefetch",
               xformat("buffer %" PRIu64, trace->analysis->plan.profile.buffers[event->buffer].id),
               event->start, event->end,
               json_pack("{sI sI sI}", "chunk", (json_int_t)event->chunk, "bytes",
                         (json_int_t)event->bytes, "before", (json_int_t)event->before));
}

static json_t *naming(const char *what, int track, json_t *name)
{
    return json_pack("{ss ss si si s{so}}", "name", what, "ph", "M", "pid", 1, "tid", track, "args",
                     "name", name);
}

void show_trace(const struct analysis *analysis, FILE *stream)
{
    static const char *const track_names[] = {
        [TRACK_COMPUTE] = "compute", [TRACK_TO_DEVICE] = "to device", [TRACK_TO_HOST] = "to host"};
    const struct plan *plan = &analysis->plan;
    struct trace trace = {analysis, facts_live_bytes(&plan->profile, plan->order), stream};

    fputs("{\"traceEvents\":[\n", stream);
    json_flush(naming("process_name", 0, json_take_text(analysis_command(analysis))), JSON_COMPACT,
               stream);
    for (int track = TRACK_COMPUTE; track <= TRACK_TO_HOST; track++)
        write_event(&trace, naming("thread_name", track, json_string(track_names[track])));
    analysis_observe(analysis, &(struct timeline_observer){trace_step, trace_copy, &trace});
    fputs("\n]}\n", stream);
    free(trace.live);
}
