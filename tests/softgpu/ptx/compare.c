/* Comparisons and selections. */
#include "decode.h"
#include "floating.h"
#include "machine.h"

enum outcome { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* The outcomes in which each comparison holds. */
static const uint8_t accepted[] = {
    [MODIFIER_eq] = EQUAL,
    [MODIFIER_ne] = LESS | GREATER,
    [MODIFIER_lt] = LESS,
    [MODIFIER_le] = LESS | EQUAL,
    [MODIFIER_gt] = GREATER,
    [MODIFIER_ge] = GREATER | EQUAL,
    [MODIFIER_lo] = LESS,
    [MODIFIER_ls] = LESS | EQUAL,
    [MODIFIER_hi] = GREATER,
    [MODIFIER_hs] = GREATER | EQUAL,
    [MODIFIER_equ] = EQUAL | UNORDERED,
    [MODIFIER_neu] = LESS | GREATER | UNORDERED,
    [MODIFIER_ltu] = LESS | UNORDERED,
    [MODIFIER_leu] = LESS | EQUAL | UNORDERED,
    [MODIFIER_gtu] = GREATER | UNORDERED,
    [MODIFIER_geu] = GREATER | EQUAL | UNORDERED,
    [MODIFIER_num] = LESS | EQUAL | GREATER,
    [MODIFIER_nan] = UNORDERED,
    [MODIFIER_nan + 1] = 0,
};

static enum outcome order(const struct instruction *in, uint64_t left, uint64_t right)
{
    struct type type = in->source;
    if (type.kind == TYPE_FLOAT) {
        double a = float_operand(in, type, left), b = float_operand(in, type, right);
        return a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
    }
    uint64_t a = type_extend(type, left), b = type_extend(type, right);
    bool less = type.kind == TYPE_SIGNED ? (int64_t)a < (int64_t)b : a < b;
    return less ? LESS : a == b ? EQUAL : GREATER;
}

/* Compares element INDEX of the first two sources. */
static bool holds(const struct instruction *in, const uint64_t *sources, unsigned index)
{
    unsigned shift = index * in->source.bits;
    int comparison = __builtin_ctzll(in->modifiers[0] | 1U << (MODIFIER_nan + 1));
    return accepted[comparison] & order(in, sources[0] >> shift, sources[1] >> shift);
}

static bool combine(const struct instruction *in, bool result, bool other)
{
    return HAS(in, and)  ? result && other
           : HAS(in, or) ? result || other
                         : result != (HAS(in, xor) && other);
}

static void run_set_predicate(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    EACH_LANE(lanes, {
        uint64_t sources[3];
        for (unsigned i = 0; i < 3; i++)
            sources[i] = lane_read(warp, &in->operands[1 + i], lane);
        bool first = holds(in, sources, 0);
        bool second = in->source.elements > 1 ? holds(in, sources, 1) : !first;
        lane_write(warp, &in->operands[0], lane, combine(in, first, sources[2]));
        lane_write(warp, &in->second, lane, combine(in, second, sources[2]));
    })
}

static uint64_t set(const struct instruction *in, const uint64_t *sources)
{
    unsigned width = type_bytes(in->type) * 8 / in->source.elements;
    uint64_t truth =
        in->type.kind == TYPE_FLOAT ? float_encode(in->type, 1) : low_bits(UINT64_MAX, width);
    uint64_t result = 0;
    for (unsigned i = 0; i < in->source.elements; i++)
        if (combine(in, holds(in, sources, i), sources[2]))
            result |= truth << i * width;
    return result;
}

static uint64_t select_by_predicate(const struct instruction *in, const uint64_t *sources)
{
    (void)in;
    return sources[2] ? sources[0] : sources[1];
}

static uint64_t select_by_sign(const struct instruction *in, const uint64_t *sources)
{
    return order(in, sources[2], 0) & (GREATER | EQUAL) ? sources[0] : sources[1];
}

const struct opcode compare_opcodes[] = {
    {"setp", .run = run_set_predicate},
    {"set", run_each_lane, .compute = set},
    {"selp", run_each_lane, .compute = select_by_predicate},
    {"slct", run_each_lane, .compute = select_by_sign},
    {0},
};
