/* The tensor cores: mma.sync on floating-point types, ldmatrix and stmatrix. A warp holds a matrix
 * in tiles of eight rows, four lanes to a row and one register of each lane to a tile. */
#include "decode.h"
#include "page.h"

#define MOST_SIDE 16
#define TILE_ROWS 8
#define ROW_LANES 4

/* A matrix in the registers from FIRST. B is held transposed. */
struct fragment {
    const struct operand *first;
    struct type type;
    unsigned rows, columns;
    /* Neighbours in a row that one lane holds. */
    unsigned run;
};

static unsigned per_register(const struct fragment *fragment)
{
    return fragment->type.bits < 32 ? 32U / fragment->type.bits : 1;
}

static unsigned register_count(const struct fragment *fragment)
{
    return fragment->rows * fragment->columns / LANES / per_register(fragment);
}

/* Where element INDEX of LANE belongs. Tiles go down first, and then across. */
static double *element_of(const struct fragment *fragment, double matrix[][MOST_SIDE],
                          unsigned lane, unsigned index)
{
    unsigned tile = index / fragment->run, tiles_down = fragment->rows / TILE_ROWS;
    unsigned column = (tile / tiles_down * ROW_LANES + lane % ROW_LANES) * fragment->run;
    return &matrix[tile % tiles_down * TILE_ROWS + lane / ROW_LANES]
                  [column + index % fragment->run];
}

static void gather(struct warp *warp, const struct fragment *fragment, double matrix[][MOST_SIDE])
{
    unsigned packed = per_register(fragment);
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned i = 0; i < register_count(fragment) * packed; i++) {
            uint64_t bits = lane_read(warp, &fragment->first[i / packed], lane);
            *element_of(fragment, matrix, lane, i) =
                float_decode(fragment->type, bits >> i % packed * fragment->type.bits);
        }
    }
}

static void scatter(struct warp *warp, const struct fragment *fragment, double matrix[][MOST_SIDE])
{
    unsigned packed = per_register(fragment);
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned i = 0; i < register_count(fragment); i++) {
            uint64_t bits = 0;
            for (unsigned part = 0; part < packed; part++)
                bits |= float_encode(fragment->type,
                                     *element_of(fragment, matrix, lane, i * packed + part))
                        << part * fragment->type.bits;
            lane_write(warp, &fragment->first[i], lane, bits);
        }
    }
}

static void run_multiply(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    unsigned rows = HAS(in, m8n8k4) ? 8 : 16;
    unsigned depth = HAS(in, m16n8k16) ? 16 : HAS(in, m16n8k8) ? 8 : 4;
    unsigned run = in->source.bits == 16 ? 2 : 1;
    struct fragment d = {in->operands, in->type, rows, TILE_ROWS, 2};
    if (in->source.kind != TYPE_FLOAT || in->type.kind != TYPE_FLOAT || depth < ROW_LANES * run)
        run_refusal(warp, in, lanes);
    struct fragment a = {d.first + register_count(&d), in->source, rows, depth, run};
    struct fragment b = {a.first + register_count(&a), in->source, TILE_ROWS, depth, run};
    struct fragment c = {b.first + register_count(&b), in->type, rows, TILE_ROWS, 2};
    if (c.first + register_count(&c) != in->operands + in->operand_count)
        run_refusal(warp, in, lanes);
    double left[MOST_SIDE][MOST_SIDE] = {0}, right[TILE_ROWS][MOST_SIDE] = {0};
    double sums[MOST_SIDE][MOST_SIDE] = {0};
    gather(warp, &a, left);
    gather(warp, &b, right);
    gather(warp, &c, sums);
    for (unsigned row = 0; row < rows; row++)
        for (unsigned column = 0; column < TILE_ROWS; column++)
            for (unsigned k = 0; k < depth; k++)
                sums[row][column] += left[row][k] * right[column][k];
    scatter(warp, &d, sums);
    machine.usage.flops += (uint64_t)2 * rows * TILE_ROWS * depth;
}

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
    {"ldmatrix", run_move_tiles, .flow = FLOW_WHOLE_WARP},
    {"stmatrix", run_move_tiles, .flow = FLOW_WHOLE_WARP},
    {0},
};
