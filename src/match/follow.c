#include "match/follow.h"

#include <stdlib.h>

#include "base/size.h"
#include "match/follower.h"

enum {
    VISITS_PER_STEP = 4, /* what each step pays off of the repairs' debt */
    STRAYS_TRUSTED = 8,  /* for longer than this, the place left says nothing of what is next */
    GUESS_STEPS = 8,
};

static const struct position nowhere = {NONE, false};

static bool index_uses(struct follower *follower)
{
    const struct profile *profile = &follower->plan->profile;
    uint32_t *buffers = calloc(profile->use_count + 1, sizeof *buffers);
    uint32_t *places = calloc(profile->use_count + 1, sizeof *places);
    size_t count = 0;
    for (uint32_t place = 0; buffers && places && place < profile->step_count; place++) {
        const struct step *step = &profile->steps[plan_step_at(follower->plan, place)];
        for (uint32_t i = 0; i < step->use_count; i++) {
            buffers[count] = profile->uses[step->first_use + i].buffer;
            places[count++] = place;
        }
    }
    bool ok = buffers && places &&
              groups_build(&follower->uses, profile->buffer_count, buffers, places, count);
    free(buffers);
    free(places);
    return ok;
}

static bool index_keys(const struct follower *follower, const uint64_t *keys, struct groups *index)
{
    size_t count = follower->plan->profile.step_count;
    uint32_t *buckets = calloc(count + 1, sizeof *buckets);
    if (!buckets)
        return false;
    for (size_t place = 0; place < count; place++)
        buckets[place] = (uint32_t)(keys[plan_step_at(follower->plan, place)] % follower->buckets);
    bool ok = groups_build(index, follower->buckets, buckets, NULL, count);
    free(buckets);
    return ok;
}

static bool prepare_loop(struct follower *follower)
{
    const struct plan *plan = follower->plan;
    const struct outline *outline = &follower->outline;
    size_t buffers = plan->profile.buffer_count;
    struct span iteration = {plan->loop.first, plan->loop.first + plan->loop.steps};
    follower->loop = loop_around(outline, plan->loop.first, plan->loop.steps);
    follower->becomes = calloc(buffers + 1, sizeof *follower->becomes);
    follower->carried = calloc(buffers + 1, sizeof *follower->carried);
    if (!follower->becomes || !follower->carried)
        return false;

    for (uint32_t buffer = 0; buffer < buffers; buffer++)
        follower->becomes[buffer] = buffer;
    for (uint32_t step = 0; step < iteration.end; step++) {
        struct group fresh = groups_at(&outline->fresh, step);
        for (uint32_t i = 0; i < fresh.count; i++) {
            uint32_t buffer = fresh.items[i];
            uint32_t older = loop_carried_as(outline, &follower->loop, iteration.start, buffer);
            follower->becomes[buffer] = older;
            if (older != NONE && older != buffer)
                follower->carried[follower->carried_count++] = buffer;
        }
    }
    return move_index_init(&follower->schedules[true], plan, iteration, &plan->loop.away,
                           &plan->loop.moves);
}

static bool prepare(struct follower *follower)
{
    const struct plan *plan = follower->plan;
    struct span walk = {0, (uint32_t)plan->profile.step_count};
    follower->buckets = 2 * plan->profile.step_count + 1021;
    if (!outline_init(&follower->outline, &plan->profile) ||
        !buffer_map_init(&follower->map, &follower->outline, &follower->loop) ||
        !move_index_init(&follower->schedules[false], plan, walk, &(struct moves){0},
                         &plan->moves) ||
        (plan->loop.steps && !prepare_loop(follower)) || !index_uses(follower) ||
        !index_keys(follower, follower->outline.signatures, &follower->by_signature) ||
        !index_keys(follower, follower->outline.names, &follower->by_name))
        return false;
    follower->fates = malloc(
        max_u64(follower->schedules[false].most_chunks, follower->schedules[true].most_chunks) + 1);
    return follower->fates != NULL;
}

struct follower *follower_new(const struct plan *plan)
{
    struct follower *follower = calloc(1, sizeof *follower);
    if (!follower)
        return NULL;
    follower->plan = plan;
    follower->guess = nowhere;
    follower->taken = NONE;
    if (!prepare(follower)) {
        follower_free(follower);
        return NULL;
    }
    follower->due = move_index_before(&follower->schedules[false], 0);
    return follower;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    outline_free(&follower->outline);
    buffer_map_free(&follower->map);
    move_index_free(&follower->schedules[false]);
    move_index_free(&follower->schedules[true]);
    groups_free(&follower->uses);
    groups_free(&follower->by_signature);
    groups_free(&follower->by_name);
    free(follower->becomes);
    free(follower->carried);
    free(follower->repairs);
    free(follower->fates);
    free(follower);
}

