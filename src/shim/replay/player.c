#include "shim/replay/player.h"

#include "shim/memory/arena.h"
#include "shim/pager/pins.h"
#include "shim/pager/prefetch.h"
#include "shim/pager/residency.h"
#include "shim/pager/reuse.h"
#include "shim/replay/narrow.h"

/* A chunk that is scaled to another budget stops here: larger ones save next to nothing. */
enum { LARGEST_SCALED_GRANULES = 32 };

static struct {
    struct plan plan;
    bool started;
    uint64_t chunk;          /* or 0 for the default */
    struct advisor *advisor; /* NULL if there is no plan for this device */
    bool is_suspended;
    uint64_t served;
    struct live_step *launching; /* during advisor_step */
    bool off_plan;               /* the last step was */
    struct live_buffer **arguments;
    size_t argument_capacity;
} player;

static uint64_t get_budget(void *context)
{
    (void)context;
    return residency_budget();
}

static uint64_t get_demanded(void *context)
{
    (void)context;
    return shim.stats->demand_bytes;
}

static uint64_t get_room(void *context)
{
    (void)context;
    return pager_room();
}

static uint64_t get_resident(void *context, const struct live_buffer *buffer)
{
    (void)context;
    return ((const struct paged_buffer *)buffer)->device_bytes;
}

static bool has_chunk(void *context, const struct live_buffer *live, uint32_t chunk)
{
    const struct paged_buffer *buffer = (const struct paged_buffer *)live;
    (void)context;
    return chunk < buffer->chunk_count && buffer->chunks[chunk].place == ON_DEVICE;
}

static uint64_t forecast(void *context, const struct live_buffer *live)
{
    const struct live_buffer *whole = live->whole ? live->whole : live;
    const struct paged_buffer *buffer = (const struct paged_buffer *)whole;
    (void)context;
    return live->whole
               ? reuse_chunk_distance(&buffer->chunks[live - whole->chunks], residency_now())
               : reuse_distance(buffer, residency_now());
}

/* Whether the step that is being launched would only fetch BUFFER's chunks again. */
static bool is_about_to_be_used(struct paged_buffer *buffer)
{
    return player.launching && !player.plan.footprints && !player.plan.in_place.count &&
           (working_set_find(&player.launching->working_set, buffer) ||
            working_set_find(step_managed(player.launching), buffer));
}

static enum move_outcome prefetch(struct chunk *chunk, enum cause cause, bool release,
                                  bool may_evict)
{
    const struct live_step *step = player.launching;
    struct eviction eviction = {.next_use = player_next_use(),
                                .spared = step ? &step->working_set : NULL};
    if (step)
        pins_on_wanted(step_managed(step), +1);
    residency_begin_sharing(0);
    enum move_outcome outcome = pager_prefetch(chunk, cause, release, may_evict ? &eviction : NULL);
    residency_end_sharing();
    if (step)
        pins_on_wanted(step_managed(step), -1);
    return outcome;
}

static enum chunk_move move(void *context, const struct live_move *request, bool may_evict)
{
    (void)context;
    struct paged_buffer *buffer = (struct paged_buffer *)request->buffer;
    enum cause cause = advisor_mode(player.advisor) == MODE_REPLAY ? CAUSE_PLANNED : CAUSE_ADAPTED;
    enum move_outcome outcome = MOVE_SKIPPED;
    if (request->first >= buffer->chunk_count)
        return CHUNK_NOT_MOVED;
    struct chunk *chunk = &buffer->chunks[request->first];
    if (request->direction == TO_DEVICE)
        outcome = prefetch(chunk, cause, request->release, may_evict);
    else if (!is_about_to_be_used(buffer))
        outcome = pager_offload(chunk, cause);
    return outcome == MOVE_STARTED   ? CHUNK_MOVED
           : outcome == MOVE_NO_ROOM ? CHUNK_NO_ROOM
                                     : CHUNK_NOT_MOVED;
}

bool player_load(void)
{
    static char name[PATH_MAX], path[2 * PATH_MAX];
    if (!*shim.settings->plan || shim.status->planned)
        return true;
    if (!session_expand(shim.settings->plan, name))
        return false;
    snprintf(path, sizeof path, "%s/%s", shim.settings->folder, name);
    if (!plan_read(*name == '/' ? name : path, &player.plan) ||
        !session_host_suffices(&player.plan, shim.settings->host_limit))
        return false;
    shim.status->planned = true;
    return true;
}

