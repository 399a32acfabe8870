#include "report/page/page_data.h"

#include <inttypes.h>
#include <math.h>

#include "base/size.h"
#include "report/group.h"
#include "report/json.h"
#include "report/name.h"
#include "report/page/occupancy.h"

enum track { COMPUTE, IN_PLACE, STALL, UNPLANNED, INWARD, OUTWARD, TRACK_COUNT };

static const char *const track_names[] = {
    [COMPUTE] = "compute",     [IN_PLACE] = "in-place", [STALL] = "stall",
    [UNPLANNED] = "unplanned", [INWARD] = "to-device",  [OUTWARD] = "to-host"};

/* COUNT stretches of one track. The other members describe the longest of them. */
struct stretch {
    double start, end, busy, longest;
    uint32_t step, buffer, count; /* NO_STEP and NO_BUFFER where they do not apply */
    uint64_t bytes;
};

struct stretches {
    struct stretch *items;
    size_t count, capacity;
};

struct page {
    const struct analysis *analysis;
    struct stretches tracks[TRACK_COUNT];
    uint64_t *live; /* by place */
    double previous_end;
    /* KNOWN has the index in TEXTS of each name from the file, under a letter for its kind. */
    json_t *texts, *known, *buffers;
};

/* Lengthens LAST if NEXT is the next chunk of its copy, or more time at its level. */
static bool extend(struct stretch *last, const struct stretch *next, enum track track)
{
    bool is_next_chunk = track >= INWARD && last->buffer == next->buffer;
    bool is_same_level = track == UNPLANNED && last->bytes == next->bytes;
    if (last->end != next->start || !(is_next_chunk || is_same_level))
        return false;
    last->end = next->end;
    last->busy = last->longest = last->end - last->start;
    last->bytes += is_next_chunk ? next->bytes : 0;
    return true;
}

static void add_stretch(struct page *page, enum track track, double start, double end,
                        struct stretch stretch)
{
    struct stretches *list = &page->tracks[track];
    stretch.start = round(start);
    stretch.end = round(end);
    stretch.busy = stretch.longest = stretch.end - stretch.start;
    stretch.count = 1;
    if (stretch.busy <= 0 ||
        (list->count && extend(&list->items[list->count - 1], &stretch, track)))
        return;
    XRESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = stretch;
}

static void note_step(void *context, const struct step_event *event)
{
    struct page *page = context;
    const struct profile *profile = &page->analysis->plan.profile;
    enum step_kind kind = profile->steps[event->step].kind;
    struct stretch own = {.step = event->step, .buffer = NO_BUFFER};
    struct stretch bare = {.step = NO_STEP, .buffer = NO_BUFFER};
    add_stretch(page, COMPUTE, event->start, event->end, own);
    if (kind == STEP_TO_DEVICE || kind == STEP_TO_HOST)
        add_stretch(page, kind == STEP_TO_HOST ? OUTWARD : INWARD, event->start, event->end, bare);
    own.bytes = event->in_place;
    if (own.bytes)
        add_stretch(page, IN_PLACE, event->start, event->end, own);
    add_stretch(page, STALL, event->start - event->stall, event->start,
                (struct stretch){.step = event->step, .buffer = event->waited_on});
    bare.bytes = profile->fixed + page->live[event->place];
    if (page->analysis->is_plan)
        add_stretch(page, UNPLANNED, page->previous_end, event->end, bare);
    page->previous_end = event->end;
}

static void note_copy(void *context, const struct copy_event *event)
{
    add_stretch(context, event->direction == TO_HOST ? OUTWARD : INWARD, event->start, event->end,
                (struct stretch){.step = NO_STEP, .buffer = event->buffer, .bytes = event->bytes});
}

/* Merges the stretches that start in one slot. */
static void coarsen(struct stretches *list, double slot_ns)
{
    size_t kept = 1;
    for (size_t at = 1; at < list->count; at++) {
        struct stretch *last = &list->items[kept - 1], next = list->items[at];
        if (floor(next.start / slot_ns) != floor(last->start / slot_ns)) {
            list->items[kept++] = next;
            continue;
        }
        struct stretch merged = next.longest > last->longest ? next : *last;
        merged.start = last->start;
        merged.end = next.end;
        merged.busy = last->busy + next.busy;
        merged.count = last->count + 1;
        merged.bytes = max_u64(last->bytes, next.bytes);
        *last = merged;
    }
    list->count = kept;
}

static json_int_t text_index(struct page *page, const char *text, bool is_site)
{
    if (!text)
        return -1;
    char *key = xformat("%c%s", is_site ? 's' : 'n', text);
    json_t *index = json_object_get(page->known, key);
    if (!index) {
        index = json_integer((json_int_t)json_array_size(page->texts));
        json_object_set_new_nocheck(page->known, key, index);
        json_array_append_new(page->texts,
                              json_take_text(is_site ? name_site(text) : name_medium(text)));
    }
    free(key);
    return json_integer_value(index);
}

