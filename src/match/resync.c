/* Decides where in the plan a launch belongs, in a bounded number of comparisons. */
#include <string.h>

#include "base/size.h"
#include "match/follower.h"

enum {
    SEARCH_REACH = 6,      /* entries each side of the expected place, in each list searched */
    SEARCH_BUFFERS = 3,    /* named buffers whose uses are searched */
    STEPS_PER_SEARCH = 32, /* in the long run, so that a program which never settles stays cheap */
    SEARCHES_ON_CREDIT = 256,
    MOST_OVERRULES = 4, /* a swap causes two */
    CALM_STEPS = 64,    /* without one, after which they are forgotten; more in a long loop */
};

struct search {
    struct follower *follower;
    const struct launch *launch;
    enum likeness wanted;
    struct fit best;
    uint64_t distance; /* of the best */
};

enum likeness follower_likeness(const struct follower *follower, uint32_t place,
                                const struct launch *launch)
{
    const struct plan *plan = follower->plan;
    if (place >= plan->profile.step_count)
        return UNLIKE;
    const struct step *step = &plan->profile.steps[plan_step_at(plan, place)];
    if (step->signature && step->signature == launch->signature)
        return SAME_SIGNATURE;
    if (!step->name || !launch->name || strcmp(step->name, launch->name) != 0)
        return UNLIKE;
    return step->signature ? SAME_NAME : SAME_SIGNATURE;
}

/* FROM is the fit's `turned_at`. */
static struct fit fit_at(struct follower *follower, struct position position,
                         const struct launch *launch, uint32_t from)
{
    struct fit fit = {position, follower_likeness(follower, position.place, launch), {0}, from};
    int64_t shift = from == NONE ? 0 : (int64_t)position.place - from;
    if (fit.likeness != UNLIKE)
        fit.agreement = buffer_map_compare(
            &follower->map, plan_step_at(follower->plan, position.place), launch->naming, shift);
    return fit;
}

static bool better(const struct fit *a, const struct fit *b)
{
    if (a->likeness != b->likeness)
        return a->likeness > b->likeness;
    if (a->agreement.conflicts != b->agreement.conflicts)
        return a->agreement.conflicts < b->agreement.conflicts;
    return a->agreement.same > b->agreement.same;
}

static bool flawless(const struct fit *fit)
{
    return fit->likeness == SAME_SIGNATURE && !fit->agreement.conflicts;
}

static void consider(struct follower *follower, struct position position,
                     const struct launch *launch, uint32_t from, struct fit *best)
{
    struct fit fit = fit_at(follower, position, launch, from);
    if (better(&fit, best))
        *best = fit;
}

/* The program may go round again where the profiled run left the loop, or leave where it went
 * round. */
static void consider_turns(struct follower *follower, struct position from,
                           const struct launch *launch, struct fit *best)
{
    const struct loop *loop = &follower->loop;
    uint32_t place = from.place, first = follower->plan->loop.first;
    if (!loop->period || place < loop->kernels.start || place > loop->kernels.end)
        return;
    if (!from.steady && place >= loop->repeated.end)
        consider(follower, (struct position){first + (place - first) % loop->period, true}, launch,
                 place, best);

    /* Leaving part-way through a period changes which buffer is which, so that is believed only
     * on the word of a kernel. */
    uint32_t stride = best->likeness == SAME_SIGNATURE ? loop->period : loop->turn;
    const uint32_t exits[] = {loop->repeated.end, loop->kernels.end};
    for (size_t i = exits[0] == exits[1]; i < 2; i++)
        if (place < exits[i] && (exits[i] - place) % stride == 0)
            consider(follower, (struct position){exits[i], false}, launch, place, best);
}

static void search_place(struct search *search, uint32_t place)
{
    struct follower *follower = search->follower;
    const struct loop *loop = &follower->loop;
    struct position position = {place, false};
    uint32_t from = follower->next.place;
    uint64_t ahead = place - from, behind = from - place;
    if (follower->next.steady && place >= loop->repeated.start && place < loop->repeated.end) {
        /* Once past the profiled iterations, one stands for them all. */
        if (place - follower->plan->loop.first >= loop->period)
            return;
        position.steady = true;
        ahead = (place + loop->period - from) % loop->period;
        behind = loop->period - ahead;
    }
    if (follower_likeness(follower, place, search->launch) < search->wanted)
        return;

    /* Launches go missing more often than they come again. */
    uint64_t distance = min_u64(ahead, 2 * behind);
    struct fit fit = fit_at(follower, position, search->launch, NONE);
    if (better(&fit, &search->best) ||
        (!better(&search->best, &fit) && distance < search->distance)) {
        search->best = fit;
        search->distance = distance;
    }
}

