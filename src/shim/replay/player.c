#include "shim/replay/player.h"

#include <inttypes.h>

#include "shim/pager/pins.h"
#include "shim/pager/prefetch.h"

static struct plan plan;
static struct follower *follower;
static struct advice held_up; /* what is left of it; no buffer if there is none */
static bool on_plan = true, knows_next_use;

bool player_load(void)
{
    char name[PATH_MAX], path[2 * PATH_MAX];
    if (!*shim.settings->plan || shim.status->planned)
        return true;
    if (!session_expand(shim.settings->plan, name))
        return false;
    snprintf(path, sizeof path, "%s/%s", shim.settings->folder, name);
    if (!plan_read(*name == '/' ? name : path, &plan) ||
        !session_host_suffices(&plan, shim.settings->host_limit))
        return false;
    follower = follower_new(&plan);
    shim.status->planned = follower;
    return shim_have_memory(follower);
}

const struct plan *player_plan(void)
{
    return &plan;
}

static uint64_t next_use(const struct paged_buffer *buffer)
{
    return follower_next_use(follower, &buffer->live);
}

next_use_function *player_next_use(void)
{
    return knows_next_use ? next_use : NULL;
}

static void diverge(const char *name, uint64_t step)
{
    struct stats *stats = shim.stats;
    if (!stats->divergences++) {
        stats->first_divergence = step;
        snprintf(stats->first_divergence_name, sizeof stats->first_divergence_name, "%s", name);
    }
}

uint64_t player_start(void)
{
    if (follower && plan.chunk % shim.granularity) {
        message("the plan's chunk of %s does not suit this device's granularity of %s, so buffers "
                "are paged on demand; profile again on this device",
                size_text(plan.chunk).text, size_text(shim.granularity).text);
        follower_free(follower);
        follower = NULL;
        diverge("the plan is for another device", 0);
    }
    return follower ? plan.chunk : 0;
}

bool player_needs_soon(uint64_t bytes)
{
    const struct profile *profile = &plan.profile;
    const struct step *coming = follower ? follower_expected(follower) : NULL;
    for (uint32_t i = 0; coming && i < coming->use_count; i++) {
        const struct buffer *buffer =
            &profile->buffers[profile->uses[coming->first_use + i].buffer];
        if (buffer->bytes == bytes && buffer->born == coming - profile->steps)
            return true;
    }
    return !coming;
}

void player_allocate(struct paged_buffer *buffer)
{
    if (follower)
        follower_allocate(follower, &buffer->live);
}

void player_release(struct paged_buffer *buffer)
{
    if (held_up.buffer == &buffer->live)
        held_up.buffer = NULL;
    if (follower)
        follower_release(follower, &buffer->live);
}

/* False if a prefetch found no room; ADVICE is then what is left. */
static bool carry_out(struct advice *advice, const struct eviction *eviction)
{
    struct paged_buffer *buffer = (struct paged_buffer *)advice->buffer;
    for (; advice->count && advice->first < buffer->chunk_count; advice->first++, advice->count--) {
        struct chunk *chunk = &buffer->chunks[advice->first];
        if (advice->direction == TO_HOST)
            pager_offload(chunk);
        else if (pager_prefetch(chunk, advice->release, eviction) == MOVE_NO_ROOM)
            return false;
    }
    return true;
}

static bool have_advice(void)
{
    if (!held_up.buffer && !follower_advise(follower, &held_up))
        held_up.buffer = NULL;
    return held_up.buffer;
}

/* A prefetch without room waits: the plan may count on a free that the program is about to make. */
void player_advance(void)
{
    while (follower && have_advice() && carry_out(&held_up, NULL))
        held_up.buffer = NULL;
}

static void insist(const struct live_step *step, bool only_for_now)
{
    struct eviction eviction = {.next_use = player_next_use(), .spared = &step->working_set};
    pins_on_wanted(&step->working_set, +1);
    while (have_advice() && (held_up.now || !only_for_now)) {
        carry_out(&held_up, &eviction);
        held_up.buffer = NULL;
    }
    pins_on_wanted(&step->working_set, -1);
}

void player_step(const struct live_step *step)
{
    static struct live_buffer **named;
    static size_t capacity;
    if (!follower || !shim_have_memory(ARRAY_RESERVE(named, capacity, step->working_set.count)))
        return;
    insist(step, false);

    for (size_t i = 0; i < step->working_set.count; i++)
        named[i] = &step->working_set.items[i].buffer->live;
    bool matched =
        follower_step(follower, step->signature, step->name->text, named, step->working_set.count);
    shim.stats->matched += matched;
    if (!matched && on_plan)
        diverge(step->name->text, step->number);
    on_plan = matched;
    knows_next_use = follower_expected(follower);
    insist(step, true);
}

bool player_graph_order(uint32_t *nodes, size_t count)
{
    return follower && follower_graph_order(follower, nodes, count);
}

void player_note_end(void)
{
    shim.status->ended_early = follower && on_plan && !follower_may_end(follower);
}
