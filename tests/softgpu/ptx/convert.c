/* Conversions between types. */
#include <math.h>

#include "decode.h"
#include "floating.h"
#include "machine.h"

#define TF32_DROPPED_BITS 13

static uint64_t largest(struct type type)
{
    return low_bits(UINT64_MAX, type.bits - (unsigned)(type.kind == TYPE_SIGNED));
}

static int64_t smallest(struct type type)
{
    return type.kind == TYPE_SIGNED ? (int64_t)~largest(type) : 0;
}

static uint64_t clamp_integer(struct type to, struct type from, uint64_t value)
{
    if (from.kind == TYPE_SIGNED && (int64_t)value < 0)
        return (int64_t)value < smallest(to) ? (uint64_t)smallest(to) : value;
    return value > largest(to) ? largest(to) : value;
}

static uint64_t float_to_integer(const struct instruction *in, double value)
{
    struct type to = in->type;
    if (isnan(value))
        return to.bits == 64 || in->source.bits == 64
                   ? type_extend(to, (uint64_t)1 << (to.bits - 1))
                   : 0;
    if (value >= (double)largest(to))
        return largest(to);
    if (value <= (double)smallest(to))
        return (uint64_t)smallest(to);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t from_integer(const struct instruction *in, uint64_t bits)
{
    uint64_t value = type_extend(in->source, bits);
    bool is_signed = in->source.kind == TYPE_SIGNED;
    if (in->type.kind != TYPE_FLOAT)
        return type_extend(in->type,
                           HAS(in, sat) ? clamp_integer(in->type, in->source, value) : value);
    /* Going through double would round twice. */
    if (in->type.bits == 32)
        return float_result(in, is_signed ? (float)(int64_t)value : (float)value);
    return float_result(in, is_signed ? (double)(int64_t)value : (double)value);
}

static uint64_t round_to_tf32(const struct instruction *in, uint64_t bits)
{
    const uint64_t half = 1U << (TF32_DROPPED_BITS - 1);
    if (!HAS(in, rz) && isfinite(float_decode(TYPE_F32, bits)))
        bits += HAS(in, rna) ? half : half - 1 + (bits >> TF32_DROPPED_BITS & 1);
    return bits >> TF32_DROPPED_BITS << TF32_DROPPED_BITS;
}

static uint64_t convert_element(const struct instruction *in, uint64_t bits)
{
    if (in->source.kind != TYPE_FLOAT)
        return from_integer(in, bits);
    double value = float_operand(in, in->source, bits);
    if (HAS(in, rni) || HAS(in, rzi) || HAS(in, rmi) || HAS(in, rpi))
        value = nearbyint(value);
    if (in->type.kind != TYPE_FLOAT)
        return float_to_integer(in, value);
    return HAS(in, tf32) ? round_to_tf32(in, float_result(in, value)) : float_result(in, value);
}

static uint64_t convert(const struct instruction *in, const uint64_t *sources)
{
    if (in->type.elements == 1)
        return convert_element(in, sources[0]);
    bool packed = in->source.elements > 1;
    uint64_t high = packed ? sources[0] >> in->source.bits : sources[0];
    uint64_t low = packed ? sources[0] : sources[1];
    return convert_element(in, high) << in->type.bits | convert_element(in, low);
}

static uint64_t convert_and_pack(const struct instruction *in, const uint64_t *sources)
{
    uint64_t result = sources[2];
    for (unsigned i = 0; i < 2; i++)
        result = result << in->type.bits | low_bits(from_integer(in, sources[i]), in->type.bits);
    return result;
}

const struct opcode convert_opcodes[] = {
    {"cvt", run_each_lane, .compute = convert},
    {"cvt.pack", run_each_lane, .compute = convert_and_pack},
    {0},
};