static void search_list(struct search *search, struct group places)
{
    const struct follower *follower = search->follower;
    int64_t rank = group_rank(places, follower->next.place), start = 0, end = 0;
    if (follower->next.steady) {
        start = group_rank(places, follower->schedules[true].places.start);
        end = group_rank(places, follower->schedules[true].places.end);
    }
    for (int64_t i = rank - SEARCH_REACH; i < rank + SEARCH_REACH; i++) {
        /* Past either end of the iteration lie both its other end and the rest of the plan. */
        int64_t wrapped = i < start ? i + end - start : i - (end - start);
        if (i >= 0 && i < places.count)
            search_place(search, places.items[i]);
        if ((i < start || i >= end) && wrapped >= start && wrapped < end)
            search_place(search, places.items[wrapped]);
    }
}

/* The best of the nearest places with the launch's kernel, and of those with its buffers. */
static struct fit search_plan(struct follower *follower, const struct launch *launch)
{
    struct search search = {
        follower, launch, SAME_SIGNATURE, {.position.place = NONE, .turned_at = NONE}, 0};
    follower->search_paid = max_u64(follower->search_paid, follower->steps);
    if (follower->search_paid - follower->steps > (uint64_t)SEARCHES_ON_CREDIT * STEPS_PER_SEARCH)
        return search.best;
    search_list(&search, groups_at(&follower->by_signature, launch->signature % follower->buckets));
    if (search.best.likeness == UNLIKE) {
        search.wanted = SAME_NAME;
        search_list(&search,
                    groups_at(&follower->by_name, name_key(launch->name) % follower->buckets));
    }
    if (search.best.likeness == UNLIKE)
        return search.best;

    follower->search_paid += STEPS_PER_SEARCH;
    for (size_t i = 0, searched = 0; i < launch->naming.count && searched < SEARCH_BUFFERS; i++) {
        uint32_t buffer = launch->naming.buffers[i]->bound;
        if (buffer != NONE) {
            search_list(&search, groups_at(&follower->uses, buffer));
            searched++;
        }
    }
    return search.best;
}

/* Notes that a launch had the expected kernel and other buffers. If that keeps happening, it is
 * the bindings that are wrong, and only trusting the kernels again can mend them. */
static bool bindings_hold(struct follower *follower)
{
    uint64_t calm = max_u64(CALM_STEPS, 2 * (uint64_t)follower->loop.period);
    if (follower->steps - follower->last_overrule > calm)
        follower->overrules = 0;
    follower->last_overrule = follower->steps;
    if (++follower->overrules < MOST_OVERRULES)
        return true;
    follower->overrules = 0;
    buffer_map_doubt(&follower->map);
    return false;
}

struct fit follower_resync(struct follower *follower, const struct launch *launch,
                           struct position *guess)
{
    struct fit best = fit_at(follower, follower->next, launch, NONE);
    if (!flawless(&best))
        consider_turns(follower, follower->next, launch, &best);
    /* What looked like the epilogue may have been a checkpoint. */
    if (!flawless(&best) && follower->next.place > follower->loop.kernels.end)
        consider_turns(follower, (struct position){follower->loop.repeated.end, false}, launch,
                       &best);
    if (follower->guess.place != NONE && (follower->strays || !flawless(&best))) {
        consider(follower, follower->guess, launch, NONE, &best);
        if (!flawless(&best))
            consider_turns(follower, follower->guess, launch, &best);
    }
    /* Conflicts say nothing where the buffers are about to change parts. */
    bool rotated = best.turned_at != NONE &&
                   ((int64_t)best.position.place - best.turned_at) % follower->loop.period;
    if (flawless(&best) || (rotated && best.likeness == SAME_SIGNATURE))
        return best;

    /* A flawed fit stands unless it shares no buffer, or the launch plainly belongs elsewhere. */
    struct fit found = search_plan(follower, launch);
    bool elsewhere = better(&found, &best) && !found.agreement.conflicts &&
                     found.agreement.same >= best.agreement.same;
    if (best.likeness != UNLIKE && !elsewhere && (best.agreement.same || !best.agreement.conflicts))
        return best;
    if (best.likeness == SAME_SIGNATURE && !bindings_hold(follower))
        return best;
    *guess = found.position;
    return (struct fit){.likeness = UNLIKE};
}
