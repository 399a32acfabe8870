#include "shim/learn/learner.h"

#include <unistd.h>

#include "shim/call/announce.h"
#include "shim/call/kernel.h"
#include "shim/call/vouch.h"
#include "shim/core/aside.h"
#include "shim/core/exclusion.h"
#include "shim/core/session.h"
#include "shim/learn/cached.h"
#include "shim/learn/held.h"
#include "shim/memory/arena.h"
#include "shim/mover/mover.h"
#include "shim/pager/budget.h"
#include "shim/pager/pager.h"
#include "shim/pager/residency.h"
#include "shim/pager/stall.h"
#include "shim/record/recorder.h"
#include "shim/replay/player.h"

/* A phase is long if it lasts so many iterations of the last, and so many steps. Each that is
 * learned doubles that, so a job that keeps changing phase settles on its longest. */
#define PHASE_ITERATIONS 4
#define PHASE_STEPS 128

/* The wait for other threads' calls, which doubles with each failure. The steps between tries grow
 * fourfold, since a try behind a kernel that never ends takes seconds. */
#define LEAST_WAIT_MS 16
#define MOST_DOUBLINGS 7
#define MOST_FAILURES 24

/* Counts, at some moment. */
struct tally {
    uint64_t steps, served, paged;
};

static struct {
    enum { WATCHING, RECORDING, AWAITING_PLAN, UNABLE } state;
    uint32_t phase;
    uint64_t limit;    /* under which the latest phase began; 0 before the first */
    uint64_t patience; /* the steps of a long phase */
    uint64_t recorded; /* the steps of the latest recording */
    struct tally began, window;
    bool is_due;      /* a long phase has been seen */
    bool is_unproven; /* the plan is from the cache, and has yet to serve for a window */
    bool may_improve; /* the plan is the first from its recording */
    bool is_busy, succeeded;
    unsigned failures;
    uint64_t next_try;
} learner;

static struct tally tally(void)
{
    return (struct tally){shim.stats->steps, player_served(), stats_paged(shim.stats)};
}

static bool has_served_since(struct tally then)
{
    return 2 * (player_served() - then.served) >= shim.stats->steps - then.steps;
}

static void watch_for_phase(uint64_t iteration)
{
    learner.state = WATCHING;
    learner.patience =
        max_u64(learner.patience, max_u64(PHASE_STEPS, PHASE_ITERATIONS * iteration));
    learner.window = tally();
}

/* The player has another plan, or none. */
static void spread_change(void)
{
    const struct plan *plan = player_plan();
    kernels_forget();
    vouch_change_plan();
    pager_expect(plan);
    mover_prepare_store(plan);
}

static void follow(struct plan *plan, bool is_new)
{
    bool loops = plan->loop.steps;
    message("following %s: %s is predicted to take %s, against %s without frugal",
            learner.may_improve ? "a better plan"
            : is_new            ? "a new plan"
                                : "the plan of an earlier run",
            loops ? "an iteration" : "the rest of the run",
            duration_text(loops ? plan->loop.ns : plan->predicted.ns).text,
            duration_text(loops ? plan->loop.baseline_ns : plan->predicted.baseline_ns).text);
    watch_for_phase(plan->loop.steps);
    player_adopt(plan, is_new);
    spread_change();
    shim.learning->followed = shim.learning->place.entry;
    shim.learning->fruitless = 0;
    learner.is_unproven = !is_new;
    learner.may_improve = is_new && !learner.may_improve;
    if (is_new)
        return;
    unlink(session_plan_path());
    held_announce(player_step);
}

static void drop_if_stale(void)
{
    if (!learner.is_unproven || has_served_since(learner.began))
        return;
    cached_drop();
    learner.is_unproven = false;
    learner.phase--;
}

static void record(void)
{
    uint64_t room = pager_reserve_for_code();
    while (!mover_is_idle() && shim_wait_briefly())
        continue;
    /* The link is measured in that room, which the host may yet be able to make. */
    if (room && !mover_is_within(residency_budget())) {
        budget_end_code(room);
        watch_for_phase(0);
        return;
    }
    unlink(session_plan_path());
    bool started = recorder_start(room);
    budget_end_code(room);
    if (!started) {
        recorder_end();
        message("so it can learn no plan, and the job goes on as it was");
        learner.state = UNABLE;
        return;
    }
    player_suspend(true);
    spread_change();
    held_announce(recorder_step);
    learner.state = RECORDING;
}

