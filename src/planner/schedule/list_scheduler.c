#include "planner/schedule/list_scheduler.h"

#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/schedule/free_intervals.h"
#include "planner/schedule/prefetch_headroom.h"
#include "timeline/facts.h"
#include "timeline/walk.h"

#define NOT_GONE INFINITY

/* One chunk's time away. */
struct trip {
    double gone;    /* when its memory is free, or NOT_GONE */
    double fetched; /* when its fetch takes memory */
    uint32_t gap, chunk;
    uint32_t out_place; /* the offload comes before this place */
    bool dirty, stays;
};

/* A gap's trips are consecutive: clean ones, then dirty ones, then the tail's. */
struct passage {
    size_t first, next, end; /* `next` is the first that may still wait for the engine */
    double opened;
    uint32_t next_closing; /* another gap that closes at the same place */
    uint32_t clean;        /* chunks of full size, from the first */
    bool clean_tail;
    bool inherited; /* a later gap sends chunks that this one leaves clean */
};

struct indices {
    size_t *items;
    size_t count, capacity;
};

struct scheduler {
    const struct problem *problem;
    const struct profile *profile;
    uint64_t chunk;
    struct policy policy;
    struct choice *choices;

    struct passage *passages;
    struct trip *trips;
    size_t trip_count;
    uint32_t *first_closing; /* by place */
    double *starts;          /* by place */
    double *reserve;         /* by place, or NULL */
    struct indices offloads; /* trips, as they were sent */
    struct indices fetches;

    struct slack slack;
    struct heap waiting; /* gaps with chunks to copy out */
    struct heap freeing; /* bytes, by when they will be free */
    double engine, unmapper;
    uint32_t out_place; /* of the last copy out */
};

static uint64_t trip_bytes(const struct scheduler *scheduler, const struct trip *trip)
{
    uint64_t rest = scheduler->problem->gaps[trip->gap].size - trip->chunk * scheduler->chunk;
    return rest < scheduler->chunk ? rest : scheduler->chunk;
}

static void note(struct indices *list, size_t index)
{
    XRESERVE(list->items, list->capacity, list->count + 1);
    list->items[list->count++] = index;
}

static void send(struct scheduler *scheduler, struct trip *trip, double time, uint32_t place)
{
    trip->gone = time;
    trip->out_place = place;
    heap_push(&scheduler->freeing, trip->gone, trip_bytes(scheduler, trip));
    note(&scheduler->offloads, (size_t)(trip - scheduler->trips));
}

/* Starts the next copy out. Returns false if none waits. */
static bool copy_next(struct scheduler *scheduler)
{
    for (; scheduler->waiting.count; heap_pop(&scheduler->waiting)) {
        struct passage *passage = &scheduler->passages[scheduler->waiting.items[0].value];
        while (passage->next < passage->end) {
            struct trip *trip = &scheduler->trips[passage->next++];
            if (!trip->dirty)
                continue;
            const struct profile *profile = scheduler->profile;
            double ns = link_copy_ns(&profile->link[TO_HOST], trip_bytes(scheduler, trip));
            /* Unmapping runs ahead of the engine, so it delays only the first copy of a run. */
            scheduler->engine = later(scheduler->engine, passage->opened + profile->unmap_ns) +
                                later(ns, profile->unmap_ns);
            /* It queues behind the copy before it, so it may as well be issued with that one. */
            uint32_t open = scheduler->problem->gaps[trip->gap].open;
            if (scheduler->out_place < open)
                scheduler->out_place = open;
            send(scheduler, trip, scheduler->engine, scheduler->out_place);
            return true;
        }
    }
    return false;
}

static void collect_next(struct scheduler *scheduler)
{
    struct heap_entry freed = heap_pop(&scheduler->freeing);
    slack_give(&scheduler->slack, freed.key, freed.value);
}

static void advance(struct scheduler *scheduler, double time)
{
    while (scheduler->engine < time)
        if (!copy_next(scheduler))
            scheduler->engine = time;
    while (scheduler->freeing.count && scheduler->freeing.items[0].key <= time)
        collect_next(scheduler);
}

