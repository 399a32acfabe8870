#include "planner/ilp/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"
#include "timeline/facts.h"

/* One step, or a run of them that the model cannot tell apart, with the rows that intervals add to.
 */
struct segment {
    uint32_t place;
    double ns, idle_ns, link_ns[2]; /* link_ns: while each engine is free for moves */
    int64_t spare;
    int out_row, in_row, away_row;
};

struct scratch {
    struct segment *segments;
    uint32_t segment_count;
    uint32_t *segment_at; /* by place in the span */
    bool *busy;           /* by place in the span: an interval that may move opens or closes */
    uint32_t (*clean)[PIECE_COUNT]; /* by interval: pieces made clean before the span */
    int *rows, *columns;            /* the matrix, from index 1 */
    double *values;
    size_t count, capacities[3];
};

static void add_term(struct model *model, int row, int column, double value)
{
    struct scratch *scratch = model->scratch;
    if (!column)
        return;
    size_t at = ++scratch->count;
    XRESERVE(scratch->rows, scratch->capacities[0], at + 1);
    XRESERVE(scratch->columns, scratch->capacities[1], at + 1);
    XRESERVE(scratch->values, scratch->capacities[2], at + 1);
    scratch->rows[at] = row;
    scratch->columns[at] = column;
    scratch->values[at] = value;
}

/* Names are a word, a step's number and, for an interval, its buffer's id. */
struct name {
    char text[64];
};

static struct name name_of(const struct model *model, const char *word, uint32_t place,
                           const struct interval *interval, enum piece piece)
{
    struct name name;
    int length = snprintf(name.text, sizeof name.text, "%s_%" PRIu32, word,
                          order_step_at(model->problem->order, place));
    if (interval)
        snprintf(name.text + length, sizeof name.text - (size_t)length, "_%" PRIu64 "%s",
                 model->problem->profile->buffers[interval->buffer].id,
                 piece == TAIL ? "_tail" : "");
    return name;
}

static int add_column(struct model *model, struct name name, double low, double high)
{
    int column = glp_add_cols(model->program, 1);
    glp_set_col_name(model->program, column, name.text);
    glp_set_col_bnds(model->program, column,
                     isinf(high)  ? GLP_LO
                     : low < high ? GLP_DB
                                  : GLP_FX,
                     low, high);
    return column;
}

/* TYPE is GLP_UP or GLP_FX. */
static int add_row(struct model *model, struct name name, int type, double bound)
{
    int row = glp_add_rows(model->program, 1);
    glp_set_row_name(model->program, row, name.text);
    glp_set_row_bnds(model->program, row, type, bound, bound);
    return row;
}

static bool may_move(const struct model *model, uint32_t index)
{
    return model_decides(model, &model->problem->intervals[index]) || model->choices[index].count ||
           model->choices[index].tail;
}

static bool in_span(const struct model *model, uint32_t place)
{
    return place >= model->span.first && place < model->span.end;
}

/* Steps merge where no interval opens or closes between them and memory is no different, or is
 * ample: chunks on their way never hold more than has left. */
static void merge_steps(struct model *model)
{
    struct scratch *scratch = model->scratch;
    uint32_t first = model->span.first;
    for (uint32_t index = 0; index < model->problem->interval_count; index++) {
        const struct interval *interval = &model->problem->intervals[index];
        if (may_move(model, index) && in_span(model, interval->open))
            scratch->busy[interval->open - first] = true;
        if (may_move(model, index) && in_span(model, interval->close))
            scratch->busy[interval->close - first] = true;
    }
    struct segment *segment = NULL;
    for (uint32_t place = first; place < model->span.end; place++) {
        const struct stage *stage = &model->problem->stages[place];
        bool alike = segment &&
                     (segment->spare == stage->spare || (segment->spare >= 0 && stage->spare >= 0));
        double ns = stage->idle_ns;
        if (!alike || scratch->busy[place - first]) {
            segment = &scratch->segments[scratch->segment_count++];
            *segment = (struct segment){.place = place, .idle_ns = ns, .spare = stage->spare};
            ns = 0;
        }
        segment->ns += ns + stage->ns;
        segment->spare = segment->spare > stage->spare ? segment->spare : stage->spare;
        for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
            segment->link_ns[direction] += ns + (stage->takes_engine[direction] ? 0 : stage->ns);
        scratch->segment_at[place - first] = scratch->segment_count - 1;
    }
}

