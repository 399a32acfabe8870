#include "planner/lp/first_order.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "planner/core/critical_path.h"
#include "timeline/simulation.h"

/* Regrets from the first rounds, which are far from the optimum, decay within about this many. */
#define WARM_UP_ROUNDS 30.0
/* Thousands of long intervals see nearly the same prices, and would oscillate together. So a longer
 * interval takes smaller steps, and its gain in one round is capped at MOST_GAIN times the cost of
 * copying a byte. */
#define INERTIA_PER_STEP 0.03
#define MOST_GAIN 30
/* The penalty takes effect only after some rounds, even if the time has converged. */
#define LEAST_ROUNDS 200
#define ROUNDS_PER_CHECK 25
/* Below this a share of the paths counts as none, which keeps clear of slow subnormal numbers. */
#define NEGLIGIBLE 1e-30

/* A mixed choice between a default and two alternatives, with the sum of its regrets. */
struct strategy3 {
    double share[2], regret;
};

/* The same with one alternative. */
struct strategy2 {
    double share, regret;
};

/* Where the longest path comes from, in each engine of one stage. */
struct path_strategy {
    struct strategy2 out;  /* the engine's own backlog, or the previous step */
    struct strategy3 step; /* the previous step, the wait for memory, or the wait for a fetch */
    struct strategy3 in;   /* the engine's own backlog, or memory held by the step or by offloads */
    struct strategy2 lack; /* whether the link's totals pay for memory that the step lacks */
};

/* What else lengthens a stage whose uses may stay, and what the paths then charge those uses. */
struct in_place_path {
    struct strategy2 room;
    struct strategy3 link;
    double prices[2][2]; /* the last and the mean, by enum direction: for a nanosecond of traffic */
};

/* Whether an interval evicts a byte, if it is dirty and if it is clean. */
struct decision {
    struct strategy2 dirty, clean;
};

/* The dual prices that a mix of paths gives at one stage. */
struct price {
    double engine[2]; /* the share of the paths that wait for each engine */
    double memory;    /* nanoseconds for a byte held from here on, up to a constant */
};

/* The gain from a byte of an interval and the intervals that inherit from it, if it starts dirty
 * and if it starts clean. */
struct worth {
    double dirty, clean;
    double stay; /* what an evicted byte gains by staying at the next use */
};

struct first_order {
    const struct problem *problem;
    struct costs costs;
    unsigned round;
    double fade, least_path_regret;
    struct strategy3 longest; /* a path, or the link's total in one direction or the other */
    struct path_strategy *paths;
    struct decision *decisions;
    struct in_place_path *in_place_paths; /* these two only if some use may stay */
    struct strategy2 *stays;              /* by interval: whether a byte on the host does */
    double penalty;
    struct load *loads;
    struct price *prices, *mean_prices;
    struct share *shares, *mean_shares;
    struct worth *worths;
    double mean_constant; /* the paths' length if nothing is evicted */
};

static double positive(double value)
{
    return value > 0 ? value : 0;
}

/* Learns that the alternative gains GAIN over the default. Returns the new choice's gain. */
static double strategy2_learn(struct strategy2 *strategy, double gain, double fade, double least)
{
    double regret = later(strategy->regret * fade, least), expected = strategy->share * gain;
    double stay = positive((1 - strategy->share) * regret - expected);
    double go = positive(strategy->share * regret + gain - expected);
    strategy->regret = stay + go;
    strategy->share = go > NEGLIGIBLE * stay ? go / strategy->regret : 0;
    return strategy->share * gain;
}

static double strategy3_learn(struct strategy3 *strategy, double first, double second, double fade,
                              double least)
{
    double regret = later(strategy->regret * fade, least);
    double expected = strategy->share[0] * first + strategy->share[1] * second;
    double stay = positive((1 - strategy->share[0] - strategy->share[1]) * regret - expected);
    double one = positive(strategy->share[0] * regret + first - expected);
    double two = positive(strategy->share[1] * regret + second - expected);
    strategy->regret = stay + one + two;
    double scale = strategy->regret > 0 ? 1 / strategy->regret : 0;
    strategy->share[0] = one * scale > NEGLIGIBLE ? one * scale : 0;
    strategy->share[1] = two * scale > NEGLIGIBLE ? two * scale : 0;
    return strategy->share[0] * first + strategy->share[1] * second;
}