/* Lets time pass until BYTES are free, or until no more will be. */
static void await_offloads(struct scheduler *scheduler, uint64_t bytes)
{
    const struct heap *freeing = &scheduler->freeing;
    while (scheduler->slack.total < bytes) {
        if ((!freeing->count || scheduler->engine < freeing->items[0].key) && copy_next(scheduler))
            continue;
        if (!freeing->count)
            return;
        collect_next(scheduler);
    }
}

/* Since when BYTES have been free, once they are. */
static double await_memory(struct scheduler *scheduler, uint64_t bytes)
{
    await_offloads(scheduler, bytes);
    return slack_free_since(&scheduler->slack, bytes);
}

static void add_trip(struct scheduler *scheduler, uint32_t gap, uint32_t chunk, bool dirty,
                     double now)
{
    struct trip *trip = &scheduler->trips[scheduler->trip_count++];
    *trip = (struct trip){.gone = NOT_GONE, .gap = gap, .chunk = chunk, .dirty = dirty};
    if (dirty)
        return;
    scheduler->unmapper = later(scheduler->unmapper, now) + scheduler->profile->unmap_ns;
    send(scheduler, trip, scheduler->unmapper, scheduler->problem->gaps[gap].open);
}

static void open_gap(struct scheduler *scheduler, uint32_t index, double now)
{
    const struct gap *gap = &scheduler->problem->gaps[index];
    struct passage *passage = &scheduler->passages[index];
    struct choice choice = scheduler->choices[index];
    if (gap->previous != NO_GAP) {
        passage->clean = scheduler->passages[gap->previous].clean;
        passage->clean_tail = scheduler->passages[gap->previous].clean_tail;
    }
    uint32_t top = choice.count;
    if (scheduler->policy.trusting && choice.clean > passage->clean && choice.clean > top)
        top = choice.clean - passage->clean < top ? choice.clean : passage->clean + top;
    uint32_t full = (uint32_t)(gap->size / scheduler->chunk);
    top = top < full ? top : full;

    passage->opened = now;
    passage->first = passage->next = scheduler->trip_count;
    for (uint32_t chunk = top - choice.count; chunk < top; chunk++)
        add_trip(scheduler, index, chunk, chunk >= passage->clean, now);
    if (choice.tail)
        add_trip(scheduler, index, full, !passage->clean_tail, now);
    passage->end = scheduler->trip_count;
    if (passage->first == passage->end)
        return;

    double close = gap->fetches ? gap->close : scheduler->problem->stage_count;
    double keys[] = {[NEEDED_FIRST] = close, [IDLE_FIRST] = gap->open, [NEEDED_LAST] = -close};
    heap_push(&scheduler->waiting, keys[scheduler->policy.queueing], index);
    passage->next_closing = scheduler->first_closing[gap->close];
    scheduler->first_closing[gap->close] = index;
}

/* Whether TRIP can be struck out, because nothing has used its memory since it left. */
static bool take_back(struct scheduler *scheduler, const struct trip *trip)
{
    if (trip->gone == NOT_GONE)
        return true;
    uint64_t bytes = trip_bytes(scheduler, trip);
    bool may_pay = !scheduler->problem->gaps[trip->gap].fetches ||
                   (trip->dirty && scheduler->passages[trip->gap].inherited);
    if ((may_pay && scheduler->policy.trusting) || scheduler->slack.total < bytes ||
        slack_free_since(&scheduler->slack, bytes) > trip->gone)
        return false;
    slack_take(&scheduler->slack, trip->gone, bytes);
    return true;
}

/* Settles which of a gap's chunks really left. Those that stay are its last, so that the clean
 * chunks remain the buffer's first. Returns the bytes that left. */
static uint64_t settle(struct scheduler *scheduler, uint32_t index)
{
    struct passage *passage = &scheduler->passages[index];
    struct choice *choice = &scheduler->choices[index];
    struct trip *last = &scheduler->trips[passage->end];
    passage->next = passage->end;
    if (choice->tail) {
        last--;
        last->stays = take_back(scheduler, last);
        choice->tail = !last->stays;
        passage->clean_tail |= choice->tail;
    }
    for (; choice->count && take_back(scheduler, last - 1); choice->count--)
        (--last)->stays = true;
    if (choice->count && passage->clean <= last[-1].chunk)
        passage->clean = last[-1].chunk + 1;
    return choice_bytes(*choice, &scheduler->problem->gaps[index], scheduler->chunk);
}

