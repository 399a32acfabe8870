/* The trace is read twice, since CUPTI's records come late and in any order. The first pass finds
 * when each step ran, and so how many steps there are to keep, and which buffers could move. The
 * second adds the steps. */
#include "launcher/assemble.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "launcher/attribute.h"
#include "launcher/footprints.h"
#include "launcher/in_place.h"
#include "launcher/reach.h"

struct recorded_buffer {
    uint64_t size;
    uint32_t index; /* in the profile */
    bool non_evictable, managed;
};

struct assembly {
    struct profile *profile;
    const char **names;
    struct attribution attribution;
    struct footprints footprints;
    struct reach *reach;
    struct timing *timings;
    struct recorded_buffer *buffers;
    uint32_t *after;
    struct trace_in_place *in_place;
    size_t name_count, timing_count, buffer_count, after_count, in_place_count;
    size_t name_capacity, timing_capacity, buffer_capacity, after_capacity, in_place_capacity;
    size_t steps_run, most_steps;

    /* The second pass's place. */
    size_t steps_seen, buffers_seen;
    bool step_is_open; /* the last step has yet to be given its uses */
    uint32_t *live;    /* for each buffer of the trace, its index in the profile while it lives */
    uint64_t non_evictable_bytes;
    uint32_t graph; /* the launch whose nodes are being read, or NO_STEP */
};

typedef void visitor(struct assembly *assembly, enum trace_tag tag,
                     const union trace_record *record, const char *text);

/* Returns how many records it read, of MOST. */
static size_t read_trace(FILE *stream, size_t most, struct assembly *assembly, visitor *visit)
{
    size_t count = 0;
    rewind(stream);
    union trace_record record;
    for (int tag; count < most && (tag = getc(stream)) != EOF && tag < TRACE_TAGS &&
                  fread(&record, trace_record_size(tag), 1, stream) == 1;) {
        char *text = tag == TRACE_NAME ? xcalloc((size_t)record.number + 1, 1) : NULL;
        if (!text || fread(text, 1, record.number, stream) == record.number) {
            visit(assembly, tag, &record, text);
            count++;
        } else {
            most = count;
        }
        free(text);
    }
    return count;
}

static void gather(struct assembly *assembly, enum trace_tag tag, const union trace_record *record,
                   const char *text)
{
    reach_gather(assembly->reach, tag, record);
    switch (tag) {
    case TRACE_NAME:
        XRESERVE(assembly->names, assembly->name_capacity, assembly->name_count + 1);
        assembly->names[assembly->name_count] = profile_intern(assembly->profile, text);
        xcheck(assembly->names[assembly->name_count++]);
        break;
    case TRACE_BUFFER:
        XRESERVE(assembly->buffers, assembly->buffer_capacity, assembly->buffer_count + 1);
        assembly->buffers[assembly->buffer_count++] = (struct recorded_buffer){
            round_up(record->buffer.bytes, assembly->profile->device.granularity), NOT_LISTED,
            false, record->buffer.managed};
        break;
    case TRACE_NON_EVICTABLE:
        if (record->number < assembly->buffer_count)
            assembly->buffers[record->number].non_evictable = true;
        break;
    case TRACE_STEP:
        XRESERVE(assembly->timings, assembly->timing_capacity, assembly->timing_count + 1);
        assembly->timings[assembly->timing_count++] =
            (struct timing){.resumed = record->step.resumed, .entered = record->step.entered};
        break;
    case TRACE_CALLED:
        if (record->called.step >= assembly->timing_count)
            break;
        assembly->timings[record->called.step].called = record->called.time;
        assembly->timings[record->called.step].in_place = record->called.in_place;
        assembly->timings[record->called.step].evicted = record->called.evicted;
        assembly->timings[record->called.step].trial = record->called.trial;
        break;
    case TRACE_IN_PLACE:
        XRESERVE(assembly->in_place, assembly->in_place_capacity, assembly->in_place_count + 1);
        assembly->in_place[assembly->in_place_count++] = record->in_place;
        break;
    case TRACE_RANGE:
        if (record->range.buffer < assembly->buffer_count)
            footprints_add_range(&assembly->footprints, &record->range);
        break;
    case TRACE_MEASURED:
        if (record->number < assembly->timing_count)
            assembly->timings[record->number].measured = true;
        break;
    case TRACE_CORRELATION:
        if (record->pair.second < assembly->timing_count)
            attribution_add_call(&assembly->attribution, record->pair.first, record->pair.second);
        break;
    case TRACE_ACTIVITY:
        attribution_add_activity(&assembly->attribution, &record->activity);
        break;
    default:
        break;
    }
}

