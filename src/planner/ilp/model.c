#include "planner/ilp/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"
#include "timeline/facts.h"

struct name {
    char text[64];
};

static struct name instant_name(const struct model *model, const char *word, size_t instant)
{
    struct name name = {""};
    if (model->named)
        snprintf(name.text, sizeof name.text, "%s_%s_%" PRIu32, word, instant % 2 ? "end" : "start",
                 order_step_at(model->costs->problem->order, instant / 2));
    return name;
}

static struct name interval_name(const struct model *model, const char *word, uint32_t index)
{
    const struct problem *problem = model->costs->problem;
    const struct interval *interval = &problem->intervals[index];
    uint32_t before = (interval->open ? interval->open : problem->stage_count) - 1;
    struct name name = {""};
    if (model->named)
        snprintf(name.text, sizeof name.text, "%s_%" PRIu32 "_%" PRIu64, word,
                 order_step_at(problem->order, before),
                 problem->profile->buffers[interval->buffer].id);
    return name;
}

/* How fast DIRECTION's engine works, in units of memory for one of time. */
static double speed(const struct model *model, enum direction direction)
{
    return model->costs->rate[TO_DEVICE] / model->costs->rate[direction];
}

/* What DIRECTION's engine can copy without any stall, in the time that leads up to the instants
 * FIRST to LAST. */
static double free_copying(const struct model *model, enum direction direction, size_t first,
                           size_t last)
{
    double ns = 0;
    for (size_t instant = first; instant <= last; instant++) {
        const struct stage *stage = &model->costs->problem->stages[instant / 2];
        if (instant % 2 == 0)
            ns += stage->idle_ns;
        else if (!stage->takes_engine[direction])
            ns += stage->ns;
    }
    return speed(model, direction) * ns / model->unit_ns;
}

static void add_link_rows(struct model *model)
{
    const struct problem *problem = model->costs->problem;
    double ns = problem->baseline_ns;
    for (uint32_t place = 0; place < problem->stage_count; place++)
        ns -= stage_stopped_ns(&problem->stages[place]);
    for (enum direction way = TO_DEVICE; way <= TO_HOST; way++) {
        const char *name = !model->named ? "" : way == TO_HOST ? "link_out" : "link_in";
        int row = model->link_rows[way] =
            matrix_add_row(&model->matrix, name, GLP_UP, fmax(ns, 0) / model->unit_ns);
        for (uint32_t index = 0; index < model->checkpoint_count; index++)
            matrix_add_term(&model->matrix, row, model->checkpoints[index].columns[STALL], -1);
    }
}

/* Each byte of COLUMN counts as BYTES that DIRECTION's engine copies by the checkpoint of ROW. */
static void add_copy(struct model *model, int row, int column, enum direction direction,
                     double bytes)
{
    matrix_add_term(&model->matrix, row, column, bytes);
    for (enum direction way = TO_DEVICE; row && way <= TO_HOST; way++)
        matrix_add_term(&model->matrix, model->link_rows[way], column,
                        bytes / speed(model, direction) *
                            (way == direction ? 1 : model->costs->duplex));
}

/* The memory row says how queued + ahead + free has changed since the checkpoint before, which
 * keeps each interval to two terms. The first one gives the sum itself. */
static void add_checkpoint(struct model *model, size_t instant)
{
    static const char *const words[] = {"stall", "queued", "ahead", "free"};
    struct matrix *matrix = &model->matrix;
    struct checkpoint *point = &model->checkpoints[model->checkpoint_count++];
    size_t first = point == model->checkpoints ? 0 : point[-1].instant + 1;
    double slack = model->costs->slack[instant / 2];
    if (first)
        slack -= model->costs->slack[(first - 1) / 2];
    *point = (struct checkpoint){.instant = instant};
    point->rows[OUT_ROW] = matrix_add_row(matrix, instant_name(model, "out", instant).text, GLP_UP,
                                          free_copying(model, TO_HOST, first, instant));
    point->rows[IN_ROW] = matrix_add_row(matrix, instant_name(model, "in", instant).text, GLP_UP,
                                         free_copying(model, TO_DEVICE, first, instant));
    point->rows[MEMORY_ROW] = matrix_add_row(matrix, instant_name(model, "memory", instant).text,
                                             GLP_FX, slack / model->unit_bytes);
    const struct stage *stage = &model->costs->problem->stages[instant / 2];
    bool within_step = first == instant && instant % 2;
    for (enum checkpoint_column column = STALL; column < CHECKPOINT_COLUMNS; column++)
        point->columns[column] =
            matrix_add_column(matrix, instant_name(model, words[column], instant).text, 0,
                              column == STALL && within_step && !stage->may_stay ? 0 : INFINITY);
    glp_set_obj_coef(matrix->program, point->columns[STALL], 1);
    for (enum checkpoint_row row = READS_ROW; within_step && stage->may_stay && row <= WRITES_ROW;
         row++) {
        point->rows[row] = matrix_add_row(
            matrix, instant_name(model, row == READS_ROW ? "reads" : "writes", instant).text,
            GLP_UP, stage->ns / model->unit_ns);
        matrix_add_term(matrix, point->rows[row], point->columns[STALL], -1);
    }
}