/* Returns when the last of the gap's chunks is back. */
static double fetch(struct scheduler *scheduler, const struct passage *passage)
{
    double map_ns = scheduler->profile->map_ns, arrived = 0;
    for (size_t index = passage->first; index < passage->end; index++) {
        struct trip *trip = &scheduler->trips[index];
        if (trip->stays)
            continue;
        uint64_t bytes = trip_bytes(scheduler, trip);
        double ns = link_copy_ns(&scheduler->profile->link[TO_DEVICE], bytes);
        double from = later(trip->gone, await_memory(scheduler, bytes));
        trip->fetched = slack_book(&scheduler->slack, from, later(ns, map_ns));
        slack_take(&scheduler->slack, trip->fetched, bytes);
        note(&scheduler->fetches, index);
        /* The step must start after the fetch does, however short the copy. */
        arrived = later(arrived, nextafter(trip->fetched + ns + map_ns, INFINITY));
    }
    return arrived;
}

/* When the step at PLACE, which the program would start at DUE, has all that it needs. */
static double prepare_step(struct scheduler *scheduler, uint32_t place, double due)
{
    const struct stage *stage = &scheduler->problem->stages[place];
    double start = due;
    for (uint32_t index = scheduler->first_closing[place]; index != NO_GAP;
         index = scheduler->passages[index].next_closing)
        if (scheduler->problem->gaps[index].fetches)
            start = later(start, fetch(scheduler, &scheduler->passages[index]));
    if (stage->fresh) {
        double map_ns = scheduler->profile->map_ns;
        uint64_t chunks = (stage->fresh - 1) / scheduler->chunk + 1;
        start = later(start, await_memory(scheduler, stage->fresh) + map_ns);
        start = later(start, (place ? scheduler->starts[place - 1] : 0) + map_ns * (double)chunks);
    }
    if (scheduler->reserve) {
        uint64_t wanted = stage->fresh + (uint64_t)scheduler->reserve[place];
        await_offloads(scheduler, wanted);
        wanted = min_u64(wanted, scheduler->slack.total);
        start = wanted ? later(start, slack_free_since(&scheduler->slack, wanted)) : start;
    }
    if (stage->takes_engine[TO_DEVICE])
        start = slack_book(&scheduler->slack, later(start, scheduler->slack.engine), stage->ns);
    if (stage->takes_engine[TO_HOST]) {
        start = later(start, scheduler->engine);
        scheduler->engine = start + stage->ns;
        scheduler->out_place = place + 1;
    }
    advance(scheduler, start);
    slack_take(&scheduler->slack, start, stage->fresh);
    return start;
}

static void run_steps(struct scheduler *scheduler)
{
    const struct problem *problem = scheduler->problem;
    int64_t spare = 0;
    double end = 0;
    uint32_t opened = 0;
    for (uint32_t place = 0; place <= problem->stage_count; place++) {
        advance(scheduler, end);
        uint64_t not_here = 0;
        for (uint32_t index = scheduler->first_closing[place]; index != NO_GAP;
             index = scheduler->passages[index].next_closing) {
            uint64_t left = settle(scheduler, index);
            not_here += problem->gaps[index].fetches ? 0 : left;
        }
        if (place == problem->stage_count)
            break;
        const struct stage *stage = &problem->stages[place];
        uint64_t freed = (uint64_t)(stage->spare - spare) + stage->fresh;
        slack_give(&scheduler->slack, end, freed - not_here);
        spare = stage->spare;
        for (; opened < problem->gap_count && problem->gaps[opened].open == place; opened++)
            open_gap(scheduler, opened, end);
        advance(scheduler, end);
        scheduler->starts[place] = prepare_step(scheduler, place, end + stage->idle_ns);
        /* Even a step of no length holds its memory for an instant. */
        end = later(scheduler->starts[place] + stage->ns,
                    nextafter(scheduler->starts[place], INFINITY));
    }
}

