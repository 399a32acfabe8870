#include "planner/lp/first_order.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "timeline/walk.h"

/* The optimum is degenerate. Charging each copy this share of its time breaks ties toward fewer
 * bytes moved; the bound is reckoned without it. */
#define TOLL 2e-5
/* Regrets from the first rounds, when both sides play wildly, fade within about this many. */
#define WARM_UP_ROUNDS 30.0
/* Thousands of long gaps see nearly the same prices, and would swing together. So a gap turns
 * more slowly the longer it is, and learns no more from one round than this many times a byte's
 * copy, however short of memory the steps were. */
#define INERTIA_PER_STEP 0.03
#define MOST_GAIN 30
/* The toll needs some rounds to tell, even when the time is settled. */
#define LEAST_ROUNDS 200
#define ROUNDS_PER_CHECK 25
/* Below this a share of the paths counts as none, which keeps clear of slow subnormal numbers. */
#define NEGLIGIBLE 1e-30

/* A mixed choice between a default and two alternatives, with the sum of its regrets. */
struct mix {
    double share[2], regret;
};

/* The same with one alternative. */
struct toss {
    double share, regret;
};

/* Where the longest path comes from, in each lane of one stage. */
struct junction {
    struct toss out; /* the engine's own backlog, or the previous step */
    struct mix step; /* the previous step, the wait for memory, or the wait for a fetch */
    struct mix in;   /* the engine's own backlog, or memory held by the step or by offloads */
};

/* Whether a byte leaves in one gap, if it is dirty and if it is clean. */
struct verdict {
    struct toss dirty, clean;
};

/* What the gaps put on one stage. */
struct load {
    double ns[2]; /* of copies, by enum direction: those due before it and those that may begin */
    double freed; /* the change in the bytes away */
};

/* What a mix of paths charges at one stage. */
struct price {
    double engine[2]; /* the share of the paths that wait for each engine */
    double memory;    /* nanoseconds for a byte held from here on, up to a constant */
};

/* The gain from a byte of a gap and the gaps that inherit from it, by how the byte enters. */
struct worth {
    double dirty, clean;
};

struct game {
    const struct problem *problem;
    double rate[2];       /* nanoseconds a byte, by enum direction */
    float (*slowness)[2]; /* by gap: how much longer its own bytes take */
    double margin;
    unsigned round;
    double fade, least_path_regret;
    struct junction *junctions;
    struct verdict *verdicts;
    struct load *loads;
    struct price *prices, *mean_prices;
    struct share *shares, *mean_shares;
    struct worth *worths;
    double mean_constant; /* the paths' length if nothing leaves */
};

static double positive(double value)
{
    return value > 0 ? value : 0;
}

/* Learns that the alternative gains GAIN over the default. Returns the new choice's gain. */
static double toss_learn(struct toss *toss, double gain, double fade, double least)
{
    double regret = later(toss->regret * fade, least), expected = toss->share * gain;
    double stay = positive((1 - toss->share) * regret - expected);
    double go = positive(toss->share * regret + gain - expected);
    toss->regret = stay + go;
    toss->share = go > NEGLIGIBLE * stay ? go / toss->regret : 0;
    return toss->share * gain;
}

static double mix_learn(struct mix *mix, double first, double second, double fade, double least)
{
    double regret = later(mix->regret * fade, least);
    double expected = mix->share[0] * first + mix->share[1] * second;
    double stay = positive((1 - mix->share[0] - mix->share[1]) * regret - expected);
    double one = positive(mix->share[0] * regret + first - expected);
    double two = positive(mix->share[1] * regret + second - expected);
    mix->regret = stay + one + two;
    double scale = mix->regret > 0 ? 1 / mix->regret : 0;
    mix->share[0] = one * scale > NEGLIGIBLE ? one * scale : 0;
    mix->share[1] = two * scale > NEGLIGIBLE ? two * scale : 0;
    return mix->share[0] * first + mix->share[1] * second;
}