static void add_buffer(struct assembly *assembly, const union trace_record *record)
{
    struct profile *profile = assembly->profile;
    struct recorded_buffer *recorded = &assembly->buffers[assembly->buffers_seen];
    if (recorded->non_evictable) {
        assembly->non_evictable_bytes += recorded->size;
        profile->kept = max_u64(profile->kept, assembly->non_evictable_bytes);
    } else {
        recorded->index = (uint32_t)profile->buffer_count;
        assembly->live[assembly->buffers_seen] = recorded->index;
        xcheck(profile_add_buffer(profile,
                                  &(struct buffer){.id = assembly->buffers_seen,
                                                   .bytes = record->buffer.bytes,
                                                   .free = NO_STEP,
                                                   .born = (uint32_t)profile->step_count,
                                                   .site = assembly->names[record->buffer.site],
                                                   .managed = recorded->managed}));
    }
    assembly->buffers_seen++;
}

static void add_use(struct assembly *assembly, const struct trace_use *use)
{
    struct profile *profile = assembly->profile;
    footprints_add_use(&assembly->footprints, use);
    if (use->subdivided && assembly->live[use->buffer] != NOT_LISTED)
        profile->buffers[assembly->live[use->buffer]].subdivided = true;
}

static void free_buffer(struct assembly *assembly, uint32_t buffer)
{
    const struct recorded_buffer *recorded = &assembly->buffers[buffer];
    assembly->live[buffer] = NOT_LISTED;
    if (recorded->non_evictable)
        assembly->non_evictable_bytes -= recorded->size;
    else if (assembly->steps_run)
        assembly->profile->buffers[recorded->index].free =
            (uint32_t)max_u64(assembly->profile->step_count, 1);
}

static void add_after(struct assembly *assembly, uint32_t step)
{
    XRESERVE(assembly->after, assembly->after_capacity, assembly->after_count + 1);
    assembly->after[assembly->after_count++] = step;
}

/* The last step is the first after a graph, and follows each node that nothing else follows. */
static void add_leaves_after(struct assembly *assembly)
{
    const struct profile *profile = assembly->profile;
    uint32_t first = assembly->graph, end = (uint32_t)profile->step_count - 1;
    bool *followed = xcalloc(end - first, sizeof *followed);
    for (const struct step *node = &profile->steps[first + 1]; node < &profile->steps[end]; node++)
        for (uint32_t i = 0; i < node->after_count; i++)
            followed[profile->afters[node->first_after + i] - first] = true;
    for (uint32_t step = first; step < end; step++)
        if (!followed[step - first])
            add_after(assembly, step);
    free(followed);
}

/* Adds the buffers that the step can reach only through stored pointers. They had no digest, so
 * they count as written, and they may have been on the host. A measured step already lists them. */
static void add_hidden_uses(struct assembly *assembly, struct timing *timing)
{
    size_t count;
    uint64_t bytes = 0;
    const uint32_t *hidden = reach_finish_step(assembly->reach, &count);
    for (size_t i = 0; i < count && !timing->measured; i++) {
        struct byte_range all = {
            .bytes = assembly->buffers[hidden[i]].size, .count = 1, .writes = true};
        if (assembly->live[hidden[i]] != NOT_LISTED)
            xcheck(profile_set_footprint(
                assembly->profile, assembly->live[hidden[i]],
                &(struct footprint){.ranges = &all, .range_count = 1, .hidden = true}));
        bytes += assembly->buffers[hidden[i]].managed ? 0 : all.bytes;
    }
    timing->in_place =
        max_u64(timing->in_place, min_u64(timing->in_place + bytes, timing->evicted));
}

