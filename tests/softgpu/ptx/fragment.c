#include "fragment.h"

static unsigned per_register(struct type type)
{
    return type.bits < 32 ? 32U / type.bits : 1;
}

/* Reads m, n and k from a part such as ".m16n8k16". They are 0 if there is none. */
static void parse_shape(const char *mnemonic, unsigned sides[3])
{
    char *at = strstr(strchr(mnemonic, '.') + 1, ".aligned");
    at = at ? strstr(at, ".m") : NULL;
    for (unsigned i = 0; i < 3; i++)
        sides[i] = at ? (unsigned)strtoul(at + 1 + !i, &at, 10) : 0;
}

struct fragment fragment_at(const struct instruction *in, enum role role, struct type type,
                            unsigned first)
{
    unsigned sides[3];
    parse_shape(in->mnemonic, sides);
    struct fragment fragment = {.registers = &in->operands[first],
                                .type = type,
                                .rows = sides[role == ROLE_B],
                                .columns = sides[role == ROLE_SUMS ? 1 : 2]};
    unsigned count = fragment.rows * fragment.columns;
    fragment.register_count = count / LANES / per_register(type);
    if (in->mnemonic[0] != 'w')
        fragment.run = role == ROLE_SUMS ? 2 : per_register(type);
    else if (role != ROLE_SUMS && type.exponent_bits == 5)
        fragment.register_count = 8;
    if (!type.bits || !fragment.register_count || count > MOST_ELEMENTS ||
        first + fragment.register_count > in->operand_count)
        run_refusal(NULL, in, 0);
    return fragment;
}

/* Where element INDEX of LANE belongs. Tiles go down first, and then across. */
static unsigned place_of(const struct fragment *fragment, unsigned lane, unsigned index)
{
    if (!fragment->run)
        return (index * LANES + lane) % (fragment->rows * fragment->columns);
    unsigned tile = index / fragment->run, tiles_down = fragment->rows / TILE_ROWS;
    unsigned row = tile % tiles_down * TILE_ROWS + lane / ROW_LANES;
    unsigned column = (tile / tiles_down * ROW_LANES + lane % ROW_LANES) * fragment->run;
    return row * fragment->columns + column + index % fragment->run;
}

void fragment_gather(struct warp *warp, const struct fragment *fragment, uint64_t *elements)
{
    unsigned packed = per_register(fragment->type), bits = fragment->type.bits;
    for (unsigned lane = 0; lane < LANES; lane++)
        for (unsigned i = 0; i < fragment->register_count * packed; i++)
            elements[place_of(fragment, lane, i)] = low_bits(
                lane_read(warp, &fragment->registers[i / packed], lane) >> i % packed * bits, bits);
}

void fragment_scatter(struct warp *warp, const struct fragment *fragment, const uint64_t *elements)
{
    unsigned packed = per_register(fragment->type), bits = fragment->type.bits;
    for (unsigned lane = 0; lane < LANES; lane++) {
        for (unsigned i = 0; i < fragment->register_count; i++) {
            uint64_t value = 0;
            for (unsigned part = 0; part < packed; part++)
                value |= elements[place_of(fragment, lane, i * packed + part)] << part * bits;
            lane_write(warp, &fragment->registers[i], lane, value);
        }
    }
}
