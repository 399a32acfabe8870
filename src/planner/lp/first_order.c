#include "planner/lp/first_order.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "timeline/walk.h"

/* The optimum is degenerate. Charging each copy this share of its time breaks ties toward fewer
 * bytes moved; the bound is reckoned without it. */
#define PENALTY 2e-5
/* Regrets from the first rounds, when both sides play wildly, fade within about this many. */
#define WARM_UP_ROUNDS 30.0
/* Thousands of long intervals see nearly the same prices, and would swing together. So an interval
 * turns more slowly the longer it is, and learns no more from one round than this many times a
 * byte's copy, however short of memory the steps were. */
#define INERTIA_PER_STEP 0.03
#define MOST_GAIN 30
/* The penalty needs some rounds to tell, even when the time is settled. */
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
struct junction {
    struct strategy2 out;  /* the engine's own backlog, or the previous step */
    struct strategy3 step; /* the previous step, the wait for memory, or the wait for a fetch */
    struct strategy3 in;   /* the engine's own backlog, or memory held by the step or by offloads */
};

/* Whether a byte leaves in one interval, if it is dirty and if it is clean. */
struct decision {
    struct strategy2 dirty, clean;
};

/* What the intervals put on one stage. */
struct load {
    double ns[2]; /* of copies, by enum direction: those due before it and those that may begin */
    double freed; /* the change in the bytes away */
};

/* What a mix of paths charges at one stage. */
struct price {
    double engine[2]; /* the share of the paths that wait for each engine */
    double memory;    /* nanoseconds for a byte held from here on, up to a constant */
};

/* The gain from a byte of an interval and the intervals that inherit from it, by how the byte
 * enters. */
struct worth {
    double dirty, clean;
};

