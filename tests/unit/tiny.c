#include "tiny.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "planner/core/random.h"
#include "timeline/facts.h"

enum where { UNUSED, ON_DEVICE, ON_HOST, FREED };

struct piece {
    uint32_t buffer, number, granules;
    enum where where;
    bool clean;
    double ready;
};

struct state {
    const struct profile *profile;
    struct piece pieces[TINY_GRANULES];
    size_t piece_count;
    double pool[TINY_GRANULES]; /* latest first */
    size_t pool_count;
    uint32_t step;
    double now, end, engine[2];
    double run[2]; /* how long each engine's latest run of copies is */
};

static void generate_once(uint64_t *random, struct profile *profile)
{
    /* Scales from 4 KiB to 1 GiB, with steps about as long as copies. */
    uint64_t unit = (uint64_t)4096 << random_below(random, 19);
    double ns = (double)unit / 10;
    *profile = (struct profile){.device.granularity = unit, .fixed = random_below(random, 3000)};
    for (int direction = 0; direction < 2; direction++)
        profile->link[direction] =
            (struct link){random_between(random, 3e9, 3e10), random_below(random, 2) * ns / 8, 0};
    bool made = true;
    for (uint32_t left = TINY_GRANULES; left;) {
        uint32_t granules = left > 1 && !random_below(random, 3) ? 2 : 1;
        uint32_t free =
            random_below(random, 3) ? NO_STEP : 2 + random_below(random, TINY_STEPS - 1);
        made &= profile_add_buffer(
            profile, &(struct buffer){
                         .id = left, .bytes = granules * unit - 7, .free = free, .born = NO_STEP});
        left -= granules;
    }
    for (uint32_t step = 0; step < TINY_STEPS; step++) {
        double length = random_below(random, 8) ? random_between(random, 0, 3 * ns) : 0;
        made &= profile_add_step(profile, &(struct step){.name = "step", .ns = length});
        for (uint32_t uses = 1 + random_below(random, 2); uses--;) {
            uint32_t buffer = random_below(random, (uint32_t)profile->buffer_count);
            if (step < profile->buffers[buffer].free)
                made &= profile_add_use(profile, buffer, random_below(random, 2));
        }
    }
    if (!made)
        abort();
}

void tiny_generate(uint64_t seed, struct plan *plan)
{
    for (*plan = (struct plan){0};; profile_free(&plan->profile)) {
        generate_once(&seed, &plan->profile);
        struct facts facts = facts_of(&plan->profile, NULL);
        uint64_t unit = plan->profile.device.granularity;
        if (facts.peak > facts.minimum) {
            uint32_t halves = (uint32_t)(2 * (facts.peak - facts.minimum) / unit);
            plan->limit = facts.minimum + random_below(&seed, halves) * unit / 2;
            return;
        }
    }
}

void tiny_add_penalties(uint64_t seed, struct plan *plan)
{
    static const double penalties[] = {0.1, 0.3, 0.6, 1, 1, 1, 2.5};
    for (int direction = 0; direction < 2; direction++)
        plan->profile.link[direction].duplex_penalty =
            penalties[random_below(&seed, ARRAY_COUNT(penalties))];
    double shorter = 1 << 2 * random_below(&seed, 4);
    for (size_t step = 0; step < plan->profile.step_count; step++)
        plan->profile.steps[step].ns /= shorter;
}

static bool has_penalties(const struct profile *profile)
{
    return profile->link[0].duplex_penalty > 0 && profile->link[1].duplex_penalty > 0;
}

static struct state begin(const struct plan *plan, uint64_t chunk)
{
    const struct profile *profile = &plan->profile;
    uint64_t unit = profile->device.granularity;
    struct state state = {.profile = profile, .pool_count = (plan->limit - profile->fixed) / unit};
    for (uint32_t buffer = 0; buffer < profile->buffer_count; buffer++) {
        uint64_t left = profile_size(profile, buffer);
        for (uint32_t number = 0; left; number++) {
            uint64_t bytes = left < chunk ? left : chunk;
            state.pieces[state.piece_count++] = (struct piece){
                .buffer = buffer, .number = number, .granules = (uint32_t)(bytes / unit)};
            left -= bytes;
        }
    }
    return state;
}

