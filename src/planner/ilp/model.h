/* The integer program, as a GLPK problem. docs/planner.md states it.
 *
 * Memory is counted in chunks, and time in what a chunk takes to reach the device, so that the
 * numbers are near 1 at any scale. GLPK's errors are the caller's to catch. */
#ifndef FRUGAL_PLANNER_ILP_MODEL_H
#define FRUGAL_PLANNER_ILP_MODEL_H

#include <glpk.h>

#include "planner/lp/rounding.h"

/* The places from `first` up to `end`. */
struct span {
    uint32_t first, end;
};

/* An interval's chunks of full size, and its short last one. */
enum piece { WHOLE, TAIL, PIECE_COUNT };

/* Columns of one piece of one interval; 0 where there is none. */
struct columns {
    int evicted, copied, clean;
};

/* The caller sets the first five fields and zeroes the rest. */
struct model {
    const struct problem *problem;
    uint64_t chunk;
    struct span span;             /* the steps that are modelled */
    struct span open;             /* intervals that lie within this are the model's to decide */
    const struct choice *choices; /* for the other intervals; NULL if there are none */

    glp_prob *program; /* minimises the span's time, in units of unit_ns */
    double unit_ns;
    struct columns (*columns)[PIECE_COUNT]; /* by interval */
    struct scratch *scratch;
};

void model_build(struct model *model);

/* Frees all but the GLPK problem, which an error may have taken with it. */
void model_free(struct model *model);

static inline bool model_decides(const struct model *model, const struct interval *interval)
{
    return interval->open >= model->open.first && interval->close <= model->open.end;
}

static inline uint32_t choice_pieces(struct choice choice, enum piece piece)
{
    return piece == WHOLE ? choice.count : choice.tail;
}

#endif