struct game {
    const struct problem *problem;
    double rate[2];       /* nanoseconds a byte, by enum direction */
    float (*slowness)[2]; /* by interval: how much longer its own bytes take */
    double margin;
    unsigned round;
    double fade, least_path_regret;
    struct junction *junctions;
    struct decision *decisions;
    struct load *loads;
    struct price *prices, *mean_prices;
    struct share *shares, *mean_shares;
    struct worth *worths;
    double mean_constant; /* the paths' length if nothing evicted */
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

static void add_load(struct game *game, uint32_t index, double evicted, double copied)
{
    const struct interval *interval = &game->problem->intervals[index];
    game->loads[interval->open].freed += evicted;
    game->loads[interval->open].ns[TO_HOST] +=
        copied * game->rate[TO_HOST] * game->slowness[index][TO_HOST];
    game->loads[interval->close].freed -= evicted;
    game->loads[interval->close].ns[TO_DEVICE] +=
        evicted * game->rate[TO_DEVICE] * game->slowness[index][TO_DEVICE];
}

static void clear_loads(struct game *game)
{
    memset(game->loads, 0, (game->problem->stage_count + (size_t)1) * sizeof *game->loads);
}

static void play_intervals(struct game *game, double weight)
{
    clear_loads(game);
    for (uint32_t index = 0; index < game->problem->interval_count; index++) {
        const struct interval *interval = &game->problem->intervals[index];
        double clean =
            interval->previous == NO_INTERVAL ? 0 : game->shares[interval->previous].clean;
        double copied = ((double)interval->size - clean) * game->decisions[index].dirty.share;
        struct share share = {copied + clean * game->decisions[index].clean.share, clean + copied};
        add_load(game, index, share.evicted, copied);
        game->shares[index] = share;
        struct share *mean = &game->mean_shares[index];
        mean->evicted += weight * (share.evicted - mean->evicted);
        mean->clean += weight * (share.clean - mean->clean);
    }
}

/* Offloads and fetches mirror each other: with time reversed, a fetch begins when its interval
 * opens and an offload must end before its interval closes. The engines are exact when the `out`
 * role has the slower link, so they are walked backwards if the link is faster outward. */
struct course {
    bool backwards;
    enum direction out, in;
    double sign;
    double coupling; /* how much of a delay in `out` reaches the copies that wait for its memory */
};

static struct course course_of(const struct game *game)
{
    const struct link *link = game->problem->profile->link;
    bool backwards = link[TO_HOST].bytes_per_second > link[TO_DEVICE].bytes_per_second;
    enum direction out = backwards ? TO_DEVICE : TO_HOST, in = backwards ? TO_HOST : TO_DEVICE;
    return (struct course){backwards, out, in, backwards ? -1 : 1,
                           fmin(1, game->rate[in] / game->rate[out])};
}

/* The length of the paths under the present loads: of the longest, or with LEARN, of the mix that
 * the junctions arrive at. `out` is when the offloads so far end, and `in` is the earliest time
 * from which fetches for later steps could have run unbroken. Memory that a step lacks counts as
 * a copy out and back, which is never less than making room would cost. */
static inline double run_engines(struct game *game, bool learn)
{
    const struct course course = course_of(game);
    const struct stage *stages = game->problem->stages;
    const uint32_t count = game->problem->stage_count;
    const double rate_in = game->rate[course.in], rate_out = game->rate[course.out];
    const double fade = game->fade, least = game->least_path_regret;
    double now = 0, out = 0, in = 0, away = 0;
    for (uint32_t turn = 0; turn < count; turn++) {
        uint32_t place = course.backwards ? count - 1 - turn : turn,
                 entry = place + course.backwards;
        const struct stage *stage = &stages[place];
        const struct load *load = &game->loads[entry];
        struct junction *junction = &game->junctions[place];
        away += course.sign * load->freed;
        double room = (double)stage->spare - game->margin + away;

        out +=
            learn ? strategy2_learn(&junction->out, now - out, fade, least) : positive(now - out);
        out += load->ns[course.out];
        in += load->ns[course.in];
        now += stages[entry].idle_ns;
        double first = out - room * rate_out - now, second = in - now;
        now += learn ? strategy3_learn(&junction->step, first, second, fade, least)
                     : positive(later(first, second));
        now += stage->ns;
        out += stage->takes_engine[course.out] ? stage->ns : 0;
        in += stage->takes_engine[course.in] ? stage->ns : 0;
        first = now - room * rate_in - in;
        second = first + course.coupling * (out - now);
        in += learn ? strategy3_learn(&junction->in, first, second, fade, least)
                    : positive(later(first, second));
    }
    return now + (course.backwards ? stages[0].idle_ns : 0);
}

/* Follows the paths back from where the engines end. */
static void set_prices(struct game *game, double weight)
{
    const struct course course = course_of(game);
    const struct stage *stages = game->problem->stages;
    const uint32_t count = game->problem->stage_count;
    double out = 0, in = 0, memory = 0, constant = course.backwards ? stages[0].idle_ns : 0;
    for (uint32_t turn = count; turn--;) {
        uint32_t place = course.backwards ? count - 1 - turn : turn,
                 entry = place + course.backwards;
        const struct stage *stage = &stages[place];
        const struct junction *junction = &game->junctions[place];
        double held = in * junction->in.share[0], backed_up = in * junction->in.share[1];
        in = positive(in - held - backed_up);
        out += backed_up * course.coupling;
        double step = positive(1 - in - out);
        constant += stage->ns * (step + (stage->takes_engine[course.out] ? out : 0) +
                                 (stage->takes_engine[course.in] ? in : 0));

        double crowded = step * junction->step.share[0], starved = step * junction->step.share[1];
        double byte = (held + backed_up) * game->rate[course.in] + crowded * game->rate[course.out];
        constant += (step - crowded - starved) * stages[entry].idle_ns;
        constant -= byte * ((double)stage->spare - game->margin);
        memory += course.sign * byte;
        in = in + starved > NEGLIGIBLE ? in + starved : 0;
        out = out + crowded > NEGLIGIBLE ? out + crowded : 0;

        struct price *price = &game->prices[entry], *mean = &game->mean_prices[entry];
        price->engine[course.in] = in;
        price->engine[course.out] = out;
        price->memory = memory;
        mean->engine[course.in] += weight * (in - mean->engine[course.in]);
        mean->engine[course.out] += weight * (out - mean->engine[course.out]);
        mean->memory += weight * (memory - mean->memory);
        out -= out * junction->out.share;
    }
    game->mean_constant += weight * (constant - game->mean_constant);
}

/* What the intervals gain against PRICES: at best, or with LEARN, as the decisions come to stand.
 */
static inline double answer_prices(struct game *game, const struct price *prices, bool learn)
{
    const double penalty = learn ? PENALTY : 0, fade = game->fade;
    const double rate = later(game->rate[TO_DEVICE], game->rate[TO_HOST]), most = MOST_GAIN * rate;
    double total = 0;
    for (uint32_t index = game->problem->interval_count; index--;) {
        const struct interval *interval = &game->problem->intervals[index];
        const struct price *open = &prices[interval->open], *close = &prices[interval->close];
        double in = game->rate[TO_DEVICE] * game->slowness[index][TO_DEVICE];
        double out = game->rate[TO_HOST] * game->slowness[index][TO_HOST];
        struct worth worth = game->worths[index];
        double clean = open->memory - close->memory - (close->engine[TO_DEVICE] + penalty) * in;
        double dirty = clean - (open->engine[TO_HOST] + penalty) * out + worth.clean - worth.dirty;

        struct decision *decision = &game->decisions[index];
        if (learn) {
            double least = INERTIA_PER_STEP * rate * (interval->close - interval->open);
            worth.clean +=
                strategy2_learn(&decision->clean, clean < most ? clean : most, fade, least);
            worth.dirty +=
                strategy2_learn(&decision->dirty, dirty < most ? dirty : most, fade, least);
        } else {
            worth.clean += positive(clean);
            worth.dirty += positive(dirty);
        }
        if (interval->previous != NO_INTERVAL)
            game->worths[interval->previous] = worth;
        else
            total += worth.dirty * (double)interval->size;
    }
    return total;
}

static double mean_shares_ns(struct game *game)
{
    clear_loads(game);
    for (uint32_t index = 0; index < game->problem->interval_count; index++) {
        uint32_t previous = game->problem->intervals[index].previous;
        const struct share *share = &game->mean_shares[index];
        add_load(game, index, share->evicted,
                 share->clean - (previous == NO_INTERVAL ? 0 : game->mean_shares[previous].clean));
    }
    return run_engines(game, false);
}

/* With BOUNDING, no copy is taken to be slower than it must be, nor than the rate at which time in
 * a engine is turned into bytes. */
static void set_rates(struct game *game, uint64_t chunk, bool bounding)
{
    const struct problem *problem = game->problem;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        const struct link *link = &problem->profile->link[direction];
        double rate = problem_byte_ns(problem, direction, chunk, chunk);
        game->rate[direction] = rate;
        for (uint32_t index = 0; index < problem->interval_count; index++) {
            const struct interval *interval = &problem->intervals[index];
            double own = problem_byte_ns(problem, direction, interval->size, chunk);
            if (bounding && chunk)
                own = fmin(rate, link_copy_ns(link, interval->size) / (double)interval->size) *
                      (1 - FLT_EPSILON);
            game->slowness[index][direction] =
                direction == TO_HOST || interval->fetches ? (float)(own / rate) : 0;
        }
    }
    /* A choice whose regrets have vanished would swing fully on the slightest gain. */
    double granule_ns = game->rate[TO_DEVICE] * (double)problem->profile->device.granularity;
    game->least_path_regret = later(problem->baseline_ns / problem->stage_count, 1e-3 * granule_ns);
}