const struct plan *player_plan(void)
{
    static const struct plan none;
    return player.is_suspended ? &none : &player.plan;
}

static bool is_following(void)
{
    return player.advisor && !player.is_suspended;
}

static uint64_t next_use(const struct paged_buffer *buffer)
{
    return player.advisor ? advisor_next_use(player.advisor, &buffer->live) : 0;
}

next_use_function *player_next_use(void)
{
    return is_following() && advisor_mode(player.advisor) != MODE_OFF ? next_use : NULL;
}

static void diverge(const char *name, uint64_t step)
{
    struct stats *stats = shim.stats;
    if (!stats->divergences++) {
        stats->first_divergence = step;
        snprintf(stats->first_divergence_name, sizeof stats->first_divergence_name, "%s", name);
    }
}

/* The moves are of no use for a budget that is far from the plan's, and neither is their chunk. */
static void fit_to_budget(struct plan *plan)
{
    uint64_t planned = plan->limit - min_u64(plan->limit, plan->profile.fixed);
    uint64_t budget = shim.stats->limit - min_u64(shim.stats->limit, plan->profile.fixed);
    /* What fits the device besides need not be page-locked. */
    plan->predicted.host -= min_u64(plan->predicted.host, budget - min_u64(budget, planned));
    if (!planned || plan->profile.ranges || (budget / 2 < planned && budget > planned / 2))
        return;
    double scaled = (double)plan->chunk * (double)budget / (double)planned;
    uint64_t largest = max_u64(plan->chunk, LARGEST_SCALED_GRANULES * shim.granularity);
    plan->chunk =
        round_up(scaled < (double)largest ? (uint64_t)scaled + 1 : largest, shim.granularity);
    plan->moves.count = plan->in_place.count = plan->loop.moves.count = plan->loop.evicted.count =
        0;
}

/* The driver keeps managed memory on the host by itself, so only plain buffers need the store. */
static void fit_store(struct plan *plan)
{
    uint64_t plain = 0;
    bool any_managed = false;
    for (size_t i = 0; i < plan->profile.buffer_count; i++) {
        any_managed |= plan->profile.buffers[i].managed;
        plain += plan->profile.buffers[i].managed ? 0 : profile_size(&plan->profile, i);
    }
    if (any_managed)
        plan->predicted.host = min_u64(plan->predicted.host, plain);
}

static bool start_advisor(void)
{
    fit_store(&player.plan);
    player.advisor = advisor_new(&player.plan, (struct pager_view){.limit = shim.stats->limit,
                                                                   .demanded = get_demanded,
                                                                   .budget = get_budget,
                                                                   .room = get_room,
                                                                   .resident = get_resident,
                                                                   .has_chunk = has_chunk,
                                                                   .forecast = forecast,
                                                                   .move = move});
    return shim_have_memory(player.advisor);
}

uint64_t player_start(void)
{
    struct plan *plan = &player.plan;
    if (!shim.status->planned || player.started)
        return player.chunk;
    player.started = true;
    if (plan->chunk % shim.granularity) {
        message("the plan's chunk of %s does not suit this device's granularity of %s, so buffers "
                "are paged on demand; profile again on this device",
                size_text(plan->chunk).text, size_text(shim.granularity).text);
        diverge("the plan is for another device", 0);
        return 0;
    }
    fit_to_budget(plan);
    start_advisor();
    shim.status->needs_ranges = plan_needs_ranges(plan);
    if (shim.status->needs_ranges) {
        message("the plan does not know which parts of its pools each kernel needs, so buffers are "
                "paged on demand");
        /* The pager is to act just as with no plan, and so may not expect or vouch for anything. */
        plan->predicted = (struct predicted){0};
        plan->profile.kernel_count = plan->moves.count = 0;
        return 0;
    }
    return player.chunk = plan->chunk;
}

static int by_id(const void *id, const void *buffer)
{
    return compare_u64(*(const uint32_t *)id, ((const struct buffer *)buffer)->id);
}

