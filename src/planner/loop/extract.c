#include "planner/loop/extract.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/schedule/list_scheduler.h"
#include "timeline/facts.h"

/* A simulation runs this many steps, within these numbers of copies, and times the second half. */
enum { SIMULATED_STEPS = 2000, FEWEST_COPIES = 4, MOST_COPIES = 24 };

/* The cutter compares which chunks are evicted at two steps one iteration apart. */
enum side { EARLY = 1, LATE = 2 };

struct cutter {
    const struct unrolled *unrolled;
    struct groups dying; /* by step: the buffers freed right before it */
    size_t *offsets;     /* by buffer, in `evicted` */
    uint8_t *evicted; /* by chunk: the sides at which it is evicted; EARLY's under unrolled_next */
    struct cursor {
        uint32_t step; /* the first whose moves have not been made */
        size_t move;
    } early, late;
};

static void mark(struct cutter *cutter, enum side side, struct move move)
{
    uint32_t buffer = side == EARLY ? unrolled_next(cutter->unrolled, move.buffer) : move.buffer;
    for (uint32_t chunk = move.first; chunk < move.first + move.count; chunk++) {
        uint8_t *sides = &cutter->evicted[cutter->offsets[buffer] + chunk];
        *sides = (uint8_t)(move.direction == TO_HOST ? *sides | side : *sides & ~side);
    }
}

static void pass_frees(struct cutter *cutter, enum side side, uint32_t step)
{
    struct group dying = groups_at(&cutter->dying, step);
    for (uint32_t i = 0; i < dying.count; i++) {
        uint32_t chunks = plan_chunk_count(&cutter->unrolled->plan, dying.items[i]);
        mark(cutter, side, (struct move){step, dying.items[i], 0, chunks, TO_DEVICE, false});
    }
}

/* Takes SIDE to where step STEP is about to start. */
static void advance(struct cutter *cutter, enum side side, uint32_t step)
{
    const struct moves *moves = &cutter->unrolled->plan.moves;
    struct cursor *cursor = side == EARLY ? &cutter->early : &cutter->late;
    for (; cursor->step <= step; cursor->step++) {
        pass_frees(cutter, side, cursor->step);
        for (; cursor->move < moves->count && moves->items[cursor->move].before == cursor->step;
             cursor->move++)
            mark(cutter, side, moves->items[cursor->move]);
    }
}

static void cutter_init(struct cutter *cutter, const struct unrolled *unrolled)
{
    const struct profile *profile = &unrolled->plan.profile;
    *cutter = (struct cutter){
        .unrolled = unrolled,
        .offsets = xcalloc(profile->buffer_count + 1, sizeof *cutter->offsets),
    };
    uint32_t *frees = xcalloc(profile->buffer_count, sizeof *frees);
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        frees[buffer] = profile->buffers[buffer].free;
        cutter->offsets[buffer + 1] =
            cutter->offsets[buffer] + plan_chunk_count(&unrolled->plan, buffer);
    }
    cutter->evicted = xcalloc(cutter->offsets[profile->buffer_count], sizeof *cutter->evicted);
    if (!groups_build(&cutter->dying, profile->step_count, frees, NULL, profile->buffer_count))
        xalloc_die();
    free(frees);
}

static void cutter_free(struct cutter *cutter)
{
    groups_free(&cutter->dying);
    free(cutter->offsets);
    free(cutter->evicted);
}

static uint32_t period_of(const struct unrolled *unrolled)
{
    return unrolled->iteration->places.end - unrolled->iteration->places.start;
}

/* MOVE, of the unrolled plan, as one of the loop. */
static struct move move_in_loop(const struct unrolled *unrolled, struct move move)
{
    const struct iteration *iteration = unrolled->iteration;
    uint32_t offset = move.before - unrolled->start, period = period_of(unrolled);
    move.buffer = unrolled_role(unrolled, offset / period, move.buffer);
    move.before = plan_step_at(iteration->plan, iteration->places.start + offset % period);
    return move;
}

/* Adds a move before STEP for each chunk whose sides, under MASK, are SIDES. */
static void add_chunks(const struct cutter *cutter, uint8_t mask, uint8_t sides, uint32_t step,
                       enum direction direction, struct moves *moves)
{
    const struct plan *plan = &cutter->unrolled->plan;
    for (uint32_t buffer = 0; buffer < plan->profile.buffer_count; buffer++)
        for (uint32_t chunk = 0; chunk < plan_chunk_count(plan, buffer); chunk++)
            if ((cutter->evicted[cutter->offsets[buffer] + chunk] & mask) == sides)
                moves_append(moves,
                             move_in_loop(cutter->unrolled,
                                          (struct move){step, buffer, chunk, 1, direction, false}));
}

static void add_to_loop(const struct unrolled *unrolled, size_t from, size_t to,
                        struct moves *moves)
{
    for (size_t i = from; i < to; i++)
        moves_append(moves, move_in_loop(unrolled, unrolled->plan.moves.items[i]));
}

void cycle_cut(const struct unrolled *unrolled, struct plan_loop *loop)
{
    uint32_t period = period_of(unrolled),
             cut = unrolled->start + (unrolled->copies - 1) * period / 2;
    uint32_t boundary = cut + period - (cut - unrolled->start) % period;
    struct cutter cutter;
    cutter_init(&cutter, unrolled);
    advance(&cutter, EARLY, cut);
    advance(&cutter, LATE, boundary - 1);
    pass_frees(&cutter, LATE, boundary);
    add_chunks(&cutter, LATE, LATE, boundary, TO_HOST, &loop->evicted);

    /* The iteration's start comes from after the boundary, and its end from before. */
    size_t at_boundary = cutter.late.move;
    advance(&cutter, LATE, cut + period);
    add_to_loop(unrolled, at_boundary, cutter.late.move, &loop->moves);
    add_chunks(&cutter, EARLY | LATE, EARLY, cut + period, TO_HOST, &loop->moves);
    add_chunks(&cutter, EARLY | LATE, LATE, cut + period, TO_DEVICE, &loop->moves);
    add_to_loop(unrolled, cutter.early.move, at_boundary, &loop->moves);
    cutter_free(&cutter);
}