/* Whether the stall at POINT is time in which DIRECTION's engine can copy. */
static bool stall_is_free(const struct model *model, const struct checkpoint *point,
                          enum direction direction)
{
    return !point->rows[READS_ROW] ||
           !model->costs->problem->stages[point->instant / 2].takes_engine[direction];
}

static void link_checkpoint(struct model *model, uint32_t index)
{
    static const struct checkpoint none = {0};
    struct matrix *matrix = &model->matrix;
    const struct checkpoint *point = &model->checkpoints[index], *next = point + 1;
    bool last = index + 1 == model->checkpoint_count;
    if (last)
        next = model->costs->problem->periodic ? model->checkpoints : &none;

    if (stall_is_free(model, point, TO_HOST))
        matrix_add_term(matrix, point->rows[OUT_ROW], point->columns[STALL],
                        -speed(model, TO_HOST));
    matrix_add_term(matrix, point->rows[OUT_ROW], point->columns[QUEUED], -1);
    matrix_add_term(matrix, next->rows[OUT_ROW], point->columns[QUEUED], 1);
    if (stall_is_free(model, point, TO_DEVICE))
        matrix_add_term(matrix, point->rows[IN_ROW], point->columns[STALL],
                        -speed(model, TO_DEVICE));
    matrix_add_term(matrix, point->rows[IN_ROW], point->columns[AHEAD], 1);
    matrix_add_term(matrix, next->rows[IN_ROW], point->columns[AHEAD], -1);
    for (enum checkpoint_column column = QUEUED; column <= FREE; column++) {
        matrix_add_term(matrix, point->rows[MEMORY_ROW], point->columns[column], 1);
        matrix_add_term(matrix, last ? 0 : next->rows[MEMORY_ROW], point->columns[column], -1);
    }
}

/* The row of the checkpoint that follows the wait before PLACE; 0 after a run's last step. */
static int row_at(const struct model *model, uint32_t place, enum checkpoint_row row)
{
    place = problem_wrap(model->costs->problem, place);
    if (place == model->costs->problem->stage_count)
        return 0;
    return model->checkpoints[model->checkpoint_of[place]].rows[row];
}

/* Whether evicting in interval INDEX frees memory at any checkpoint, or lets a use stay. */
static bool spans_checkpoint(const struct model *model, uint32_t index)
{
    const struct interval *interval = &model->costs->problem->intervals[index];
    return model->beside_stay[index] || interval->close >= model->costs->problem->stage_count ||
           model->checkpoint_of[interval->open] != model->checkpoint_of[interval->close];
}

/* COLUMN's bytes are off the device from place OPEN until CLOSE. */
static void free_memory(struct model *model, int column, uint32_t open, uint32_t close)
{
    struct matrix *matrix = &model->matrix;
    uint32_t wraps = problem_wraps(model->costs->problem, close);
    matrix_add_term(matrix, row_at(model, open, MEMORY_ROW), column, -1);
    matrix_add_term(matrix, row_at(model, close, MEMORY_ROW), column, 1);
    if (wraps)
        matrix_add_term(matrix, model->checkpoints[0].rows[MEMORY_ROW], column, -(double)wraps);
}

/* Adds the column COPIED or DROPPED. */
static int add_eviction(struct model *model, uint32_t index, enum interval_column kind)
{
    struct matrix *matrix = &model->matrix;
    const struct problem *problem = model->costs->problem;
    const struct interval *interval = &problem->intervals[index];
    const float *slowness = model->costs->slowness[index];
    int column = matrix_add_column(
        matrix, interval_name(model, kind == COPIED ? "copied" : "dropped", index).text, 0,
        (double)interval->size / model->unit_bytes);
    if (kind == COPIED)
        add_copy(model, row_at(model, interval->open, OUT_ROW), column, TO_HOST, slowness[TO_HOST]);
    add_copy(model, row_at(model, interval->close, IN_ROW), column, TO_DEVICE, slowness[TO_DEVICE]);
    free_memory(model, column, interval->open, interval->close);
    return model->intervals[index].columns[kind] = column;
}

/* Adds to ROW, times SIGN, what is clean at interval END (or after the last, for NO_INTERVAL): what
 * was clean at interval FROM, and all that has been copied since. */
