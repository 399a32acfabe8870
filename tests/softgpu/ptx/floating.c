/* Floating-point arithmetic. It is done in double and then rounded, which for the narrower types
 * gives what one rounding would. Approximate instructions are as exact as the C library. */
#include "floating.h"

#include <math.h>

#include "decode.h"
#include "machine.h"

static bool is_subnormal(struct type type, uint64_t bits)
{
    uint64_t magnitude = low_bits(bits, type.bits - 1U);
    return magnitude && !(magnitude >> (type.bits - 1 - type.exponent_bits));
}

static uint64_t flush(const struct instruction *in, struct type type, uint64_t bits)
{
    return HAS(in, ftz) && is_subnormal(type, bits) ? bits & (uint64_t)1 << (type.bits - 1) : bits;
}

double float_operand(const struct instruction *in, struct type type, uint64_t bits)
{
    return float_decode(type, flush(in, type, bits));
}

uint64_t float_result(const struct instruction *in, double value)
{
    if (HAS(in, sat))
        value = value > 0 ? fmin(value, 1) : 0;
    if (HAS(in, relu) && value < 0)
        value = 0;
    if (HAS(in, satfinite) && fabs(value) > float_largest(in->type))
        value = copysign(float_largest(in->type), value);
    return flush(in, in->type, float_encode(in->type, value));
}

/* Defines a lane function in which A, B and C are the sources. */
#define FLOATING(name, expression)                                                                 \
    static uint64_t name(const struct instruction *in, const uint64_t *sources)                    \
    {                                                                                              \
        const double a = float_operand(in, in->type, sources[0]),                                  \
                     b = float_operand(in, in->type, sources[1]),                                  \
                     c = float_operand(in, in->type, sources[2]);                                  \
        (void)b, (void)c;                                                                          \
        return float_result(in, expression);                                                       \
    }

/* The lesser, where -0 is less than +0, and a number is preferred unless IN says .NaN. */
static double lesser(const struct instruction *in, double a, double b)
{
    if (HAS(in, NaN) && isunordered(a, b))
        return NAN;
    return isnan(b) || a < b || (a == b && signbit(a)) ? a : b;
}

static double least(const struct instruction *in, double a, double b, double c)
{
    return in->operand_count > 3 ? lesser(in, lesser(in, a, b), c) : lesser(in, a, b);
}

FLOATING(add, a + b)
FLOATING(subtract, a - b)
FLOATING(multiply, a *b)
FLOATING(divide, a / b)
FLOATING(multiply_add, in->type.bits == 32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c))
FLOATING(absolute, fabs(a))
FLOATING(negate, -a)
FLOATING(minimum, least(in, a, b, c))
FLOATING(maximum, -least(in, -a, -b, -c))
FLOATING(copy_sign, copysign(b, a))
FLOATING(reciprocal, 1 / a)
FLOATING(square_root, sqrt(a))
FLOATING(reciprocal_root, 1 / sqrt(a))
FLOATING(sine, sin(a))
FLOATING(cosine, cos(a))
FLOATING(logarithm, log2(a))
FLOATING(exponential, exp2(a))
FLOATING(hyperbolic_tangent, tanh(a))

static uint64_t classify(const struct instruction *in, const uint64_t *sources)
{
    double value = float_decode(in->type, sources[0]);
    if (HAS(in, number) || HAS(in, notanumber))
        return !isnan(value) == HAS(in, number);
    if (HAS(in, infinite))
        return isinf(value) != 0;
    if (HAS(in, subnormal))
        return is_subnormal(in->type, sources[0]);
    return isfinite(value) && (HAS(in, finite) || !is_subnormal(in->type, sources[0]));
}

const struct opcode float_opcodes[] = {
    {"add", .compute = add, .flops = 1},
    {"sub", .compute = subtract, .flops = 1},
    {"mul", .compute = multiply, .flops = 1},
    {"div", .compute = divide, .flops = 1},
    {"fma", .compute = multiply_add, .flops = 2},
    {"mad", .compute = multiply_add, .flops = 2},
    {"abs", .compute = absolute},
    {"neg", .compute = negate},
    {"min", .compute = minimum},
    {"max", .compute = maximum},
    {"copysign", .compute = copy_sign},
    {"testp", .compute = classify},
    {"rcp", .compute = reciprocal, .flops = 1},
    {"sqrt", .compute = square_root, .flops = 1},
    {"rsqrt", .compute = reciprocal_root, .flops = 1},
    {"sin", .compute = sine, .flops = 1},
    {"cos", .compute = cosine, .flops = 1},
    {"lg2", .compute = logarithm, .flops = 1},
    {"ex2", .compute = exponential, .flops = 1},
    {"tanh", .compute = hyperbolic_tangent, .flops = 1},
    {0},
};