void moves_append(struct moves *moves, struct move move)
{
    XRESERVE(moves->items, moves->capacity, moves->count + 1);
    struct move *last = &moves->items[moves->count ? moves->count - 1 : 0];
    if (moves->count && last->before == move.before && last->buffer == move.buffer &&
        last->direction == move.direction && last->release == move.release &&
        last->first + last->count == move.first) {
        last->count += move.count;
        return;
    }
    moves->items[moves->count++] = move;
}

static int by_fetch_time(const void *left, const void *right, void *context)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const struct trip *trips = context;
    if (trips[a].fetched != trips[b].fetched)
        return trips[a].fetched < trips[b].fetched ? -1 : 1;
    return a < b ? -1 : 1;
}

static void emit(const struct scheduler *scheduler, const struct trip *trip, uint32_t place,
                 enum direction direction, struct moves *moves)
{
    moves_append(moves, (struct move){.before = order_step_at(scheduler->problem->order, place),
                                      .buffer = scheduler->problem->gaps[trip->gap].buffer,
                                      .first = trip->chunk,
                                      .count = 1,
                                      .direction = direction});
}

static void list_moves(struct scheduler *scheduler, struct moves *moves)
{
    struct indices *offloads = &scheduler->offloads, *fetches = &scheduler->fetches;
    if (fetches->count)
        qsort_r(fetches->items, fetches->count, sizeof *fetches->items, by_fetch_time,
                scheduler->trips);
    size_t next[2] = {0}, fetched = 0; /* among the offloads, the clean ones and the dirty ones */
    moves->count = 0;
    for (uint32_t place = 0; place < scheduler->problem->stage_count; place++) {
        for (int dirty = 0; dirty < 2; dirty++) {
            for (; next[dirty] < offloads->count; next[dirty]++) {
                const struct trip *trip = &scheduler->trips[offloads->items[next[dirty]]];
                if (trip->stays || trip->dirty != dirty)
                    continue;
                if (trip->out_place > place)
                    break;
                emit(scheduler, trip, place, TO_HOST, moves);
            }
        }
        for (; fetched < fetches->count; fetched++) {
            const struct trip *trip = &scheduler->trips[fetches->items[fetched]];
            if (trip->fetched >= scheduler->starts[place])
                break;
            emit(scheduler, trip, place, TO_DEVICE, moves);
        }
    }
}

/* Marks the gaps that later ones inherit from, and returns the most trips that there can be. */
static size_t survey_choices(struct scheduler *scheduler)
{
    size_t trips = 0;
    for (uint32_t index = scheduler->problem->gap_count; index--;) {
        uint32_t previous = scheduler->problem->gaps[index].previous;
        size_t own = scheduler->choices[index].count + (size_t)scheduler->choices[index].tail;
        if (previous != NO_GAP)
            scheduler->passages[previous].inherited = own || scheduler->passages[index].inherited;
        trips += own;
    }
    return trips;
}

void schedule_moves(const struct problem *problem, uint64_t chunk, struct policy policy,
                    struct choice *choices, struct moves *moves)
{
    size_t places = problem->stage_count + (size_t)1;
    struct scheduler scheduler = {
        .problem = problem,
        .profile = problem->profile,
        .chunk = chunk,
        .policy = policy,
        .choices = choices,
        .passages = xcalloc(problem->gap_count, sizeof *scheduler.passages),
        .first_closing = xcalloc(places, sizeof *scheduler.first_closing),
        .reserve = policy.trusting ? reserve_for_fetches(problem, chunk, choices) : NULL,
        .starts = xcalloc(places, sizeof *scheduler.starts),
    };
    scheduler.trips = xcalloc(survey_choices(&scheduler), sizeof *scheduler.trips);
    for (size_t place = 0; place < places; place++)
        scheduler.first_closing[place] = NO_GAP;

    run_steps(&scheduler);
    list_moves(&scheduler, moves);

    free(scheduler.passages);
    free(scheduler.trips);
    free(scheduler.first_closing);
    free(scheduler.starts);
    free(scheduler.reserve);
    free(scheduler.offloads.items);
    free(scheduler.fetches.items);
    free(scheduler.slack.items);
    free(scheduler.waiting.items);
    free(scheduler.freeing.items);
}