static void give(struct state *state, const struct piece *piece, double time)
{
    for (uint32_t i = 0; i < piece->granules; i++) {
        size_t at = state->pool_count++;
        for (; at && state->pool[at - 1] < time; at--)
            state->pool[at] = state->pool[at - 1];
        state->pool[at] = time;
    }
}

static bool take(struct state *state, struct piece *piece)
{
    if (state->pool_count < piece->granules)
        return false;
    state->pool_count -= piece->granules;
    piece->ready = fmax(piece->ready, state->pool[state->pool_count]);
    piece->where = ON_DEVICE;
    return true;
}

static const struct use *find_use(const struct profile *profile, uint32_t step, uint32_t buffer)
{
    for (uint32_t i = 0; step < profile->step_count && i < profile->steps[step].use_count; i++)
        if (step_use(profile, step, i).buffer == buffer)
            return &profile->uses[profile->steps[step].first_use + i];
    return NULL;
}

/* The part of DIRECTION's latest run that a copy the other way can still overlap. */
static double open_run(const struct state *state, enum direction direction)
{
    double from = fmax(state->now, state->engine[!direction]);
    return fmax(fmin(state->run[direction], state->engine[direction] - from), 0);
}

/* Returns the end of a copy of NS. */
static double copy(struct state *state, enum direction direction, double start, double ns)
{
    const struct link *link = state->profile->link;
    double *other = &state->engine[!direction];
    double overlap = fmin(start + ns, *other) - fmax(start, *other - state->run[!direction]);
    state->run[direction] = open_run(state, direction);
    if (overlap > 0) {
        ns += overlap * link[direction].duplex_penalty;
        *other += overlap * link[!direction].duplex_penalty;
        state->run[!direction] += overlap * link[!direction].duplex_penalty;
    }
    state->run[direction] += ns;
    return state->engine[direction] = start + ns;
}

static double run_ns(const struct state *state)
{
    return has_penalties(state->profile)
               ? fmax(state->end, fmax(state->engine[0], state->engine[1]))
               : state->end;
}

static bool move(struct state *state, size_t index, enum direction direction)
{
    const struct profile *profile = state->profile;
    struct piece *piece = &state->pieces[index];
    if (direction == TO_DEVICE
            ? piece->where != ON_HOST || !take(state, piece)
            : piece->where != ON_DEVICE || (find_use(profile, state->step, piece->buffer) &&
                                            find_use(profile, state->step - 1, piece->buffer)))
        return false;
    if (direction == TO_DEVICE || !piece->clean) {
        double seconds = (double)(piece->granules * profile->device.granularity) /
                         profile->link[direction].bytes_per_second;
        double start = fmax(fmax(state->now, piece->ready), state->engine[direction]);
        piece->ready =
            copy(state, direction, start, profile->link[direction].latency_ns + seconds * 1e9);
    }
    if (direction == TO_HOST) {
        piece->clean = true;
        piece->where = ON_HOST;
        give(state, piece, fmax(state->now, piece->ready));
    }
    return true;
}

static bool run_step(struct state *state)
{
    const struct profile *profile = state->profile;
    struct piece *end = state->pieces + state->piece_count;
    state->now = state->end;
    for (struct piece *piece = state->pieces; piece < end; piece++) {
        if (!find_use(profile, state->step, piece->buffer))
            continue;
        if (piece->where == ON_HOST || (piece->where == UNUSED && !take(state, piece)))
            return false;
        state->now = fmax(state->now, piece->ready);
    }
    state->end = state->now + profile->steps[state->step].ns;
    for (struct piece *piece = state->pieces; piece < end; piece++) {
        const struct use *use = find_use(profile, state->step, piece->buffer);
        if (use) {
            piece->ready = state->end;
            piece->clean &= !use->writes;
        }
        if (profile->buffers[piece->buffer].free == state->step + 1) {
            if (piece->where == ON_DEVICE)
                give(state, piece, fmax(state->end, piece->ready));
            piece->where = FREED;
        }
    }
    state->step++;
    return true;
}

