/* Fast forms of the commonest instructions: loops over whole rows, which the compiler vectorises.
 * Each gives what the general form gives, but for the payload of a NaN. */
#include <float.h>
#include <math.h>

#include "base/xalloc.h"
#include "decode.h"
#include "half.h"
#include "machine.h"

/* An operand's type is a member of union row, "pred" or "none". */
#define KIND_u32 OPERAND_NARROW
#define KIND_s32 OPERAND_NARROW
#define KIND_f32 OPERAND_NARROW
#define KIND_u64 OPERAND_WIDE
#define KIND_s64 OPERAND_WIDE
#define KIND_f64 OPERAND_WIDE
#define KIND_pred OPERAND_PREDICATE
#define KIND_none OPERAND_IMMEDIATE

#define ROW(type, index)                                                                           \
    ((__typeof__(((union row *)0)->type[0]) *)operand_row(warp, &in->operands[index]))
#define BIND_row(type, name, index) const __auto_type name##_row = ROW(type, index)
#define BIND_u32(name, index) BIND_row(u32, name, index)
#define BIND_s32(name, index) BIND_row(s32, name, index)
#define BIND_f32(name, index) BIND_row(f32, name, index)
#define BIND_u64(name, index) BIND_row(u64, name, index)
#define BIND_s64(name, index) BIND_row(s64, name, index)
#define BIND_f64(name, index) BIND_row(f64, name, index)
#define BIND_pred(name, index)                                                                     \
    const lane_mask name##_lanes = predicate_lanes(warp, &in->operands[index])
#define BIND_none(name, index) (void)0

/* The sources of one lane. */
#define A a_row[lane]
#define B b_row[lane]
#define C c_row[lane]
#define C_HOLDS (c_lanes >> lane & 1)

#define SINGLE(name) name ".f32 " name ".rn.f32"
#define FLUSHING(name) name ".ftz.f32 " name ".rn.ftz.f32"
#define HALF(name) name ".f16 " name ".rn.f16 " name ".f16x2 " name ".rn.f16x2"
#define DOUBLE(name) name ".f64 " name ".rn.f64"
#define ANY(name, bits) name ".b" #bits " " name ".u" #bits " " name ".s" #bits
#define HIGH_64(a, b) (uint64_t)((unsigned __int128)(a) * (unsigned __int128)(b) >> 64)