static void add_load(struct game *game, uint32_t index, double leaves, double copied)
{
    const struct gap *gap = &game->problem->gaps[index];
    game->loads[gap->open].freed += leaves;
    game->loads[gap->open].ns[TO_HOST] +=
        copied * game->rate[TO_HOST] * game->slowness[index][TO_HOST];
    game->loads[gap->close].freed -= leaves;
    game->loads[gap->close].ns[TO_DEVICE] +=
        leaves * game->rate[TO_DEVICE] * game->slowness[index][TO_DEVICE];
}

static void clear_loads(struct game *game)
{
    memset(game->loads, 0, (game->problem->stage_count + (size_t)1) * sizeof *game->loads);
}

static void play_gaps(struct game *game, double weight)
{
    clear_loads(game);
    for (uint32_t index = 0; index < game->problem->gap_count; index++) {
        const struct gap *gap = &game->problem->gaps[index];
        double clean = gap->previous == NO_GAP ? 0 : game->shares[gap->previous].clean;
        double copied = ((double)gap->size - clean) * game->verdicts[index].dirty.share;
        struct share share = {copied + clean * game->verdicts[index].clean.share, clean + copied};
        add_load(game, index, share.leaves, copied);
        game->shares[index] = share;
        struct share *mean = &game->mean_shares[index];
        mean->leaves += weight * (share.leaves - mean->leaves);
        mean->clean += weight * (share.clean - mean->clean);
    }
}

/* Offloads and fetches mirror each other: with time reversed, a fetch begins when its gap opens
 * and an offload must end before its gap closes. The lanes are exact when the `out` role has the
 * slower link, so they are walked backwards if the link is faster outward. */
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
static inline double run_lanes(struct game *game, bool learn)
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

        out += learn ? toss_learn(&junction->out, now - out, fade, least) : positive(now - out);
        out += load->ns[course.out];
        in += load->ns[course.in];
        now += stages[entry].idle_ns;
        double first = out - room * rate_out - now, second = in - now;
        now += learn ? mix_learn(&junction->step, first, second, fade, least)
                     : positive(later(first, second));
        now += stage->ns;
        out += stage->takes_engine[course.out] ? stage->ns : 0;
        in += stage->takes_engine[course.in] ? stage->ns : 0;
        first = now - room * rate_in - in;
        second = first + course.coupling * (out - now);
        in += learn ? mix_learn(&junction->in, first, second, fade, least)
                    : positive(later(first, second));
    }
    return now + (course.backwards ? stages[0].idle_ns : 0);
}

/* Follows the paths back from where the lanes end. */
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

/* What the gaps gain against PRICES: at best, or with LEARN, as the verdicts come to stand. */
static inline double answer_prices(struct game *game, const struct price *prices, bool learn)
{
    const double toll = learn ? TOLL : 0, fade = game->fade;
    const double rate = later(game->rate[TO_DEVICE], game->rate[TO_HOST]), most = MOST_GAIN * rate;
    double total = 0;
    for (uint32_t index = game->problem->gap_count; index--;) {
        const struct gap *gap = &game->problem->gaps[index];
        const struct price *open = &prices[gap->open], *close = &prices[gap->close];
        double in = game->rate[TO_DEVICE] * game->slowness[index][TO_DEVICE];
        double out = game->rate[TO_HOST] * game->slowness[index][TO_HOST];
        struct worth worth = game->worths[index];
        double clean = open->memory - close->memory - (close->engine[TO_DEVICE] + toll) * in;
        double dirty = clean - (open->engine[TO_HOST] + toll) * out + worth.clean - worth.dirty;

        struct verdict *verdict = &game->verdicts[index];
        if (learn) {
            double least = INERTIA_PER_STEP * rate * (gap->close - gap->open);
            worth.clean += toss_learn(&verdict->clean, clean < most ? clean : most, fade, least);
            worth.dirty += toss_learn(&verdict->dirty, dirty < most ? dirty : most, fade, least);
        } else {
            worth.clean += positive(clean);
            worth.dirty += positive(dirty);
        }
        if (gap->previous != NO_GAP)
            game->worths[gap->previous] = worth;
        else
            total += worth.dirty * (double)gap->size;
    }
    return total;
}