void follower_allocate(struct follower *follower, struct live_buffer *buffer)
{
    /* A program allocates between launches, where places and step numbers agree. */
    bool guessing = follower->strays && follower->guess.place != NONE;
    buffer_map_allocate(&follower->map, buffer,
                        (guessing ? follower->guess : follower->next).place);
}

void follower_release(struct follower *follower, struct live_buffer *buffer)
{
    buffer_map_release(&follower->map, buffer);
    for (size_t i = follower->repairs_given; i < follower->repair_count; i++)
        if (follower->repairs[i].advice.buffer == buffer)
            follower->repairs[i].advice.buffer = NULL;
}

static struct position after(const struct follower *follower, struct position position)
{
    const struct span *iteration = &follower->schedules[true].places;
    if (++position.place == iteration->end && position.steady)
        position.place = iteration->start;
    return position;
}

static bool same_position(struct position a, struct position b)
{
    return a.place == b.place && a.steady == b.steady;
}

/* An extra launch and a missing one can look alike for a few steps, so a guess that lost to TAKEN
 * is kept for as long as its kernels fit. */
static void follow_guess(struct follower *follower, struct position taken,
                         const struct launch *launch)
{
    struct position guess = follower->guess;
    bool alive = guess.place != NONE && !same_position(guess, taken) &&
                 follower->steps - follower->guessed < GUESS_STEPS &&
                 follower_likeness(follower, guess.place, launch) != UNLIKE;
    follower->guess = alive ? after(follower, guess) : nowhere;
}

static void go_round(struct follower *follower)
{
    for (uint32_t i = 0; i < follower->carried_count; i++) {
        uint32_t buffer = follower->carried[i];
        struct live_buffer *live = follower->map.bindings[buffer].live;
        if (live)
            buffer_map_carry(&follower->map, live, follower->becomes[buffer]);
    }
}

static void note_writes(const struct follower *follower, uint32_t number)
{
    const struct profile *profile = &follower->plan->profile;
    const struct step *step = &profile->steps[number];
    for (uint32_t i = 0; i < step->use_count; i++) {
        const struct use *use = &profile->uses[step->first_use + i];
        struct live_buffer *live = follower->map.bindings[use->buffer].live;
        if (live)
            live->written = use->writes;
    }
}

/* Returns whether the launch's buffers have the profile's sizes. */
static bool take(struct follower *follower, const struct fit *fit, const struct launch *launch)
{
    struct position position = fit->position;
    if (fit->turned_at != NONE)
        buffer_map_shift(&follower->map, fit->turned_at, position.place);
    uint32_t number = plan_step_at(follower->plan, position.place);
    struct agreement agreement = buffer_map_learn(&follower->map, number, launch->naming);
    note_writes(follower, number);
    follower->repair_owed |= follower->strays || !same_position(position, follower->next);
    if (follower->repair_owed)
        follower_recover(follower, position, launch);

    follower->taken = position.place;
    follower->strays = 0;
    follow_guess(follower, position, launch);
    follower->next = after(follower, position);
    if (follower->next.place <= position.place)
        go_round(follower);
    follower->due = move_index_before(&follower->schedules[position.steady], follower->next.place);
    return !agreement.resized;
}

static void stray(struct follower *follower, struct position guess, const struct launch *launch)
{
    follower->taken = NONE;
    follower->strays++;
    follower->guessed = follower->steps;
    follower->guess = guess.place == NONE ? nowhere : after(follower, guess);
    follower->due = (struct span){0};
    /* If the guess holds, what this step brings in must not be left without a part. */
    if (guess.place != NONE)
        buffer_map_guess(&follower->map, plan_step_at(follower->plan, guess.place), launch->naming);
}

bool follower_step(struct follower *follower, uint64_t signature, const char *name,
                   struct live_buffer *const *named, size_t count)
{
    struct launch launch = {signature, name, {named, count}};
    follower->steps++;
    follower->repair_count = follower->repairs_given = 0;
    follower->repair_debt -= min_u64(follower->repair_debt, VISITS_PER_STEP);

    for (size_t i = 0; i < count; i++)
        named[i]->written = false;