/* Name, mnemonics, types of the result and the three sources, and the result. */
// clang-format off
#define ARITHMETIC(X)                                                                              \
    X(move_32, ANY("mov", 32) " mov.f32 " ANY("mov", 16) " cvt.u32.u32", u32, u32, none, none, A)  \
    X(move_64, ANY("mov", 64) " mov.f64 cvta.to.global.u64 cvta.global.u64 "                       \
      "cvta.local.u64 cvta.to.local.u64", u64, u64, none, none, A)                                 \
    X(select_32, ANY("selp", 32) " selp.f32 " ANY("selp", 16), u32, u32, u32, pred,                \
      pick_32(C_HOLDS, A, B))                                                                      \
    X(select_64, ANY("selp", 64) " selp.f64", u64, u64, u64, pred, pick_64(C_HOLDS, A, B))         \
    X(add_32, ANY("add", 32) " " ANY("add", 16), u32, u32, u32, none, A + B)                       \
    X(add_64, ANY("add", 64), u64, u64, u64, none, A + B)                                          \
    X(subtract_32, ANY("sub", 32), u32, u32, u32, none, A - B)                                     \
    X(subtract_64, ANY("sub", 64), u64, u64, u64, none, A - B)                                     \
    X(negate_32, "neg.s32", u32, u32, none, none, -A)                                              \
    X(negate_64, "neg.s64", u64, u64, none, none, -A)                                              \
    X(multiply_32, ANY("mul.lo", 32), u32, u32, u32, none, A * B)                                  \
    X(multiply_64, ANY("mul.lo", 64), u64, u64, u64, none, A * B)                                  \
    X(multiply_add_32, ANY("mad.lo", 32), u32, u32, u32, u32, A * B + C)                           \
    X(multiply_add_64, ANY("mad.lo", 64), u64, u64, u64, u64, A * B + C)                           \
    X(wide_u32, "mul.wide.u32", u64, u32, u32, none, (uint64_t)A * B)                              \
    X(wide_s32, "mul.wide.s32", s64, s32, s32, none, (int64_t)A * B)                               \
    X(wide_add_u32, "mad.wide.u32", u64, u32, u32, u64, (uint64_t)A * B + C)                       \
    X(wide_add_s32, "mad.wide.s32", u64, s32, s32, u64, (uint64_t)((int64_t)A * B) + C)            \
    X(high_u32, "mul.hi.u32", u32, u32, u32, none, (uint32_t)((uint64_t)A * B >> 32))              \
    X(high_s32, "mul.hi.s32", s32, s32, s32, none, (int32_t)((int64_t)A * B >> 32))                \
    X(high_u64, "mul.hi.u64", u64, u64, u64, none, HIGH_64(A, B))                                  \
    X(high_s64, "mul.hi.s64", u64, s64, s64, none, HIGH_64(A, B))                                  \
    X(divide_u32, "div.u32", u32, u32, u32, none, B ? A / B : UINT32_MAX)                          \
    X(divide_s32, "div.s32", s32, s32, s32, none, B ? (int32_t)((int64_t)A / B) : -1)              \
    X(divide_u64, "div.u64", u64, u64, u64, none, B ? A / B : UINT64_MAX)                          \
    X(modulo_u32, "rem.u32", u32, u32, u32, none, B ? A % B : A)                                   \
    X(modulo_s32, "rem.s32", s32, s32, s32, none, B ? (int32_t)((int64_t)A % B) : A)               \
    X(modulo_u64, "rem.u64", u64, u64, u64, none, B ? A % B : A)                                   \
    X(minimum_u32, "min.u32", u32, u32, u32, none, A < B ? A : B)                                  \
    X(minimum_s32, "min.s32", s32, s32, s32, none, A < B ? A : B)                                  \
    X(minimum_u64, "min.u64", u64, u64, u64, none, A < B ? A : B)                                  \
    X(minimum_s64, "min.s64", s64, s64, s64, none, A < B ? A : B)                                  \
    X(maximum_u32, "max.u32", u32, u32, u32, none, A > B ? A : B)                                  \
    X(maximum_s32, "max.s32", s32, s32, s32, none, A > B ? A : B)                                  \
    X(and_32, "and.b32 and.b16", u32, u32, u32, none, A & B)                                       \
    X(and_64, "and.b64", u64, u64, u64, none, A & B)                                               \
    X(or_32, "or.b32 or.b16", u32, u32, u32, none, A | B)                                          \
    X(or_64, "or.b64", u64, u64, u64, none, A | B)                                                 \
    X(xor_32, "xor.b32 xor.b16", u32, u32, u32, none, A ^ B)                                       \
    X(xor_64, "xor.b64", u64, u64, u64, none, A ^ B)                                               \
    X(not_32, "not.b32", u32, u32, none, none, ~A)                                                 \
    X(not_64, "not.b64", u64, u64, none, none, ~A)                                                 \
    X(left_32, "shl.b32", u32, u32, u32, none, (A << (B & 31)) & -(uint32_t)(B < 32))              \
    X(left_64, "shl.b64", u64, u64, u32, none, (A << ((uint64_t)B & 63)) & -(uint64_t)(B < 64))    \
    X(right_u32, "shr.u32 shr.b32", u32, u32, u32, none, (A >> (B & 31)) & -(uint32_t)(B < 32))    \
    X(right_u64, "shr.u64 shr.b64", u64, u64, u32, none,                                           \
      (A >> ((uint64_t)B & 63)) & -(uint64_t)(B < 64))                                             \
    X(right_s32, "shr.s32", s32, s32, u32, none, A >> (B < 31 ? B : 31))                           \
    X(right_s64, "shr.s64", s64, s64, u32, none, A >> (B < 63 ? B : 63))                           \
    X(funnel_left, "shf.l.wrap.b32", u32, u32, u32, u32, B << (C & 31) | A >> 1 >> (~C & 31))      \
    X(count_ones, "popc.b32", s32, u32, none, none, __builtin_popcount(A))                         \
    X(narrow, "cvt.u32.u64 cvt.s32.s64 cvt.u32.s64", u32, u64, none, none, (uint32_t)A)            \
    X(widen_u32, "cvt.u64.u32 cvt.s64.u32", u64, u32, none, none, A)                               \
    X(widen_s32, "cvt.s64.s32 cvt.u64.s32", s64, s32, none, none, A)                               \
    X(widen_u16, "cvt.u32.u16 cvt.u16.u32", u32, u32, none, none, A & 0xffff)                      \
    X(pack, "mov.b64", u64, u32, u32, none, A | (uint64_t)B << 32)                                 \
    X(s32_to_f32, "cvt.rn.f32.s32", f32, s32, none, none, (float)A)                                \
    X(u32_to_f32, "cvt.rn.f32.u32", f32, u32, none, none, (float)A)                                \
    X(u64_to_f32, "cvt.rn.f32.u64", f32, u64, none, none, (float)A)                                \
    X(s32_to_f64, "cvt.rn.f64.s32", f64, s32, none, none, A)                                       \
    X(u32_to_f64, "cvt.rn.f64.u32", f64, u32, none, none, A)                                       \
    X(u64_to_f64, "cvt.rn.f64.u64", f64, u64, none, none, (double)A)                               \
    X(f32_to_f64, "cvt.f64.f32", f64, f32, none, none, A)                                          \
    X(f64_to_f32, "cvt.rn.f32.f64", f32, f64, none, none, (float)A)                                \
    X(saturate_f32, "cvt.sat.f32.f32", f32, f32, none, none, A > 0 ? (A < 1 ? A : 1) : 0)          \
    X(add_f32, SINGLE("add"), f32, f32, f32, none, A + B)                                          \
    X(add_f64, DOUBLE("add"), f64, f64, f64, none, A + B)                                          \
    X(subtract_f32, SINGLE("sub"), f32, f32, f32, none, A - B)                                     \
    X(subtract_f64, DOUBLE("sub"), f64, f64, f64, none, A - B)                                     \
    X(multiply_f32, SINGLE("mul"), f32, f32, f32, none, A * B)                                     \
    X(multiply_f64, DOUBLE("mul"), f64, f64, f64, none, A * B)                                     \
    X(divide_f32, "div.rn.f32 div.approx.f32 div.full.f32", f32, f32, f32, none, A / B)            \
    X(divide_f64, "div.rn.f64", f64, f64, f64, none, A / B)                                        \
    X(fused_f32, "fma.rn.f32 mad.rn.f32", f32, f32, f32, f32, fmaf(A, B, C))                       \
    X(fused_f64, "fma.rn.f64 mad.rn.f64", f64, f64, f64, f64, fma(A, B, C))                        \
    X(negate_f32, "neg.f32", f32, f32, none, none, -A)                                             \
    X(negate_f64, "neg.f64", f64, f64, none, none, -A)                                             \
    X(absolute_f32, "abs.f32", f32, f32, none, none, fabsf(A))                                     \
    X(absolute_f64, "abs.f64", f64, f64, none, none, fabs(A))                                      \
    X(minimum_f32, "min.f32", f32, f32, f32, none,                                                 \
      isnan(B) || A < B || (A == B && signbit(A)) ? A : B)                                         \
    X(maximum_f32, "max.f32", f32, f32, f32, none,                                                 \
      isnan(B) || A > B || (A == B && signbit(B)) ? A : B)                                         \
    X(reciprocal_f32, "rcp.rn.f32 rcp.approx.f32", f32, f32, none, none, 1 / A)                    \
    X(add_flushed, FLUSHING("add"), f32, f32, f32, none, flush(flush(A) + flush(B)))               \
    X(subtract_flushed, FLUSHING("sub"), f32, f32, f32, none, flush(flush(A) - flush(B)))          \
    X(multiply_flushed, FLUSHING("mul"), f32, f32, f32, none, flush(flush(A) * flush(B)))          \
    X(divide_flushed, FLUSHING("div") " div.approx.ftz.f32 div.full.ftz.f32", f32, f32, f32, none, \
      flush(flush(A) / flush(B)))                                                                  \
    X(fused_flushed, FLUSHING("fma"), f32, f32, f32, f32,                                          \
      flush(fmaf(flush(A), flush(B), flush(C))))                                                   \
    X(power_flushed, "ex2.approx.ftz.f32", f32, f32, none, none, flush((float)exp2(A)))            \
    X(f16_to_f32, "cvt.f32.f16", f32, u32, none, none, f16_value(A))                               \
    X(f32_to_f16, "cvt.rn.f16.f32", u32, f32, none, none, f16_bits(A))                             \
    X(bf16_to_f32, "cvt.f32.bf16", f32, u32, none, none, bf16_value(A))                            \
    X(f32_to_bf16, "cvt.rn.bf16.f32", u32, f32, none, none, bf16_bits(A))                          \
    X(pack_halves, "mov.b32", u32, u32, u32, none, (A & 0xffff) | B << 16)                         \
    X(add_f16, HALF("add"), u32, u32, u32, none, f16_fuse(A, F16_ONES, B))                         \
    X(subtract_f16, HALF("sub"), u32, u32, u32, none, f16_fuse(A, F16_ONES, B ^ F16_SIGNS))        \
    X(multiply_f16, HALF("mul"), u32, u32, u32, none, f16_fuse(A, B, F16_SIGNS))                   \
    X(fused_f16, HALF("fma"), u32, u32, u32, u32, f16_fuse(A, B, C))                               \
    X(root_f32, "sqrt.rn.f32 sqrt.approx.f32", f32, f32, none, none, sqrtf(A))                     \
    X(root_f64, "sqrt.rn.f64", f64, f64, none, none, sqrt(A))

