/* Schedules for an unrolled loop in which the same chunks leave in every copy.
 *
 * Left to itself the planner may move different buffers in each copy, at no cost to its own plan,
 * but then no part of that plan ends as it began. */
#ifndef FRUGAL_PLANNER_LOOP_PERIODIC_H
#define FRUGAL_PLANNER_LOOP_PERIODIC_H

#include "planner/loop/unroll.h"
#include "planner/schedule/list_scheduler.h"

struct periodic {
    struct unrolled *unrolled;
    struct problem problem;
    struct relaxation relaxation;
    /* An interval is known by the use that opens it. */
    uint32_t use_count; /* in each copy */
    uint32_t *uses; /* by interval: its use, counted from the first copy; NONE in the start-up */
    struct share *shares;   /* by interval */
    struct choice *choices; /* by interval */
};

/* UNROLLED, of at least four copies, must outlive PERIODIC. */
void periodic_init(struct periodic *periodic, struct unrolled *unrolled);
void periodic_free(struct periodic *periodic);

/* Solves the relaxation on TERMS, and gives every copy the mean of the middle ones' shares. */
void periodic_relax(struct periodic *periodic, struct relax_terms terms, struct effort *effort);

/* Chooses whole chunks near those shares, as choices_round does. */
void periodic_round(struct periodic *periodic, double bias, bool carry);

/* Gives every copy the middle one's choices and replaces the unrolled plan's moves with their
 * schedule. That lowers the choices to what did leave, so another call may do better. */
void periodic_schedule(struct periodic *periodic, struct policy policy);

#endif