static void play_round(struct game *game, unsigned played)
{
    double round = ++game->round;
    /* Weighs round N as about N to the fourth power, so that the means forget early play. */
    double weight = 5 / (played + 5.0);
    game->fade = round * round / (round * round + WARM_UP_ROUNDS);
    play_intervals(game, weight);
    run_engines(game, true);
    set_prices(game, weight);
    answer_prices(game, game->prices, true);
}

void first_order_solve(struct relaxation *relaxation, struct relax_terms terms,
                       struct effort *effort)
{
    struct game *game = relaxation->game;
    double lower = game->problem->baseline_ns;
    set_rates(game, terms.chunk, terms.bounding);
    game->margin = (double)terms.margin;
    relaxation->ns = INFINITY;
    for (unsigned played = 0; played < terms.rounds;) {
        play_round(game, played++);
        bool more = effort_allows(effort, "solving the relaxation", (double)played / terms.rounds);
        if (more && played < terms.rounds && played % ROUNDS_PER_CHECK)
            continue;
        lower = later(lower, game->mean_constant - answer_prices(game, game->mean_prices, false));
        double ns = mean_shares_ns(game);
        if (ns <= relaxation->ns * (1 + terms.tolerance / 4))
            memcpy(relaxation->shares, game->mean_shares,
                   game->problem->interval_count * sizeof *game->shares);
        relaxation->ns = fmin(relaxation->ns, ns);
        if (!more || (relaxation->ns <= lower * (1 + terms.tolerance) && played >= LEAST_ROUNDS))
            break;
    }
    if (terms.bounding)
        relaxation->bound_ns = later(relaxation->bound_ns, lower);
}

void first_order_init(struct relaxation *relaxation, const struct problem *problem)
{
    size_t stages = problem->stage_count + (size_t)1, intervals = problem->interval_count;
    struct game *game = xcalloc(1, sizeof *game);
    *game = (struct game){
        .problem = problem,
        .slowness = xcalloc(intervals, sizeof *game->slowness),
        .junctions = xcalloc(stages, sizeof *game->junctions),
        .decisions = xcalloc(intervals, sizeof *game->decisions),
        .loads = xcalloc(stages, sizeof *game->loads),
        .prices = xcalloc(stages, sizeof *game->prices),
        .mean_prices = xcalloc(stages, sizeof *game->mean_prices),
        .shares = xcalloc(intervals, sizeof *game->shares),
        .mean_shares = xcalloc(intervals, sizeof *game->mean_shares),
        .worths = xcalloc(intervals, sizeof *game->worths),
    };
    *relaxation = (struct relaxation){
        .shares = xcalloc(intervals, sizeof *relaxation->shares),
        .bound_ns = problem->baseline_ns,
        .game = game,
    };
}

void first_order_free(struct relaxation *relaxation)
{
    struct game *game = relaxation->game;
    free(game->slowness);
    free(game->junctions);
    free(game->decisions);
    free(game->loads);
    free(game->prices);
    free(game->mean_prices);
    free(game->shares);
    free(game->mean_shares);
    free(game->worths);
    free(game);
    free(relaxation->shares);
}
