/* The model as a GLPK problem. docs/planner.md states it.
 *
 * Only a selection of it is built. Each row of a checkpoint is the sum of the full model's rows
 * since the checkpoint before.
 *
 * GLPK's errors are the caller's to catch. */
#ifndef FRUGAL_PLANNER_ILP_MODEL_H
#define FRUGAL_PLANNER_ILP_MODEL_H

#include "planner/ilp/matrix.h"
#include "planner/ilp/selection.h"

/* The rows and columns for the time since the checkpoint before. The last two rows are only for a
 * step whose uses may stay: it lasts as long as its reads in place, and as its writes. */
enum checkpoint_row { OUT_ROW, IN_ROW, MEMORY_ROW, READS_ROW, WRITES_ROW, CHECKPOINT_ROWS };
enum checkpoint_column { STALL, QUEUED, AHEAD, FREE, CHECKPOINT_COLUMNS };

struct checkpoint {
    size_t instant;
    int rows[CHECKPOINT_ROWS], columns[CHECKPOINT_COLUMNS];
};

/* An interval's bytes: dirty ones that are copied out, clean ones that are dropped, clean ones that
 * are kept on the device, and those that stay on the host at the use before it. Its rows: they add
 * up to what is clean, at most the buffer is ever copied, and what stays is evicted on both sides.
 */
enum interval_column { COPIED, DROPPED, KEPT, STAYS, INTERVAL_COLUMNS };
enum interval_row { CLEAN_ROW, SIZE_ROW, BEFORE_ROW, AFTER_ROW, INTERVAL_ROWS };

/* 0 where there is no such row or column. */
struct interval_entries {
    int rows[INTERVAL_ROWS], columns[INTERVAL_COLUMNS];
};

struct model {
    const struct costs *costs;
    const struct selection *selection;
    struct matrix matrix; /* its problem minimises the stalls, in units of unit_ns */
    /* Bytes are counted in a mean interval, and time in what that takes to fetch, so that the
     * numbers are near 1 at any scale. */
    double unit_bytes, unit_ns;
    struct checkpoint *checkpoints;
    uint32_t checkpoint_count;
    uint32_t *checkpoint_of; /* by place: the first at or after the step's start */
    int link_rows[2];        /* by enum direction, with a duplex penalty: its total for the run */
    struct interval_entries *intervals;
    bool *beside_stay; /* by interval */
    bool named;
};

/* With NAMED, rows and columns get the names that docs/planner.md gives. COSTS and SELECTION must
 * outlive MODEL. The matrix is still to be loaded. */
void model_build(struct model *model, const struct costs *costs, const struct selection *selection,
                 bool named);

/* Frees all but the GLPK problem, which an error may have taken with it. */
void model_free(struct model *model);

/* Adds an integer column for the number of full chunks, from FEWEST to MOST, that interval INDEX
 * evicts; and with TAIL a binary one for its short last chunk. */
void model_add_integers(struct model *model, uint32_t index, uint64_t chunk, uint64_t fewest,
                        uint64_t most, bool tail);

/* Makes interval INDEX evict its buffer whole, or with ALL false, nothing. */
void model_fix_eviction(struct model *model, uint32_t index, bool all);

/* Fills SHARES from the solution that VALUE reads: glp_get_col_prim or glp_mip_col_val. Past a
 * chain's depth, what it drops without a clean copy is given as copied. */
void model_read(const struct model *model, double (*value)(glp_prob *, int), struct share *shares);

#endif