static void begin_phase(void)
{
    if (!stall_wait_for_device("the work before a recording"))
        return;
    uint64_t limit = shim.stats->limit;
    if (!learner.limit)
        message("the job does not fit in %s, so paging begins", size_text(limit).text);
    else if (!learner.is_due)
        message("the limit is now %s, so it learns again", size_text(limit).text);
    else
        message("the job is in a long phase that no plan serves, so it learns again");
    drop_if_stale();
    learner.patience *= learner.is_due ? 2 : 1;
    learner.limit = limit;
    learner.began = tally();
    learner.is_due = learner.is_unproven = learner.may_improve = false;
    learner.succeeded = true;

    struct plan plan;
    bool may_plan = !cached_bars_plans();
    if (may_plan && cached_read(learner.phase++, &plan))
        follow(&plan, false);
    else if (may_plan && !shim.learning->is_abandoned)
        record();
    else
        learner.state = UNABLE;
}

static void end_recording(void)
{
    recorder_end();
    learner.recorded = shim.stats->steps - learner.began.steps;
    learner.state = AWAITING_PLAN;
}

static void take_answer(void)
{
    struct plan plan = {0};
    if (access(session_plan_path(), F_OK) == 0 && plan_read(session_plan_path(), &plan) &&
        plan.loop.steps && plan.chunk == shim.chunk) {
        follow(&plan, true);
    } else {
        plan_free(&plan);
        learner.may_improve = false;
        shim.learning->fruitless++;
        player_suspend(false);
        spread_change();
        watch_for_phase(learner.recorded);
    }
    learner.succeeded = true;
}

/* A call is described by one plan, or one recording, from its start to its end. So CHANGE is made
 * while there is none; or later, if one is waiting for this thread. */
static void change_alone(void (*change)(void))
{
    if (shim.stats->steps < learner.next_try)
        return;
    learner.succeeded = false;
    if (!announce_has_open_graphs() &&
        exclusion_try(LEAST_WAIT_MS << min_u64(learner.failures, MOST_DOUBLINGS))) {
        CUstreamCaptureMode mode = shim_enter_context();
        if (!announce_has_open_graphs())
            run_aside(change);
        shim_leave_context(mode);
        exclusion_end();
    }
    learner.failures =
        learner.succeeded ? 0 : (unsigned)min_u64(learner.failures + 1, MOST_FAILURES);
    learner.next_try =
        shim.stats->steps + (learner.succeeded ? 0 : (uint64_t)1 << 2 * learner.failures >> 2);
}

/* With the launcher gone, a job can still begin on the plan of an earlier run. */
static bool needs_new_plan(void)
{
    if (learner.limit && shim.learning->is_abandoned)
        return false;
    if (!cached_limit_suits(learner.limit))
        return residency_live() + arena.managed > residency_budget();
    if (shim.stats->steps - learner.window.steps >= learner.patience) {
        bool has_served = has_served_since(learner.window);
        learner.is_due = !has_served && tally().paged > learner.window.paged;
        learner.is_unproven &= !has_served;
        learner.window = tally();
    }
    return learner.is_due;
}

void learner_attend(void)
{
    const struct learning *learning = shim.learning;
    if (learner.is_busy || shim.error || shim.exiting)
        return;
    learner.is_busy = true;
    if (learner.state == RECORDING && (learning->enough >= learning->begun || recorder_is_spent()))
        run_aside(end_recording);
    if (learner.may_improve
            ? learning->improved >= learning->begun
            : learner.state == AWAITING_PLAN && learning->answered >= learning->begun)
        change_alone(take_answer);
    else if (learner.state == WATCHING && needs_new_plan())
        change_alone(begin_phase);
    recorder_stand_by();
    learner.is_busy = false;
}

void learner_finish(void)
{
    drop_if_stale();
}