/* Adds to SHARE the bytes that stay at the use before interval INDEX. Those that were clean may
 * have been dropped anyway, and the others copied. */
static void play_stay(struct first_order *game, uint32_t index, struct share *share)
{
    const struct interval *interval = &game->problem->intervals[index];
    uint32_t before = game->problem->stays[index].before;
    share->stays = game->stays[index].share *
                   (before == NO_INTERVAL ? (double)interval->size : game->shares[before].evicted);
    bool inherits = interval->previous != NO_INTERVAL;
    const struct decision *decision = &game->decisions[index];
    double added = share->stays * (1 - (inherits ? decision->clean : decision->dirty).share);
    share->evicted += added;
    share->clean += inherits ? 0 : added;
    costs_add_stay(&game->costs, index, share->stays, game->loads);
}

static void play_intervals(struct first_order *game, double weight)
{
    memset(game->loads, 0, (game->problem->stage_count + (size_t)1) * sizeof *game->loads);
    for (uint32_t index = 0; index < game->problem->interval_count; index++) {
        const struct interval *interval = &game->problem->intervals[index];
        double clean =
            interval->previous == NO_INTERVAL ? 0 : game->shares[interval->previous].clean;
        double copied = ((double)interval->size - clean) * game->decisions[index].dirty.share;
        struct share share = {copied + clean * game->decisions[index].clean.share, clean + copied,
                              0};
        if (problem_stay(game->problem, index)) {
            play_stay(game, index, &share);
            copied = share.clean - clean;
        }
        costs_add_load(&game->costs, index, share.evicted, copied, game->loads);
        game->shares[index] = share;
        struct share *mean = &game->mean_shares[index];
        mean->evicted += weight * (share.evicted - mean->evicted);
        mean->clean += weight * (share.clean - mean->clean);
        mean->stays += weight * (share.stays - mean->stays);
    }
}

/* A wait_rule by which the path player learns, and then waits as its mixed strategy says. */
static inline double learn_path(void *context, uint32_t place, enum wait_point point, double first,
                                double second)
{
    struct first_order *game = context;
    struct path_strategy *strategy = &game->paths[place];
    if (point == WAIT_OUT || point == WAIT_LACK || point == WAIT_ROOM)
        return strategy2_learn(point == WAIT_OUT    ? &strategy->out
                               : point == WAIT_LACK ? &strategy->lack
                                                    : &game->in_place_paths[place].room,
                               first, game->fade, game->least_path_regret);
    return strategy3_learn(point == WAIT_STEP ? &strategy->step
                           : point == WAIT_IN ? &strategy->in
                                              : &game->in_place_paths[place].link,
                           first, second, game->fade, game->least_path_regret);
}

/* Prices the work in place at PLACE, whose length counts for the share LASTING of the paths, while
 * ENGINES, by enum direction, are on each copy engine. Returns the share that follows the link. */
static double price_in_place(struct first_order *game, uint32_t place, double lasting,
                             const double engines[2], double weight)
{
    struct in_place_path *path = &game->in_place_paths[place];
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        double price =
            game->longest.share[direction] + lasting * path->link.share[direction] +
            (game->problem->stages[place].takes_engine[direction] ? 0 : engines[direction]);
        path->prices[false][direction] = price;
        path->prices[true][direction] += weight * (price - path->prices[true][direction]);
    }
    return lasting * (path->link.share[TO_DEVICE] + path->link.share[TO_HOST]);
}