/* The columns that carry over from one segment to the next. */
struct state {
    int away, queued, ahead;
};

static struct name step_name(const struct model *model, const char *word,
                             const struct segment *segment)
{
    return name_of(model, word, segment->place, NULL, WHOLE);
}

static void add_memory_row(struct model *model, const char *word, const struct segment *segment,
                           struct state state)
{
    int row = add_row(model, step_name(model, word, segment), GLP_UP,
                      (double)segment->spare / (double)model->chunk);
    add_term(model, row, state.away, -1);
    add_term(model, row, state.queued, 1);
    add_term(model, row, state.ahead, 1);
}

static struct state add_segment(struct model *model, struct segment *segment, struct state before)
{
    const struct link *link = model->problem->profile->link;
    double out_rate = link[TO_HOST].bytes_per_second / link[TO_DEVICE].bytes_per_second;
    int wait = add_column(model, step_name(model, "wait", segment),
                          segment->idle_ns / model->unit_ns, INFINITY);
    glp_set_obj_coef(model->program, wait, 1);
    struct state start, end;
    start.away = end.away = add_column(model, step_name(model, "away", segment), 0, INFINITY);
    start.queued = add_column(model, step_name(model, "queued_start", segment), 0, INFINITY);
    end.queued = add_column(model, step_name(model, "queued_end", segment), 0, INFINITY);
    start.ahead = add_column(model, step_name(model, "ahead_start", segment), 0, INFINITY);
    end.ahead = add_column(model, step_name(model, "ahead_end", segment), 0, INFINITY);

    int row = segment->away_row = add_row(model, step_name(model, "sum", segment), GLP_FX, 0);
    add_term(model, row, before.away, 1);
    add_term(model, row, start.away, -1);

    row = segment->out_row = add_row(model, step_name(model, "out_before", segment), GLP_UP, 0);
    add_term(model, row, before.queued, 1);
    add_term(model, row, start.queued, -1);
    add_term(model, row, wait, -out_rate);
    row = add_row(model, step_name(model, "out_during", segment), GLP_UP,
                  out_rate * segment->link_ns[TO_HOST] / model->unit_ns);
    add_term(model, row, start.queued, 1);
    add_term(model, row, end.queued, -1);

    row = segment->in_row = add_row(model, step_name(model, "in_before", segment), GLP_UP, 0);
    add_term(model, row, start.ahead, 1);
    add_term(model, row, before.ahead, -1);
    add_term(model, row, wait, -1);
    row = add_row(model, step_name(model, "in_during", segment), GLP_UP,
                  segment->link_ns[TO_DEVICE] / model->unit_ns);
    add_term(model, row, end.ahead, 1);
    add_term(model, row, start.ahead, -1);

    add_memory_row(model, "memory_start", segment, start);
    add_memory_row(model, "memory_end", segment, end);
    return end;
}

static const struct segment *segment_at(const struct model *model, uint32_t place)
{
    return &model->scratch->segments[model->scratch->segment_at[place - model->span.first]];
}

/* What must be copied, given the column CLEAN (or 0) and the constant INHERITED as what is clean
 * already. */
static void add_cleanliness(struct model *model, const struct interval *interval, enum piece piece,
                            struct columns *columns, int clean, uint32_t inherited)
{
    if (!clean && !inherited) {
        columns->copied = columns->clean = columns->evicted;
        return;
    }
    uint32_t place = interval->open - 1;
    columns->copied =
        add_column(model, name_of(model, "copied", place, interval, piece), 0, INFINITY);
    columns->clean =
        add_column(model, name_of(model, "clean", place, interval, piece), 0, INFINITY);
    int row = add_row(model, name_of(model, "copy_leaves", place, interval, piece), GLP_UP, 0);
    add_term(model, row, columns->copied, 1);
    add_term(model, row, columns->evicted, -1);
    row = add_row(model, name_of(model, "leave_clean", place, interval, piece), GLP_UP, 0);
    add_term(model, row, columns->evicted, 1);
    add_term(model, row, columns->clean, -1);
    row = add_row(model, name_of(model, "inherit", place, interval, piece), GLP_FX, inherited);
    add_term(model, row, columns->clean, 1);
    add_term(model, row, columns->copied, -1);
    add_term(model, row, clean, -1);
}

