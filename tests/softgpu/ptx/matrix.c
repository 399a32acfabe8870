/* The tensor cores' instructions: mma.sync, wmma, ldmatrix and stmatrix. */
#include <math.h>

#include "decode.h"
#include "fragment.h"
#include "page.h"

/* Reads the fragment at *OPERAND into VALUES, and moves on past it. */
static struct fragment take(struct warp *warp, const struct instruction *in, enum role role,
                            struct type type, unsigned *operand, double *values)
{
    struct fragment fragment = fragment_at(in, role, type, *operand);
    uint64_t elements[MOST_ELEMENTS] = {0};
    fragment_gather(warp, &fragment, elements);
    for (unsigned i = 0; i < fragment.rows * fragment.columns; i++)
        values[i] = type.kind == TYPE_FLOAT ? float_decode(type, elements[i])
                                            : (double)(int64_t)type_extend(type, elements[i]);
    *operand += fragment.register_count;
    return fragment;
}

static uint64_t encode_sum(const struct instruction *in, double sum)
{
    if (in->type.kind == TYPE_FLOAT)
        return float_encode(in->type, sum);
    return (uint32_t)(int64_t)(HAS(in, satfinite) ? fmin(fmax(sum, INT32_MIN), INT32_MAX) : sum);
}

/* The mnemonic names the types of D, A, B and C or, for wmma on halves, those of D and C. */
static void run_multiply(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    (void)lanes;
    bool halves = !in->third.bits;
    double left[MOST_ELEMENTS] = {0}, right[MOST_ELEMENTS] = {0}, sums[MOST_ELEMENTS] = {0};
    struct fragment d = fragment_at(in, ROLE_SUMS, in->type, 0);
    unsigned operand = d.register_count;
    unsigned depth = take(warp, in, ROLE_A, halves ? TYPE_F16 : in->source, &operand, left).columns;
    take(warp, in, ROLE_B, halves ? TYPE_F16 : in->third, &operand, right);
    take(warp, in, ROLE_SUMS, halves ? in->source : in->fourth, &operand, sums);
    if (operand != in->operand_count)
        run_refusal(warp, in, lanes);
    uint64_t results[MOST_ELEMENTS] = {0};
    for (unsigned i = 0; i < d.rows * d.columns; i++) {
        for (unsigned k = 0; k < depth; k++)
            sums[i] += left[i / d.columns * depth + k] * right[i % d.columns * depth + k];
        results[i] = encode_sum(in, sums[i]);
    }
    fragment_scatter(warp, &d, results);
    machine.usage.flops += (uint64_t)2 * d.rows * d.columns * depth;
}

static void move_fragment(struct warp *warp, const struct instruction *in, enum role role,
                          bool write)
{
    struct fragment fragment = fragment_at(in, role, in->type, write);
    bool by_columns = HAS(in, col) != (role == ROLE_B);
    uint64_t base = lane_read(warp, &in->operands[write ? 0 : fragment.register_count], 0);
    uint64_t stride = by_columns ? fragment.rows : fragment.columns, size = type_bytes(in->type);
    if (in->operand_count > fragment.register_count + 1)
        stride = (uint32_t)lane_read(warp, &in->operands[fragment.register_count + 1], 0);
    uint64_t elements[MOST_ELEMENTS] = {0};
    if (write)
        fragment_gather(warp, &fragment, elements);
    for (unsigned i = 0; i < fragment.rows * fragment.columns; i++) {
        unsigned row = i / fragment.columns, column = i % fragment.columns;
        uint64_t index = by_columns ? column * stride + row : row * stride + column;
        void *memory = reach(warp, in->space, base + index * size, size, write);
        memcpy(write ? memory : &elements[i], write ? &elements[i] : memory, size);
    }
    if (!write)
        fragment_scatter(warp, &fragment, elements);
}

#define FRAGMENT_MOVER(name, role, write)                                                          \
    static void name(struct warp *warp, const struct instruction *in, lane_mask lanes)             \
    {                                                                                              \
        (void)lanes;                                                                               \
        move_fragment(warp, in, role, write);                                                      \
    }

FRAGMENT_MOVER(run_load_a, ROLE_A, false)
FRAGMENT_MOVER(run_load_b, ROLE_B, false)
FRAGMENT_MOVER(run_load_sums, ROLE_SUMS, false)
FRAGMENT_MOVER(run_store_sums, ROLE_SUMS, true)

/* Moves 8 by 8 tiles of 16-bit elements. Each lane gives the address of one row. */
static void run_move_tiles(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    bool write = in->mnemonic[0] == 's';
    unsigned tiles = HAS(in, x4) ? 4 : HAS(in, x2) ? 2 : 1;
    if (in->type.bits != 16)
        run_refusal(warp, in, lanes);
    uint16_t *rows[LANES];
    for (unsigned i = 0; i < tiles * TILE_ROWS; i++)
        rows[i] =
            (uint16_t *)reach(warp, in->space, lane_read(warp, &in->operands[write ? 0 : tiles], i),
                              TILE_ROWS * sizeof(uint16_t), write);
    for (unsigned i = 0; i < tiles * LANES; i++) {
        unsigned lane = i % LANES, row = lane / ROW_LANES, column = lane % ROW_LANES * 2;
        uint16_t **tile = &rows[(size_t)i / LANES * TILE_ROWS];
        uint16_t *low = HAS(in, trans) ? &tile[column][row] : &tile[row][column];
        uint16_t *high = HAS(in, trans) ? &tile[column + 1][row] : low + 1;
        const struct operand *value = &in->operands[write + i / LANES];
        if (write) {
            *low = (uint16_t)lane_read(warp, value, lane);
            *high = (uint16_t)(lane_read(warp, value, lane) >> 16);
        } else {
            lane_write(warp, value, lane, *low | (uint32_t)*high << 16);
        }
    }
}

const struct opcode matrix_opcodes[] = {
    {"mma.sync", run_multiply, .flow = FLOW_WHOLE_WARP},
    {"wmma.mma", run_multiply, .flow = FLOW_WHOLE_WARP},
    {"wmma.load.a", run_load_a, .flow = FLOW_WHOLE_WARP},
    {"wmma.load.b", run_load_b, .flow = FLOW_WHOLE_WARP},
    {"wmma.load.c", run_load_sums, .flow = FLOW_WHOLE_WARP},
    {"wmma.store.d", run_store_sums, .flow = FLOW_WHOLE_WARP},
    {"ldmatrix", run_move_tiles, .flow = FLOW_WHOLE_WARP},
    {"stmatrix", run_move_tiles, .flow = FLOW_WHOLE_WARP},
    {0},
};