double tiny_simulate(const struct plan *plan)
{
    struct state state = begin(plan, plan->chunk);
    for (size_t next = 0; state.step < plan->profile.step_count;) {
        for (; next < plan->moves.count && plan->moves.items[next].before == state.step; next++) {
            struct move each = plan->moves.items[next];
            for (size_t index = 0; index < state.piece_count; index++)
                if (state.pieces[index].buffer == each.buffer &&
                    state.pieces[index].number - each.first < each.count &&
                    !move(&state, index, each.direction))
                    return INFINITY;
        }
        if (!run_step(&state))
            return INFINITY;
    }
    return run_ns(&state);
}

/* The steps still to come, after any fetch that one of them is already waiting for. */
static double least_end(const struct state *state)
{
    double end = state->end;
    for (uint32_t step = state->step; step < state->profile->step_count; step++) {
        for (size_t index = 0; index < state->piece_count; index++)
            if (find_use(state->profile, step, state->pieces[index].buffer))
                end = fmax(end, state->pieces[index].ready);
        end += state->profile->steps[step].ns;
    }
    return fmax(end, run_ns(state));
}

static bool twins(const struct piece *a, const struct piece *b)
{
    return a->buffer == b->buffer && a->granules == b->granules && a->where == b->where &&
           a->clean == b->clean && a->ready == b->ready;
}

static uint64_t mix_in(uint64_t hash, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    hash ^= bits;
    return random_next(&hash);
}

/* Hashes of the states explored, of which a newer may displace an older. */
static uint64_t seen[1 << 16];

/* Many sequences of moves lead to one state, the more so as times before `now` are all alike. */
static bool seen_before(const struct state *state, bool fetching)
{
    double now = state->now;
    uint64_t hash = mix_in(mix_in(2 * state->step + fetching, now), state->end);
    hash = mix_in(mix_in(hash, fmax(now, state->engine[0])), fmax(now, state->engine[1]));
    if (has_penalties(state->profile))
        hash = mix_in(mix_in(hash, open_run(state, TO_DEVICE)), open_run(state, TO_HOST));
    for (size_t at = 0; at < state->pool_count; at++)
        hash = mix_in(hash, fmax(now, state->pool[at]));
    for (size_t index = 0; index < state->piece_count; index++) {
        const struct piece *piece = &state->pieces[index];
        hash = mix_in(mix_in(hash, 2 * piece->where + piece->clean), fmax(now, piece->ready));
    }
    uint64_t *slot = &seen[hash % ARRAY_COUNT(seen)];
    bool found = *slot == hash;
    *slot = hash;
    return found;
}

/* Tries every sequence of offloads and then of prefetches before each step. Without penalties, an
 * offload loses nothing by going ahead of a prefetch of another chunk. */
static void explore(const struct state *state, bool fetching, double *best)
{
    if (least_end(state) >= *best * (1 - 1e-12) || seen_before(state, fetching))
        return;
    if (state->step == state->profile->step_count) {
        *best = run_ns(state);
        return;
    }
    struct state next = *state;
    if (run_step(&next))
        explore(&next, false, best);
    for (size_t index = 0; index < state->piece_count; index++) {
        const struct piece *piece = &state->pieces[index];
        bool fetch = piece->where == ON_HOST;
        if ((fetching && !fetch) || (index && twins(piece - 1, piece)))
            continue;
        next = *state;
        if (move(&next, index, fetch ? TO_DEVICE : TO_HOST))
            explore(&next, fetch, best);
    }
}

double tiny_optimum(const struct plan *plan, double known_ns)
{
    for (uint64_t granules = 1; granules <= 2; granules++) {
        struct state state = begin(plan, granules * plan->profile.device.granularity);
        memset(seen, 0, sizeof seen);
        explore(&state, false, &known_ns);
    }
    return known_ns;
}