/* Follows the paths back from where the engines end. */
static void set_prices(struct first_order *game, double weight)
{
    const struct pass pass = pass_of(&game->costs);
    const struct stage *stages = game->problem->stages;
    const uint32_t count = game->problem->stage_count;
    const double *totals = game->longest.share, link = totals[TO_DEVICE] + totals[TO_HOST];
    double out = 0, in = 0, memory = 0;
    double constant = pass.backwards ? (1 - link) * stages[0].idle_ns : 0;
    for (uint32_t turn = count; turn--;) {
        uint32_t place = pass_place(pass, count, turn), entry = place + pass.backwards;
        const struct stage *stage = &stages[place];
        const struct path_strategy *path = &game->paths[place];
        double held = in * path->in.share[0], backed_up = in * path->in.share[1];
        in = positive(in - held - backed_up);
        out += backed_up * pass.coupling;
        double step = positive(1 - link - in - out);
        double lasting = step + (stage->takes_engine[pass.out] ? out : 0) +
                         (stage->takes_engine[pass.in] ? in : 0);
        double lacking = link * path->lack.share * lack_ns(&game->costs, stage);
        if (stage->may_stay) {
            double engines[2];
            engines[pass.in] = in;
            engines[pass.out] = out;
            lasting -= price_in_place(game, place, lasting, engines, weight);
            lacking += step * game->in_place_paths[place].room.share * stage->dearest_ns;
        }
        constant += stage->ns * lasting + link * stage_stopped_ns(stage);

        double crowded = step * path->step.share[0], starved = step * path->step.share[1];
        double byte = (held + backed_up) * game->costs.rate[pass.in] +
                      crowded * game->costs.rate[pass.out] + lacking;
        constant += (step - crowded - starved) * stages[entry].idle_ns;
        constant -= byte * game->costs.slack[place];
        memory += pass.sign * byte;
        in = in + starved > NEGLIGIBLE ? in + starved : 0;
        out = out + crowded > NEGLIGIBLE ? out + crowded : 0;

        struct price *price = &game->prices[entry], *mean = &game->mean_prices[entry];
        for (enum direction way = TO_DEVICE; way <= TO_HOST; way++) {
            price->engine[way] =
                (way == pass.in ? in : out) + totals[way] + game->costs.duplex * totals[!way];
            mean->engine[way] += weight * (price->engine[way] - mean->engine[way]);
        }
        price->memory = memory;
        mean->memory += weight * (memory - mean->memory);
        out -= out * path->out.share;
    }
    game->mean_constant += weight * (constant - game->mean_constant);
}

/* What STRATEGY gains from an alternative that offers GAIN: at best, or after it has LEARNed. */
static inline double answer(struct strategy2 *strategy, double gain, double most, double fade,
                            double least, bool learn)
{
    return learn ? strategy2_learn(strategy, gain < most ? gain : most, fade, least)
                 : positive(gain);
}

/* What a byte gains by staying at the use before interval INDEX, apart from that interval. */
static double gain_of_stay(const struct first_order *game, const struct price *prices,
                           uint32_t index, double penalty)
{
    const struct stay *stay = &game->problem->stays[index];
    const struct price *step = &prices[stay->place];
    const double *traffic = game->in_place_paths[stay->place].prices[prices == game->mean_prices];
    double gain = step[0].memory - step[1].memory;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        gain += (step[direction == TO_HOST].engine[direction] + penalty) *
                    game->costs.rate[direction] * costs_spared(&game->costs, index, direction) -
                (traffic[direction] + STAY_PENALTY * penalty) * stay->byte_ns[direction];
    return gain;
}

/* What the intervals gain against PRICES: at best, or with LEARN, after updating their decisions.
 */
static inline double answer_prices(struct first_order *game, const struct price *prices, bool learn)
{
    const double penalty = learn ? game->penalty : 0, fade = game->fade;
    const double rate = later(game->costs.rate[TO_DEVICE], game->costs.rate[TO_HOST]),
                 most = MOST_GAIN * rate;
    double total = 0;
    for (uint32_t index = game->problem->interval_count; index--;) {
        const struct interval *interval = &game->problem->intervals[index];
        const struct price *open = &prices[interval->open], *close = &prices[interval->close];
        double in = game->costs.rate[TO_DEVICE] * game->costs.slowness[index][TO_DEVICE];
        double out = game->costs.rate[TO_HOST] * game->costs.slowness[index][TO_HOST];
        struct worth worth = game->worths[index];
        double clean =
            open->memory - close->memory - (close->engine[TO_DEVICE] + penalty) * in + worth.stay;
        double dirty = clean - (open->engine[TO_HOST] + penalty) * out + worth.clean - worth.dirty;

        struct decision *decision = &game->decisions[index];
        double least = INERTIA_PER_STEP * rate * (interval->close - interval->open);
        double gained_clean = answer(&decision->clean, clean, most, fade, least, learn);
        double gained_dirty = answer(&decision->dirty, dirty, most, fade, least, learn);
        bool inherits = interval->previous != NO_INTERVAL;
        if (inherits) {
            game->worths[interval->previous].clean = worth.clean + gained_clean;
            game->worths[interval->previous].dirty = worth.dirty + gained_dirty;
        } else {
            total += (worth.dirty + gained_dirty) * (double)interval->size;
        }

        const struct stay *stay = problem_stay(game->problem, index);
        if (!stay)
            continue;
        /* A byte that stays is evicted afterwards, whatever the interval would have chosen. */
        double gain = gain_of_stay(game, prices, index, penalty) +
                      (inherits ? clean - gained_clean : dirty - gained_dirty);
        gain =
            answer(&game->stays[index], gain, most, fade, least + INERTIA_PER_STEP * rate, learn);
        if (stay->before != NO_INTERVAL)
            game->worths[stay->before].stay = gain;
        else
            total += gain * (double)interval->size;
    }
    return total;
}