static void finish_step(struct assembly *assembly)
{
    struct profile *profile = assembly->profile;
    if (!assembly->step_is_open)
        return;
    size_t last = profile->step_count - 1;
    bool known = step_is_transfer(&profile->steps[last]) || assembly->timings[last].measured;
    footprints_finish_step(&assembly->footprints, known, assembly->live, profile);
    add_hidden_uses(assembly, &assembly->timings[last]);
    assembly->step_is_open = false;
    if (assembly->after_count)
        xcheck(profile_set_after(assembly->profile, assembly->after, assembly->after_count));
    assembly->after_count = 0;
}

static void add_step(struct assembly *assembly, const union trace_record *record)
{
    struct profile *profile = assembly->profile;
    uint32_t number = (uint32_t)profile->step_count;
    uint32_t nodes = (uint32_t)min_u64(record->step.nodes, assembly->steps_run - number - 1);
    assembly->step_is_open = true;
    xcheck(profile_add_step(profile, &(struct step){.name = assembly->names[record->step.name],
                                                    .signature = record->step.signature,
                                                    .bytes = record->step.bytes,
                                                    .kind = record->step.kind,
                                                    .stream = record->step.stream,
                                                    .nodes = nodes,
                                                    .node = record->step.node,
                                                    .synchronized = record->step.synchronized}));
    if (assembly->graph != NO_STEP &&
        number > assembly->graph + profile->steps[assembly->graph].nodes) {
        add_leaves_after(assembly);
        assembly->graph = NO_STEP;
    }
    if (nodes)
        assembly->graph = number;
}

/* STEP's use of the trace's BUFFER, or NULL. */
static struct use *find_use(const struct assembly *assembly, uint32_t step, uint32_t buffer)
{
    const struct profile *profile = assembly->profile;
    for (uint32_t i = 0; step < profile->step_count && i < profile->steps[step].use_count; i++) {
        struct use *use = &profile->uses[profile->steps[step].first_use + i];
        if (use->buffer == assembly->buffers[buffer].index)
            return use;
    }
    return NULL;
}

static void note_unchanged(struct use *use)
{
    if (use && !use->footprint)
        use->writes = false;
}

static void add_record(struct assembly *assembly, enum trace_tag tag,
                       const union trace_record *record, const char *text)
{
    (void)text;
    if (tag == TRACE_STEP || tag == TRACE_BUFFER || tag == TRACE_FREE || tag == TRACE_UNCHANGED ||
        tag == TRACE_REGION || tag == TRACE_EXTENT)
        finish_step(assembly);
    if (tag == TRACE_UNCHANGED)
        note_unchanged(find_use(assembly, record->pair.first, record->pair.second));
    assembly->steps_seen += tag == TRACE_STEP;
    if (assembly->steps_seen > assembly->steps_run)
        return;

    if (tag == TRACE_BUFFER)
        add_buffer(assembly, record);
    else if (tag == TRACE_FREE)
        free_buffer(assembly, record->number);
    else if (tag == TRACE_STEP)
        add_step(assembly, record);
    else if (tag == TRACE_AFTER)
        add_after(assembly, record->number);
    else if (tag == TRACE_USE)
        add_use(assembly, &record->use);
    reach_replay(assembly->reach, tag, record, assembly->names);
}

static void describe_device(const struct process *process, struct profile *profile)
{
    profile->device.name = profile_intern(profile, process->card.name);
    profile->device.memory = process->card.memory;
    profile->device.granularity = process->card.granularity;
    profile->device.bandwidth = process->card.memory_bandwidth;
    profile->device.free = process->card.free;
    memcpy(profile->link, process->card.link, sizeof profile->link);
    profile->device.in_place = process->card.in_place;
    profile->device.maps_host = process->card.maps_host;
    profile->deep_uploads = process->status.deep_uploads;
    profile->store = process->card.store;
    profile->map_ns = process->card.map_ns;
    profile->unmap_ns = process->card.unmap_ns;
    profile->host_map_ns = process->card.host_map_ns;
    profile->host_map_byte_ns = process->card.host_map_byte_ns;
    profile->lock_byte_ns = process->card.lock_byte_ns;
    profile->cut_short = !process->status.ended || process->status.stopped;
    if (process->status.ended)
        profile->measured_ns = (double)(process->stats.end_ns - process->stats.start_ns);
}