static void add_clean_bytes(struct model *model, int row, uint32_t from, uint32_t end, double sign)
{
    matrix_add_term(&model->matrix, row, model->intervals[from].columns[DROPPED], sign);
    matrix_add_term(&model->matrix, row, model->intervals[from].columns[KEPT], sign);
    for (; from != end; from = model->selection->next[from])
        matrix_add_term(&model->matrix, row, model->intervals[from].columns[COPIED], sign);
}

/* Adds the intervals of one buffer between two writes, of which FIRST is the first. */
static void add_chain(struct model *model, uint32_t first)
{
    struct matrix *matrix = &model->matrix;
    uint32_t counted = first; /* the last whose clean bytes have columns */
    add_eviction(model, first, COPIED);
    uint32_t depth = model->selection->depth;
    for (uint32_t index = first; (index = model->selection->next[index]) != NO_INTERVAL;) {
        if (depth == 1) {
            if (spans_checkpoint(model, index))
                add_eviction(model, index, DROPPED);
            continue;
        }
        depth--;
        add_eviction(model, index, COPIED);
        if (!spans_checkpoint(model, index))
            continue;
        struct interval_entries *entries = &model->intervals[index];
        int row = matrix_add_row(matrix, interval_name(model, "clean", index).text, GLP_FX, 0);
        entries->rows[CLEAN_ROW] = row;
        entries->columns[KEPT] =
            matrix_add_column(matrix, interval_name(model, "kept", index).text, 0, INFINITY);
        matrix_add_term(matrix, row, entries->columns[KEPT], 1);
        matrix_add_term(matrix, row, add_eviction(model, index, DROPPED), 1);
        add_clean_bytes(model, row, counted, index, -1);
        counted = index;
    }
    double size = (double)model->costs->problem->intervals[first].size / model->unit_bytes;
    int row = matrix_add_row(matrix, interval_name(model, "size", first).text, GLP_UP, size);
    model->intervals[first].rows[SIZE_ROW] = row;
    add_clean_bytes(model, row, counted, NO_INTERVAL, 1);
}

/* Adds the row by which what stays before interval INDEX is at most what interval OTHER
 * evicts, counting its columns from FIRST. */
static void limit_stay(struct model *model, uint32_t index, enum interval_row kind, uint32_t other,
                       enum interval_column first)
{
    struct interval_entries *entries = &model->intervals[index];
    int row = entries->rows[kind] = matrix_add_row(
        &model->matrix, interval_name(model, kind == BEFORE_ROW ? "before" : "after", index).text,
        GLP_UP, 0);
    matrix_add_term(&model->matrix, row, entries->columns[STAYS], 1);
    for (enum interval_column column = first; column <= DROPPED; column++)
        matrix_add_term(&model->matrix, row, model->intervals[other].columns[column], -1);
}

static void add_stay(struct model *model, uint32_t index)
{
    struct matrix *matrix = &model->matrix;
    const struct problem *problem = model->costs->problem;
    const struct interval *interval = &problem->intervals[index];
    const struct stay *stay = &problem->stays[index];
    int column = model->intervals[index].columns[STAYS] =
        stay->like != index ? model->intervals[stay->like].columns[STAYS]
                            : matrix_add_column(matrix, interval_name(model, "stays", index).text,
                                                0, (double)interval->size / model->unit_bytes);
    if (stay->before != NO_INTERVAL)
        limit_stay(model, index, BEFORE_ROW, stay->before, COPIED);
    limit_stay(model, index, AFTER_ROW, index,
               interval->previous == NO_INTERVAL ? COPIED : DROPPED);
    free_memory(model, column, stay->place, stay->place + 1);

    const struct checkpoint *end = &model->checkpoints[model->checkpoint_of[stay->place] + 1];
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        bool out = direction == TO_HOST;
        double time = stay->byte_ns[direction] / model->costs->rate[TO_DEVICE];
        add_copy(model, row_at(model, stay->place + out, out ? OUT_ROW : IN_ROW), column, direction,
                 -costs_spared(model->costs, index, direction));
        matrix_add_term(matrix, end->rows[out ? WRITES_ROW : READS_ROW], column, time);
        matrix_add_term(matrix, model->link_rows[direction], column, time);
        if (stall_is_free(model, end, direction))
            matrix_add_term(matrix, end->rows[out ? OUT_ROW : IN_ROW], column,
                            time * speed(model, direction));
    }
}

static void add_intervals(struct model *model)
{
    const struct problem *problem = model->costs->problem;
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct stay *stay = problem_stay(problem, index);
        if (stay)
            model->beside_stay[index] =
                model->beside_stay[stay->before == NO_INTERVAL ? index : stay->before] = true;
    }
    for (uint32_t index = 0; index < problem->interval_count; index++) {
        const struct interval *interval = &problem->intervals[index];
        if (interval->previous != NO_INTERVAL)
            continue;
        if (model->selection->next[index] != NO_INTERVAL)
            add_chain(model, index);
        else if (spans_checkpoint(model, index))
            add_eviction(model, index, interval->never_dirty ? DROPPED : COPIED);
    }
    for (uint32_t index = 0; index < problem->interval_count; index++)
        if (problem_stay(problem, index))
            add_stay(model, index);
}