static void play_round(struct first_order *game, unsigned played)
{
    double round = ++game->round;
    /* Weighs round N as about N to the fourth power, so that the means forget early play. */
    double weight = 5 / (played + 5.0);
    game->fade = round * round / (round * round + WARM_UP_ROUNDS);
    play_intervals(game, weight);
    struct engines ends = {0};
    engines_run(&ends, &game->costs, game->loads, learn_path, game);
    if (game->costs.duplex > 0)
        strategy3_learn(&game->longest, ends.link[TO_DEVICE] - ends.now,
                        ends.link[TO_HOST] - ends.now, game->fade, game->least_path_regret);
    set_prices(game, weight);
    answer_prices(game, game->prices, true);
}

void first_order_solve(struct first_order *game, struct relaxation_task task, struct effort *effort,
                       struct relaxation *relaxation)
{
    const struct problem *problem = game->problem;
    costs_set(&game->costs, task.costs);
    game->penalty = problem->stays && task.costs.penalises_copies ? COPY_PENALTY : TIE_PENALTY;
    /* A strategy whose regrets have vanished would flip completely on the slightest gain. */
    double granule_ns = game->costs.rate[TO_DEVICE] * (double)problem->profile->device.granularity;
    game->least_path_regret = later(problem->baseline_ns / problem->stage_count, 1e-3 * granule_ns);
    relaxation->ns = INFINITY;
    relaxation->lower_ns = problem->baseline_ns;
    for (unsigned played = 0, rounds = (unsigned)task.work + 1; played < rounds;) {
        play_round(game, played++);
        bool more = effort_allows(effort, "solving the relaxation", (double)played / rounds);
        if (more && played < rounds && played % ROUNDS_PER_CHECK)
            continue;
        double dual = game->mean_constant - answer_prices(game, game->mean_prices, false);
        double ns = critical_path_ns(&game->costs, game->mean_shares, NULL);
        if (ns <= relaxation->ns * (1 + task.tolerance / 4))
            memcpy(relaxation->shares, game->mean_shares,
                   problem->interval_count * sizeof *game->shares);
        relaxation->ns = fmin(relaxation->ns, ns);
        relaxation->lower_ns = later(relaxation->lower_ns, dual);
        bool converged = relaxation->ns <= relaxation->lower_ns * (1 + task.tolerance);
        if (!more || (converged && played >= LEAST_ROUNDS))
            break;
    }
}

struct first_order *first_order_new(const struct problem *problem)
{
    size_t stages = problem->stage_count + (size_t)1, intervals = problem->interval_count;
    struct first_order *game = xcalloc(1, sizeof *game);
    *game = (struct first_order){
        .problem = problem,
        .paths = xcalloc(stages, sizeof *game->paths),
        .decisions = xcalloc(intervals, sizeof *game->decisions),
        .loads = xcalloc(stages, sizeof *game->loads),
        .prices = xcalloc(stages, sizeof *game->prices),
        .mean_prices = xcalloc(stages, sizeof *game->mean_prices),
        .shares = xcalloc(intervals, sizeof *game->shares),
        .mean_shares = xcalloc(intervals, sizeof *game->mean_shares),
        .worths = xcalloc(intervals, sizeof *game->worths),
    };
    if (problem->stays) {
        game->in_place_paths = xcalloc(stages, sizeof *game->in_place_paths);
        game->stays = xcalloc(intervals, sizeof *game->stays);
    }
    costs_init(&game->costs, problem);
    return game;
}

void first_order_free(struct first_order *game)
{
    costs_free(&game->costs);
    free(game->paths);
    free(game->decisions);
    free(game->in_place_paths);
    free(game->stays);
    free(game->loads);
    free(game->prices);
    free(game->mean_prices);
    free(game->shares);
    free(game->mean_shares);
    free(game->worths);
    free(game);
}