/* MOVE, of the loop, in copy COPY. It loses the chunks that its buffer has only at some ages. */
static struct move move_in_copy(const struct unrolled *unrolled, uint32_t copy, struct move move)
{
    move.buffer = unrolled_buffer(unrolled, copy, move.buffer);
    uint32_t chunks = plan_chunk_count(&unrolled->plan, move.buffer);
    move.count = (uint32_t)min_u64(move.count, chunks - min_u64(chunks, move.first));
    return move;
}

/* Evicts each buffer of the start-up as soon as it is written, and then fetches back what the
 * loop expects to find: the only order that is sure to fit. */
static void add_start_up(struct unrolled *unrolled, const struct moves *evicted)
{
    struct plan *plan = &unrolled->plan;
    struct cutter cutter;
    cutter_init(&cutter, unrolled);
    for (size_t i = 0; i < evicted->count; i++)
        if (unrolled->iteration->roles[evicted->items[i].buffer].kind >= ROLE_LASTING)
            mark(&cutter, LATE, move_in_copy(unrolled, 0, evicted->items[i]));
    uint32_t last = unrolled->start - 1;
    for (uint32_t step = 0; step < last; step++) {
        uint32_t buffer = step_use(&plan->profile, step, 0).buffer;
        moves_append(&plan->moves, (struct move){step + 1, buffer, 0,
                                                 plan_chunk_count(plan, buffer), TO_HOST, false});
    }
    for (uint32_t step = 0; step < last; step++) {
        uint32_t buffer = step_use(&plan->profile, step, 0).buffer;
        for (uint32_t chunk = 0; chunk < plan_chunk_count(plan, buffer); chunk++)
            if (!cutter.evicted[cutter.offsets[buffer] + chunk])
                moves_append(&plan->moves, (struct move){last, buffer, chunk, 1, TO_DEVICE, true});
    }
    cutter_free(&cutter);
}

static void add_copies(struct unrolled *unrolled, const struct moves *moves, uint32_t copies)
{
    const struct iteration *iteration = unrolled->iteration;
    uint32_t period = period_of(unrolled), first = iteration->places.start;
    uint32_t *offsets = xcalloc(period, sizeof *offsets);
    for (uint32_t offset = 0; offset < period; offset++)
        offsets[plan_step_at(iteration->plan, first + offset) - first] = offset;
    for (uint32_t copy = 0; copy < copies; copy++) {
        for (size_t i = 0; i < moves->count; i++) {
            struct move move = move_in_copy(unrolled, copy, moves->items[i]);
            move.before = unrolled->start + copy * period + offsets[move.before - first];
            moves_append(&unrolled->plan.moves, move);
        }
    }
    free(offsets);
}

struct stopwatch {
    uint32_t from; /* the last step before the timed ones */
    double start, end;
    uint64_t host;
    uint64_t moved[2];
    double chunks;
};

static void watch_copy(void *context, const struct copy_event *event)
{
    struct stopwatch *watch = context;
    watch->chunks++;
    if (event->before > watch->from && event->copied)
        watch->moved[event->direction] += event->bytes;
}

static void watch_step(void *context, const struct step_event *event)
{
    struct stopwatch *watch = context;
    if (event->place == watch->from)
        watch->start = event->end;
    watch->end = event->end;
    if (event->place > watch->from)
        watch->host = max_u64(watch->host, event->host);
}

bool cycle_simulate(const struct iteration *iteration, const struct plan_loop *loop,
                    struct cycle_cost *cost, struct timeline_fault *fault)
{
    const struct plan *plan = iteration->plan;
    uint64_t idle = 0, idle_evicted = 0;
    for (size_t buffer = 0; buffer < plan->profile.buffer_count; buffer++)
        if (iteration->roles[buffer].kind == ROLE_IDLE)
            idle += profile_size(&plan->profile, buffer);
    for (size_t i = 0; i < loop->evicted.count; i++) {
        const struct move *move = &loop->evicted.items[i];
        if (iteration->roles[move->buffer].kind == ROLE_IDLE)
            idle_evicted += plan_chunk_bytes(plan, move->buffer, move->first, move->count);
    }

    uint32_t timed =
        (uint32_t)min_u64(MOST_COPIES, max_u64(FEWEST_COPIES, SIMULATED_STEPS / loop->steps)) / 2;
    struct unrolled unrolled;
    unrolled_init(&unrolled, iteration, 2 * timed, idle - idle_evicted);
    add_start_up(&unrolled, &loop->evicted);
    add_copies(&unrolled, &loop->moves, 2 * timed);

    struct stopwatch watch = {.from = unrolled.start + timed * loop->steps - 1};
    struct predicted predicted;
    bool valid = timeline_simulate(&unrolled.plan,
                                   &(struct timeline_observer){watch_step, watch_copy, &watch},
                                   &predicted, fault);
    if (valid)
        *cost = (struct cycle_cost){round((watch.end - watch.start) / timed),
                                    watch.host + idle_evicted,
                                    {watch.moved[0] / timed, watch.moved[1] / timed},
                                    watch.chunks + (double)(unrolled.plan.profile.step_count +
                                                            unrolled.plan.profile.use_count)};
    plan_free(&unrolled.plan);
    return valid;
}