#define ORDERINGS(X, type)                                                                         \
    X(less_##type, "setp.lt." #type, pred, type, type, none, A < B)                                \
    X(at_most_##type, "setp.le." #type, pred, type, type, none, A <= B)                            \
    X(greater_##type, "setp.gt." #type, pred, type, type, none, A > B)                             \
    X(at_least_##type, "setp.ge." #type, pred, type, type, none, A >= B)

#define UNORDERED(X, type)                                                                         \
    X(equal_##type, "setp.eq." #type, pred, type, type, none, A == B)                              \
    X(unequal_##type, "setp.neu." #type, pred, type, type, none, A != B)                           \
    X(not_less_##type, "setp.geu." #type, pred, type, type, none, !(A < B))                        \
    X(not_greater_##type, "setp.leu." #type, pred, type, type, none, !(A > B))                     \
    X(not_at_most_##type, "setp.gtu." #type, pred, type, type, none, !(A <= B))                    \
    X(not_at_least_##type, "setp.ltu." #type, pred, type, type, none, !(A >= B))

#define COMPARISONS(X)                                                                             \
    X(equal_32, ANY("setp.eq", 32), pred, u32, u32, none, A == B)                                  \
    X(equal_64, ANY("setp.eq", 64), pred, u64, u64, none, A == B)                                  \
    X(equal_16, ANY("setp.eq", 16), pred, u32, u32, none, !((A ^ B) & 0xffff))                     \
    X(unequal_16, ANY("setp.ne", 16), pred, u32, u32, none, ((A ^ B) & 0xffff) != 0)               \
    X(unequal_32, ANY("setp.ne", 32), pred, u32, u32, none, A != B)                                \
    X(unequal_64, ANY("setp.ne", 64), pred, u64, u64, none, A != B)                                \
    ORDERINGS(X, u32) ORDERINGS(X, s32) ORDERINGS(X, u64) ORDERINGS(X, s64)                        \
    ORDERINGS(X, f32) ORDERINGS(X, f64) UNORDERED(X, f32) UNORDERED(X, f64)

#define LOGIC(X)                                                                                   \
    X(move_predicate, "mov.pred", pred, pred, none, none, a_lanes)                                 \
    X(not_predicate, "not.pred", pred, pred, none, none, ~a_lanes)                                 \
    X(and_predicate, "and.pred", pred, pred, pred, none, a_lanes & b_lanes)                        \
    X(or_predicate, "or.pred", pred, pred, pred, none, a_lanes | b_lanes)                          \
    X(xor_predicate, "xor.pred", pred, pred, pred, none, a_lanes ^ b_lanes)
// clang-format on

static inline float flush(float value)
{
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

static inline uint32_t pick_32(uint32_t first, uint32_t a, uint32_t b)
{
    return (a & -first) | (b & ~-first);
}

static inline uint64_t pick_64(uint64_t first, uint64_t a, uint64_t b)
{
    return (a & -first) | (b & ~-first);
}

#define DEFINE(name, first, second, third, ...)                                                    \
    static void name(struct warp *warp, const struct instruction *in, lane_mask lanes)             \
    {                                                                                              \
        BIND_##first(a, 1);                                                                        \
        BIND_##second(b, 2);                                                                       \
        BIND_##third(c, 3);                                                                        \
        __VA_ARGS__                                                                                \
    }

#define DEFINE_ARITHMETIC(name, mnemonics, result, first, second, third, value)                    \
    DEFINE(name, first, second, third, __auto_type results = ROW(result, 0);                       \
           ACROSS_LANES(lanes, results[lane] = (value)))

#define DEFINE_COMPARISON(name, mnemonics, result, first, second, third, value)                    \
    DEFINE(name, first, second, third, lane_mask results = 0;                                      \
           ACROSS_LANES(lanes, results |= (lane_mask)(value) << lane)                              \
               predicate_write(warp, &in->operands[0], lanes, results);)

#define DEFINE_LOGIC(name, mnemonics, result, first, second, third, value)                         \
    DEFINE(name, first, second, third, predicate_write(warp, &in->operands[0], lanes, value);)

ARITHMETIC(DEFINE_ARITHMETIC)
COMPARISONS(DEFINE_COMPARISON)
LOGIC(DEFINE_LOGIC)

static void unpack(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint32_t *low = ROW(u32, 0), *high = ROW(u32, 1);
    const uint64_t *whole = ROW(u64, 2);
    ACROSS_LANES(lanes,
                 (low[lane] = (uint32_t)whole[lane], high[lane] = (uint32_t)(whole[lane] >> 32)))
}

static void unpack_halves(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint32_t *low = ROW(u32, 0), *high = ROW(u32, 1);
    const uint32_t *whole = ROW(u32, 2);
    ACROSS_LANES(lanes, (low[lane] = whole[lane] & 0xffff, high[lane] = whole[lane] >> 16))
}

#define FORM(name, mnemonics, result, first, second, third, value)                                 \
    {name, " " mnemonics " ", {KIND_##result, KIND_##first, KIND_##second, KIND_##third}},

static const struct form {
    warp_function *run;
    const char *mnemonics;
    uint8_t kinds[4];
} forms[] = {ARITHMETIC(FORM) COMPARISONS(FORM) LOGIC(FORM)
                 FORM(unpack, "mov.b64", u32, u32, u64, none, )
                     FORM(unpack_halves, "mov.b32", u32, u32, u32, none, )};

/* The forms that list a mnemonic. */
struct candidates {
    const char *mnemonic;
    const struct form *forms[3];
    size_t count;
    UT_hash_handle hh;
};

/* Equal mnemonics have one address. */
static const struct candidates *candidates_for(const char *mnemonic)
{
    static struct candidates *table;
    struct candidates *found;
    HASH_FIND_PTR(table, &mnemonic, found);
    if (found)
        return found;
    found = xcalloc(1, sizeof *found);
    found->mnemonic = mnemonic;
    char *word = xformat(" %s ", mnemonic);
    for (size_t i = 0; i < ARRAY_COUNT(forms) && found->count < ARRAY_COUNT(found->forms); i++)
        if (strstr(forms[i].mnemonics, word))
            found->forms[found->count++] = &forms[i];
    free(word);
    HASH_ADD_PTR(table, mnemonic, found);
    return found;
}

static bool suits(const struct form *form, const struct instruction *in)
{
    /* The sink, among two destinations, would be taken for a constant. */
    unsigned targets = in->list_count && !in->list_start ? in->list_count : 1;
    if (in->second.kind || in->operand_count > 4 ||
        (targets > 1) != (form->run == unpack || form->run == unpack_halves))
        return false;
    for (unsigned i = 0; i < 4; i++) {
        const struct operand *operand = &in->operands[i];
        bool constant = i >= targets && operand->kind == OPERAND_IMMEDIATE;
        if ((i < in->operand_count) != (form->kinds[i] != KIND_none) ||
            !(constant || (operand->kind == form->kinds[i] && !operand->addend)))
            return false;
    }
    return true;
}

void vector_choose(struct ptx_program *program, struct instruction *in)
{
    const struct candidates *candidates = candidates_for(in->mnemonic);
    for (size_t choice = 0; choice < candidates->count; choice++) {
        const struct form *form = candidates->forms[choice];
        if (!suits(form, in))
            continue;
        in->run = form->run;
        for (unsigned i = 0; i < in->operand_count; i++) {
            struct operand *operand = &in->operands[i];
            if (operand->kind == OPERAND_IMMEDIATE && form->kinds[i] != KIND_pred) {
                operand->constants = true;
                operand->place =
                    (uintptr_t)program_constant(program, operand->addend, form->kinds[i]);
            }
        }
        return;
    }
}