static double mean_size(const struct problem *problem)
{
    double sum = 0;
    for (uint32_t index = 0; index < problem->interval_count; index++)
        sum += (double)problem->intervals[index].size;
    return sum > 0 ? sum / problem->interval_count : (double)problem->capacity + 1;
}

void model_build(struct model *model, const struct costs *costs, const struct selection *selection,
                 bool named)
{
    const struct problem *problem = costs->problem;
    *model = (struct model){
        .costs = costs,
        .unit_bytes = mean_size(problem),
        .checkpoints = xcalloc(instant_count(problem), sizeof *model->checkpoints),
        .checkpoint_of = xcalloc(problem->stage_count, sizeof *model->checkpoint_of),
        .intervals = xcalloc(problem->interval_count, sizeof *model->intervals),
        .beside_stay = xcalloc(problem->interval_count, sizeof *model->beside_stay),
        .selection = selection,
        .named = named,
    };
    model->unit_ns = model->unit_bytes * costs->rate[TO_DEVICE];
    model->matrix.program = glp_create_prob();
    for (size_t instant = 0; instant < instant_count(problem); instant++) {
        if (instant % 2 == 0)
            model->checkpoint_of[instant / 2] = model->checkpoint_count;
        if (selection->instants[instant])
            add_checkpoint(model, instant);
    }
    for (uint32_t index = 0; index < model->checkpoint_count; index++)
        link_checkpoint(model, index);
    if (costs->duplex > 0)
        add_link_rows(model);
    add_intervals(model);
}

void model_free(struct model *model)
{
    free(model->matrix.terms);
    free(model->checkpoints);
    free(model->checkpoint_of);
    free(model->intervals);
    free(model->beside_stay);
    *model = (struct model){0};
}

static void add_integer(struct model *model, int row, struct name name, double low, double high,
                        uint64_t bytes)
{
    int column = matrix_add_column(&model->matrix, name.text, low, high);
    glp_set_col_kind(model->matrix.program, column, GLP_IV);
    matrix_add_term(&model->matrix, row, column, -(double)bytes / model->unit_bytes);
}

void model_add_integers(struct model *model, uint32_t index, uint64_t chunk, uint64_t fewest,
                        uint64_t most, bool tail)
{
    struct matrix *matrix = &model->matrix;
    uint64_t rest = model->costs->problem->intervals[index].size % chunk;
    int row = matrix_add_row(matrix, interval_name(model, "whole", index).text, GLP_FX, 0);
    matrix_add_term(matrix, row, model->intervals[index].columns[COPIED], 1);
    matrix_add_term(matrix, row, model->intervals[index].columns[DROPPED], 1);
    if (most)
        add_integer(model, row, interval_name(model, "chunks", index), (double)fewest, (double)most,
                    chunk);
    if (tail && rest)
        add_integer(model, row, interval_name(model, "tail", index), 0, 1, rest);
}

void model_fix_eviction(struct model *model, uint32_t index, bool all)
{
    const int *columns = model->intervals[index].columns;
    double amount =
        all ? (double)model->costs->problem->intervals[index].size / model->unit_bytes : 0;
    int row = all && columns[COPIED] && columns[DROPPED]
                  ? matrix_add_row(&model->matrix, "", GLP_FX, amount)
                  : 0;
    for (enum interval_column kind = COPIED; kind <= DROPPED; kind++) {
        if (row)
            matrix_add_term(&model->matrix, row, columns[kind], 1);
        else if (columns[kind])
            glp_set_col_bnds(model->matrix.program, columns[kind], GLP_FX, amount, amount);
    }
}

void model_read(const struct model *model, double (*value)(glp_prob *, int), struct share *shares)
{
    const struct problem *problem = model->costs->problem;
    for (uint32_t first = 0; first < problem->interval_count; first++) {
        if (problem->intervals[first].previous != NO_INTERVAL)
            continue;
        double clean = 0;
        for (uint32_t index = first; index != NO_INTERVAL; index = model->selection->next[index]) {
            const int *columns = model->intervals[index].columns;
            double bytes[INTERVAL_COLUMNS] = {0};
            for (enum interval_column kind = COPIED; kind < INTERVAL_COLUMNS; kind++)
                if (columns[kind])
                    bytes[kind] = value(model->matrix.program, columns[kind]) * model->unit_bytes;
            clean = index == first ? bytes[COPIED] : fmax(clean, bytes[DROPPED]) + bytes[COPIED];
            shares[index] = (struct share){bytes[COPIED] + bytes[DROPPED], clean, bytes[STAYS]};
        }
    }
}
