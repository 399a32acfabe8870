/* The model's relaxation, solved in time and memory linear in its size.
 *
 * Given what leaves in each interval, the run's length is the longest path through three engines:
 * compute and the two copy engines. So the relaxation is a game in which one side picks what leaves
 * and the other picks a path. Both sides learn by regret matching, and their average play converges
 * on the optimum. Any mix of paths proves a lower bound, however early the game stops. */
#ifndef FRUGAL_PLANNER_LP_FIRST_ORDER_H
#define FRUGAL_PLANNER_LP_FIRST_ORDER_H

#include "planner/core/effort.h"
#include "planner/core/problem.h"

/* Bytes in one interval. */
struct share {
    double evicted; /* that leave the device */
    double clean;   /* that are clean afterwards */
};

struct relaxation {
    struct share *shares; /* by interval: the best found by the last first_order_solve */
    double ns;            /* their time in the model */
    double bound_ns;      /* no plan is faster */
    struct game *game;
};

/* PROBLEM must outlive RELAXATION. */
void first_order_init(struct relaxation *relaxation, const struct problem *problem);
void first_order_free(struct relaxation *relaxation);

/* With neither chunk nor margin, the model as stated. */
struct relax_terms {
    uint64_t chunk;   /* each piece of this size pays its latency and mapping */
    uint64_t margin;  /* bytes to leave free, for the chunks that are on their way */
    unsigned rounds;  /* at most; at least 1 */
    double tolerance; /* stop once the optimum is known to within this share of it */
    /* Raise bound_ns. Then there is no margin, and a chunk only says which buffers are charged
     * their one unavoidable latency in full: those at least as large. Any size gives a bound. */
    bool bounding;
};

/* Plays on from where the last call ended. */
void first_order_solve(struct relaxation *relaxation, struct relax_terms terms,
                       struct effort *effort);

#endif