/* A profile has one set of costs, so it gets those of the kind that most of its memory is. Managed
 * memory is never mapped or page-locked, and moves under any kernel. */
static void use_managed_costs(const struct card *card, struct profile *profile)
{
    uint64_t bytes[2] = {0};
    for (size_t i = 0; i < profile->buffer_count; i++)
        bytes[profile->buffers[i].managed] += profile->buffers[i].bytes;
    if (bytes[true] <= bytes[false])
        return;
    if (card->managed_link[TO_DEVICE].bytes_per_second > 0)
        memcpy(profile->link, card->managed_link, sizeof profile->link);
    profile->map_ns = profile->unmap_ns = profile->lock_byte_ns = 0;
    profile->host_map_ns = profile->host_map_byte_ns = 0;
    for (size_t i = 0; i < profile->step_count; i++)
        profile->steps[i].doubt = DOUBT_NONE;
}

/* Returns how many kernels ran that belong to no step. */
static size_t read_passes(FILE *stream, struct assembly *assembly, bool drop_unfinished)
{
    /* The trace may be growing. */
    size_t records = read_trace(stream, SIZE_MAX, assembly, gather);
    size_t unseen_kernels = attribution_finish(&assembly->attribution, assembly->timings);
    assembly->steps_run = assembly->timing_count;
    while (drop_unfinished && assembly->steps_run &&
           !assembly->timings[assembly->steps_run - 1].end)
        assembly->steps_run--;
    if (assembly->steps_run > assembly->most_steps) {
        assembly->steps_run = assembly->most_steps;
        assembly->profile->cut_short = true;
        assembly->profile->measured_ns = 0;
    }
    footprints_sort(&assembly->footprints);
    assembly->live = xcalloc(assembly->buffer_count, sizeof *assembly->live);
    for (size_t i = 0; i < assembly->buffer_count; i++)
        assembly->live[i] = NOT_LISTED;
    read_trace(stream, records, assembly, add_record);
    finish_step(assembly);
    return unseen_kernels;
}

static void account_for_in_place(const struct assembly *assembly)
{
    struct profile *profile = assembly->profile;
    uint64_t *on_host = xcalloc(profile->use_count, sizeof *on_host);
    for (size_t i = 0; i < assembly->in_place_count; i++) {
        const struct trace_in_place *part = &assembly->in_place[i];
        const struct use *use = find_use(assembly, part->step, part->buffer);
        if (use)
            on_host[use - profile->uses] = part->bytes;
    }
    in_place_account(assembly->timings, on_host, profile);
    free(on_host);
}

bool assemble_profile(const char *trace, const struct process *process,
                      const struct settings *settings, size_t most_steps, struct profile *profile)
{
    FILE *stream = fopen(trace, "re");
    if (!stream) {
        message("cannot read the recording %s: %s", trace, strerror(errno));
        return false;
    }
    describe_device(process, profile);
    profile->ranges = settings->ranges;
    struct assembly assembly = {.profile = profile,
                                .reach = reach_new(profile),
                                .most_steps = most_steps,
                                .graph = NO_STEP};
    size_t unseen_kernels =
        read_passes(stream, &assembly, profile->cut_short && !settings->measure);
    fclose(stream);
    reach_finish(assembly.reach);

    timing_apply(assembly.timings, profile);
    account_for_in_place(&assembly);
    use_managed_costs(&process->card, profile);
    profile->fixed = process->stats.fixed + profile->kept;
    if (unseen_kernels && process->status.ended && !process->status.other_contexts)
        message("%zu kernels ran without passing through the shim, and are not in the profile; "
                "does the program open the driver by its full path?",
                unseen_kernels);
    footprints_free(&assembly.footprints);
    free(assembly.live);
    free(assembly.names);
    free(assembly.timings);
    free(assembly.buffers);
    free(assembly.after);
    free(assembly.in_place);
    return true;
}