static double mean_shares_ns(struct game *game)
{
    clear_loads(game);
    for (uint32_t index = 0; index < game->problem->gap_count; index++) {
        uint32_t previous = game->problem->gaps[index].previous;
        const struct share *share = &game->mean_shares[index];
        add_load(game, index, share->leaves,
                 share->clean - (previous == NO_GAP ? 0 : game->mean_shares[previous].clean));
    }
    return run_lanes(game, false);
}

/* With BOUNDING, no copy is taken to be slower than it must be, nor than the rate at which time in
 * a lane is turned into bytes. */
static void set_rates(struct game *game, uint64_t chunk, bool bounding)
{
    const struct problem *problem = game->problem;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        const struct link *link = &problem->profile->link[direction];
        double rate = problem_byte_ns(problem, direction, chunk, chunk);
        game->rate[direction] = rate;
        for (uint32_t index = 0; index < problem->gap_count; index++) {
            const struct gap *gap = &problem->gaps[index];
            double own = problem_byte_ns(problem, direction, gap->size, chunk);
            if (bounding && chunk)
                own = fmin(rate, link_copy_ns(link, gap->size) / (double)gap->size) *
                      (1 - FLT_EPSILON);
            game->slowness[index][direction] =
                direction == TO_HOST || gap->fetches ? (float)(own / rate) : 0;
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
    play_gaps(game, weight);
    run_lanes(game, true);
    set_prices(game, weight);
    answer_prices(game, game->prices, true);
}

void relax_solve(struct relaxation *relaxation, struct relax_terms terms, struct budget *budget)
{
    struct game *game = relaxation->game;
    double lower = game->problem->baseline_ns;
    set_rates(game, terms.chunk, terms.bounding);
    game->margin = (double)terms.margin;
    relaxation->ns = INFINITY;
    for (unsigned played = 0; played < terms.rounds;) {
        play_round(game, played++);
        bool more = budget_allows(budget, "solving the relaxation", (double)played / terms.rounds);
        if (more && played < terms.rounds && played % ROUNDS_PER_CHECK)
            continue;
        lower = later(lower, game->mean_constant - answer_prices(game, game->mean_prices, false));
        double ns = mean_shares_ns(game);
        if (ns <= relaxation->ns * (1 + terms.tolerance / 4))
            memcpy(relaxation->shares, game->mean_shares,
                   game->problem->gap_count * sizeof *game->shares);
        relaxation->ns = fmin(relaxation->ns, ns);
        if (!more || (relaxation->ns <= lower * (1 + terms.tolerance) && played >= LEAST_ROUNDS))
            break;
    }
    if (terms.bounding)
        relaxation->bound_ns = later(relaxation->bound_ns, lower);
}

void relax_init(struct relaxation *relaxation, const struct problem *problem)
{
    size_t stages = problem->stage_count + (size_t)1, gaps = problem->gap_count;
    struct game *game = xcalloc(1, sizeof *game);
    *game = (struct game){
        .problem = problem,
        .slowness = xcalloc(gaps, sizeof *game->slowness),
        .junctions = xcalloc(stages, sizeof *game->junctions),
        .verdicts = xcalloc(gaps, sizeof *game->verdicts),
        .loads = xcalloc(stages, sizeof *game->loads),
        .prices = xcalloc(stages, sizeof *game->prices),
        .mean_prices = xcalloc(stages, sizeof *game->mean_prices),
        .shares = xcalloc(gaps, sizeof *game->shares),
        .mean_shares = xcalloc(gaps, sizeof *game->mean_shares),
        .worths = xcalloc(gaps, sizeof *game->worths),
    };
    *relaxation = (struct relaxation){
        .shares = xcalloc(gaps, sizeof *relaxation->shares),
        .bound_ns = problem->baseline_ns,
        .game = game,
    };
}

void relax_free(struct relaxation *relaxation)
{
    struct game *game = relaxation->game;
    free(game->slowness);
    free(game->junctions);
    free(game->verdicts);
    free(game->loads);
    free(game->prices);
    free(game->mean_prices);
    free(game->shares);
    free(game->mean_shares);
    free(game->worths);
    free(game);
    free(relaxation->shares);
}