/* A recording lists its buffers in the order of their numbers. */
static uint32_t find_recorded(const struct paged_buffer *live)
{
    const struct profile *profile = &player.plan.profile;
    const struct buffer *found =
        bsearch(&live->id, profile->buffers, profile->buffer_count, sizeof *found, by_id);
    return found ? (uint32_t)(found - profile->buffers) : NONE;
}

void player_adopt(struct plan *plan, bool joins_loop)
{
    for (struct paged_buffer *buffer = arena.all; buffer; buffer = buffer->all_next)
        player_release(buffer);
    advisor_free(player.advisor);
    plan_free(&player.plan);
    player.plan = *plan;
    player.chunk = plan->chunk;
    player.started = true;
    *plan = (struct plan){0};
    if (!start_advisor())
        return;
    player_suspend(false);
    if (joins_loop)
        advisor_join_loop(player.advisor);
    for (struct paged_buffer *buffer = arena.all; buffer; buffer = buffer->all_next) {
        if (joins_loop)
            advisor_adopt(player.advisor, &buffer->live, find_recorded(buffer));
        else
            player_allocate(buffer);
    }
}

void player_suspend(bool suspends)
{
    player.is_suspended = suspends;
    shim.status->planned = is_following();
    for (struct paged_buffer *buffer = arena.all; buffer; buffer = buffer->all_next)
        buffer->live.written = false;
}

uint64_t player_served(void)
{
    return player.served;
}

void player_set_limit(uint64_t limit)
{
    if (player.advisor)
        advisor_set_limit(player.advisor, limit);
}

bool player_needs_soon(uint64_t bytes)
{
    return !is_following() || advisor_needs_soon(player.advisor, bytes);
}

void player_allocate(struct paged_buffer *buffer)
{
    if (player.advisor)
        advisor_allocate(player.advisor, &buffer->live);
}

void player_release(struct paged_buffer *buffer)
{
    if (player.advisor)
        advisor_release(player.advisor, &buffer->live);
}

void player_advance(void)
{
    if (is_following())
        advisor_advance(player.advisor);
}

static void count_step(const struct live_step *step, bool on_plan)
{
    enum plan_mode mode = advisor_mode(player.advisor);
    if (step->is_held)
        return;
    shim.stats->matched += on_plan;
    player.served += on_plan && !step->is_stranger;
    shim.stats->adapted_steps += mode == MODE_ADAPT;
    shim.stats->unadvised_steps += mode == MODE_OFF;
    if (!on_plan && !player.off_plan)
        diverge(step->name->text, step->number);
    player.off_plan = !on_plan;
}

void player_step(struct live_step *step)
{
    size_t count = step_managed(step)->count + step->working_set.count, listed = 0;
    if (!is_following() ||
        !shim_have_memory(ARRAY_RESERVE(player.arguments, player.argument_capacity, count)))
        return;
    STEP_EACH_OPERAND (operand, set, step) {
        operand->buffer->live.offsets = (struct offsets){operand->offsets, operand->offset_count};
        player.arguments[listed++] = &operand->buffer->live;
    }
    struct launch_view launch = {
        step->signature, step->name->text, {player.arguments, count}, step->bytes};
    player.launching = step;
    count_step(step, advisor_step(player.advisor, &launch));
    player.launching = NULL;
    /* The pager would give up the stored copies of all of a buffer that is said to be written. */
    for (size_t i = 0; advisor_mode(player.advisor) == MODE_OFF && i < count; i++)
        player.arguments[i]->written = false;

    if (!step_runs_kernels(step)) {
        narrow_passing(player.advisor);
        return;
    }
    if (step->working_set.unvouched)
        narrow_add_hidden(player.advisor, step);
    if (player.plan.profile.ranges)
        narrow_to_footprints(step, player.plan.speculate);
    narrow_in_place(player.advisor, step);
}

bool player_graph_order(uint32_t *nodes, size_t count)
{
    return is_following() && follower_graph_order(advisor_follower(player.advisor), nodes, count);
}

void player_note_end(void)
{
    shim.status->ended_early = player.advisor && !shim.settings->learn && !player.off_plan &&
                               !follower_may_end(advisor_follower(player.advisor));
}