static void add_piece(struct model *model, uint32_t index, enum piece piece)
{
    const struct interval *interval = &model->problem->intervals[index];
    struct columns *columns = &model->columns[index][piece];
    uint32_t *inherited = &model->scratch->clean[index][piece];
    if (interval->previous != NO_INTERVAL) {
        columns->clean = model->columns[interval->previous][piece].clean;
        *inherited = model->scratch->clean[interval->previous][piece];
    }
    uint64_t tail = interval->size % model->chunk,
             all = piece == WHOLE ? interval->size / model->chunk : !!tail;
    bool decides = model_decides(model, interval);
    uint32_t most = decides ? (uint32_t)all : choice_pieces(model->choices[index], piece);
    double size = piece == WHOLE ? 1 : (double)tail / (double)model->chunk;
    if (interval->open < model->span.first && *inherited < most)
        *inherited = most;
    if (!most || interval->close <= model->span.first)
        return;

    columns->evicted =
        add_column(model, name_of(model, "leaves", interval->open - 1, interval, piece),
                   decides ? 0 : most, most);
    glp_set_col_kind(model->program, columns->evicted, GLP_IV);
    uint32_t from = interval->open < model->span.first ? model->span.first : interval->open;
    add_term(model, segment_at(model, from)->away_row, columns->evicted, size);
    if (in_span(model, interval->close)) {
        add_term(model, segment_at(model, interval->close)->away_row, columns->evicted, -size);
        if (interval->fetches)
            add_term(model, segment_at(model, interval->close)->in_row, columns->evicted, size);
    }
    if (in_span(model, interval->open)) {
        add_cleanliness(model, interval, piece, columns, columns->clean, *inherited);
        add_term(model, segment_at(model, interval->open)->out_row, columns->copied, size);
        *inherited = 0;
    }
}

void model_build(struct model *model)
{
    const struct problem *problem = model->problem;
    size_t places = model->span.end - model->span.first;
    struct scratch *scratch = model->scratch = xcalloc(1, sizeof *scratch);
    scratch->segments = xcalloc(places, sizeof *scratch->segments);
    scratch->segment_at = xcalloc(places, sizeof *scratch->segment_at);
    scratch->busy = xcalloc(places, sizeof *scratch->busy);
    scratch->clean = xcalloc(problem->interval_count, sizeof *scratch->clean);
    model->columns = xcalloc(problem->interval_count, sizeof *model->columns);
    model->unit_ns = (double)model->chunk * problem_byte_ns(problem, TO_DEVICE, 0, 0);
    model->program = glp_create_prob();
    glp_set_prob_name(model->program, "frugal");
    glp_set_obj_name(model->program, "time");
    merge_steps(model);

    /* A span that begins in mid-run may begin with whatever memory allows already fetched. */
    struct state state = {0};
    if (model->span.first)
        state.ahead = add_column(model, (struct name){"ahead_before"}, 0, INFINITY);
    double ns = 0;
    for (uint32_t i = 0; i < scratch->segment_count; i++) {
        state = add_segment(model, &scratch->segments[i], state);
        ns += scratch->segments[i].ns;
    }
    /* The LP file format has no constant term. */
    int steps = add_column(model, (struct name){"steps"}, 1, 1);
    glp_set_obj_coef(model->program, steps, ns / model->unit_ns);
    add_term(model, add_row(model, (struct name){"once"}, GLP_FX, 1), steps, 1);

    for (uint32_t index = 0; index < problem->interval_count; index++)
        for (enum piece piece = WHOLE; piece < PIECE_COUNT; piece++)
            if (problem->intervals[index].open < model->span.end)
                add_piece(model, index, piece);
    glp_load_matrix(model->program, (int)scratch->count, scratch->rows, scratch->columns,
                    scratch->values);
}

void model_free(struct model *model)
{
    struct scratch *scratch = model->scratch;
    free(scratch->segments);
    free(scratch->segment_at);
    free(scratch->busy);
    free(scratch->clean);
    free(scratch->rows);
    free(scratch->columns);
    free(scratch->values);
    free(scratch);
    free(model->columns);
}