/* Lists BUFFER the first time, so that the page has only those that it draws. */
static json_int_t buffer_index(struct page *page, uint32_t buffer)
{
    if (buffer == NO_BUFFER)
        return -1;
    const struct analysis *analysis = page->analysis;
    const struct buffer *listed = &analysis->plan.profile.buffers[buffer];
    char *key = xformat("%" PRIu32, buffer);
    if (!json_object_get(page->buffers, key)) {
        json_int_t site = text_index(page, listed->site, true);
        json_int_t user =
            text_index(page, analysis_name_at(analysis, analysis->lives[buffer].first), false);
        json_object_set_new(page->buffers, key,
                            json_pack("[oIII]", json_take_text(xformat("%" PRIu64, listed->id)),
                                      (json_int_t)profile_size(&analysis->plan.profile, buffer),
                                      site, user));
    }
    free(key);
    return buffer;
}

static json_t *track_json(struct page *page, enum track track)
{
    struct stretches *list = &page->tracks[track];
    const struct step *steps = page->analysis->plan.profile.steps;
    json_t *spans = json_array();
    if (list->count > PAGE_SLOTS)
        coarsen(list, page->analysis->predicted.ns / PAGE_SLOTS);
    for (size_t at = 0; at < list->count; at++) {
        struct stretch span = list->items[at];
        json_int_t subject = track <= IN_PLACE ? span.step : buffer_index(page, span.buffer);
        json_int_t name =
            text_index(page, span.step == NO_STEP ? NULL : steps[span.step].name, false);
        json_array_append_new(spans, json_pack("[oooIIII]", json_number(span.start),
                                               json_number(span.end - span.start),
                                               json_number(span.busy), subject, name,
                                               (json_int_t)span.bytes, (json_int_t)span.count));
    }
    free(list->items);
    return spans;
}

static json_t *tracks_json(struct page *page)
{
    const struct plan *plan = &page->analysis->plan;
    page->live = facts_live_bytes(&plan->profile, plan->order);
    analysis_observe(page->analysis, &(struct timeline_observer){note_step, note_copy, page});
    free(page->live);
    json_t *tracks = json_object();
    for (enum track track = 0; track < TRACK_COUNT; track++)
        json_object_set_new(tracks, track_names[track], track_json(page, track));
    return tracks;
}

static json_t *changes_json(struct page *page)
{
    struct changes changes = occupancy_of(page->analysis, PAGE_SLOTS);
    json_t *list = json_array();
    for (size_t at = 0; at < changes.count; at++)
        json_array_append_new(list, json_pack("[oII]", json_number(changes.items[at].ns),
                                              buffer_index(page, changes.items[at].buffer),
                                              (json_int_t)changes.items[at].bytes));
    free(changes.items);
    return list;
}

static json_t *markers_json(const struct analysis *analysis)
{
    struct groups groups = groups_of_stalls(analysis);
    json_t *markers = json_array();
    for (size_t at = 0; at < min_u64(groups.count, SHOW_ROWS); at++) {
        const struct stall *worst = &analysis->stalls[groups.items[at].first];
        json_array_append_new(markers, json_pack("[ff]", worst->start, worst->ns));
    }
    group_list_free(&groups);
    return markers;
}

static json_t *curve_json(const struct curve *curve)
{
    json_t *points = json_array();
    for (size_t at = 0; at < curve->count; at++)
        json_array_append_new(points, json_pack("[fff]", (double)curve->points[at].limit,
                                                curve->points[at].ns, curve->points[at].bound_ns));
    return points;
}

char *page_data(const struct analysis *analysis, const struct curve *curve)
{
    const struct plan *plan = &analysis->plan;
    struct page page = {.analysis = analysis,
                        .texts = json_array(),
                        .known = json_object(),
                        .buffers = json_object()};
    json_t *tracks = tracks_json(&page), *changes = changes_json(&page);
    json_t *data =
        json_pack("{sf sf sf sf sf sb so so so so so so so}", "ns", analysis->predicted.ns,
                  "baseline", analysis->predicted.baseline_ns, "fixed", (double)plan->profile.fixed,
                  "peak", (double)analysis->facts.peak, "level",
                  (double)(analysis->is_plan ? plan->limit : analysis->facts.minimum), "isPlan",
                  analysis->is_plan, "store", json_take_text(analysis_store(analysis)), "texts",
                  page.texts, "buffers", page.buffers, "changes", changes, "tracks", tracks,
                  "markers", markers_json(analysis), "curve", curve_json(curve));
    char *text = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    xcheck(text);
    json_decref(data);
    json_decref(page.known);
    return text;
}