    bool matched = false;
    struct position guess = nowhere;
    struct fit fit = follower_resync(follower, &launch, &guess);
    bool returns = fit.turned_at != NONE && follower->next.place > follower->loop.kernels.end;
    if (fit.likeness == UNLIKE)
        stray(follower, guess, &launch);
    else
        matched = take(follower, &fit, &launch) && fit.likeness == SAME_SIGNATURE && !returns;
    for (size_t i = 0; i < count; i++)
        named[i]->used = true;
    return matched;
}

struct advice follower_advice(const struct follower *follower, uint32_t buffer, uint32_t first,
                              uint32_t count, enum direction direction)
{
    const struct binding *binding = &follower->map.bindings[buffer];
    uint64_t chunk = follower->plan->chunk;
    /* What a buffer has grown by goes with its last chunk. */
    if (binding->resized && first + count == plan_chunk_count(follower->plan, buffer))
        count =
            (uint32_t)max_u64(first + count, (binding->live->bytes + chunk - 1) / chunk) - first;
    return (struct advice){binding->live, first, count, direction, false, false};
}

bool follower_advise(struct follower *follower, struct advice *advice)
{
    while (follower->repairs_given < follower->repair_count) {
        const struct advice *repair = &follower->repairs[follower->repairs_given++].advice;
        if (repair->buffer) {
            *advice = *repair;
            return true;
        }
    }
    const struct move_index *index = &follower->schedules[follower->next.steady];
    while (follower->due.start < follower->due.end) {
        const struct move *move = &index->moves[follower->due.start++];
        if (follower->map.bindings[move->buffer].live) {
            *advice =
                follower_advice(follower, move->buffer, move->first, move->count, move->direction);
            advice->release = move->release;
            return true;
        }
    }
    return false;
}

uint64_t follower_distance(const struct follower *follower, struct position position,
                           uint32_t buffer)
{
    const struct span *places = &follower->schedules[position.steady].places;
    uint64_t passed = 0;
    uint32_t from = position.place;
    for (int age = 0; buffer != NONE && age <= LOOP_OLDEST_CARRIED; age++, from = places->start) {
        struct group uses = groups_at(&follower->uses, buffer);
        uint32_t rank = group_rank(uses, from);
        if (rank < uses.count && uses.items[rank] < places->end)
            return passed + uses.items[rank] - from;
        if (!position.steady || (from == places->start && follower->becomes[buffer] == buffer))
            break;
        passed += places->end - from;
        buffer = follower->becomes[buffer];
    }
    return UINT64_MAX;
}

uint64_t follower_next_use(const struct follower *follower, const struct live_buffer *buffer)
{
    if (follower->strays > STRAYS_TRUSTED)
        return UINT64_MAX;
    return follower_distance(follower, follower->next, buffer->bound);
}

bool follower_graph_order(const struct follower *follower, uint32_t *nodes, size_t count)
{
    const struct plan *plan = follower->plan;
    if (follower->taken == NONE || count >= plan->profile.step_count - follower->taken)
        return false;
    uint32_t launch = plan_step_at(plan, follower->taken);
    if (plan->profile.steps[launch].kind != STEP_GRAPH ||
        plan->profile.steps[launch].nodes != count)
        return false;

    /* An edited plan may mix other steps in, or number two nodes alike. */
    bool *seen = calloc(count + 1, sizeof *seen);
    size_t filled = 0;
    for (; seen && filled < count; filled++) {
        uint32_t step = plan_step_at(plan, follower->taken + 1 + filled);
        uint32_t node = plan->profile.steps[step].node;
        if (step <= launch || step > launch + count || node >= count || seen[node])
            break;
        seen[node] = true;
        nodes[filled] = node;
    }
    free(seen);
    return filled == count;
}

const struct step *follower_expected(const struct follower *follower)
{
    const struct plan *plan = follower->plan;
    if (follower->strays || follower->next.place == plan->profile.step_count)
        return NULL;
    return &plan->profile.steps[plan_step_at(plan, follower->next.place)];
}

bool follower_may_end(const struct follower *follower)
{
    const struct loop *loop = &follower->loop;
    const struct profile *profile = &follower->plan->profile;
    uint32_t place = follower->next.place;
    if (place == profile->step_count)
        return true;
    if (!loop->period || loop->kernels.end != profile->step_count || place < loop->kernels.start)
        return false;
    /* A recording cut short does not show where an iteration ends. */
    return profile->cut_short || (place > 0 && (loop->kernels.end - place) % loop->turn == 0);
}
