#include "type.h"

#include <ctype.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"

static const struct {
    const char *name;
    struct type type;
} types[] = {
    {".b8", {TYPE_BITS, 8, 1, 0}},         {".b16", {TYPE_BITS, 16, 1, 0}},
    {".b32", {TYPE_BITS, 32, 1, 0}},       {".b64", {TYPE_BITS, 64, 1, 0}},
    {".u8", {TYPE_UNSIGNED, 8, 1, 0}},     {".u16", {TYPE_UNSIGNED, 16, 1, 0}},
    {".u32", {TYPE_UNSIGNED, 32, 1, 0}},   {".u64", {TYPE_UNSIGNED, 64, 1, 0}},
    {".s8", {TYPE_SIGNED, 8, 1, 0}},       {".s16", {TYPE_SIGNED, 16, 1, 0}},
    {".s32", {TYPE_SIGNED, 32, 1, 0}},     {".s64", {TYPE_SIGNED, 64, 1, 0}},
    {".f32", {TYPE_FLOAT, 32, 1, 8}},      {".f64", {TYPE_FLOAT, 64, 1, 11}},
    {".f16", {TYPE_FLOAT, 16, 1, 5}},      {".f16x2", {TYPE_FLOAT, 16, 2, 5}},
    {".bf16", {TYPE_FLOAT, 16, 1, 8}},     {".bf16x2", {TYPE_FLOAT, 16, 2, 8}},
    {".e4m3x2", {TYPE_FLOAT, 8, 2, 4}},    {".e5m2x2", {TYPE_FLOAT, 8, 2, 5}},
    {".u16x2", {TYPE_UNSIGNED, 16, 2, 0}}, {".s16x2", {TYPE_SIGNED, 16, 2, 0}},
    {".pred", {TYPE_PREDICATE, 1, 1, 0}},  {".b128", {TYPE_BITS, 64, 2, 0}},
    {".tf32", {TYPE_FLOAT, 32, 1, 8}},
};

bool type_parse(struct token token, struct type *type)
{
    for (size_t i = 0; i < ARRAY_COUNT(types); i++) {
        if (token.text[1] == types[i].name[1] && token_is(token, types[i].name)) {
            *type = types[i].type;
            return true;
        }
    }
    return false;
}

#define DOUBLE_BIAS 1023
#define DOUBLE_FRACTION_BITS 52

/* For the exponent of a normal double. ldexp would be most of the cost of half precision. */
static double power_of_two(int exponent)
{
    return (union twofold){(uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_FRACTION_BITS}.value;
}

static unsigned fraction_bits(struct type type)
{
    return type.bits - 1U - type.exponent_bits;
}

static int exponent_bias(struct type type)
{
    return (1 << (type.exponent_bits - 1)) - 1;
}

/* e4m3 has none: only its very last code is not a number. */
static bool has_infinity(struct type type)
{
    return type.exponent_bits != 4;
}

/* The first code, without its sign, that is not finite. */
static uint64_t finite_limit(struct type type)
{
    return has_infinity(type) ? low_bits(UINT64_MAX, type.exponent_bits) << fraction_bits(type)
                              : low_bits(UINT64_MAX, type.bits - 1U);
}

static double decode_magnitude(struct type type, uint64_t code)
{
    if (code >= finite_limit(type))
        return code == finite_limit(type) && has_infinity(type) ? INFINITY : NAN;
    unsigned width = fraction_bits(type);
    int exponent = (int)(code >> width);
    uint64_t significand = low_bits(code, width) | (uint64_t)(exponent != 0) << width;
    return (double)significand *
           power_of_two(exponent + !exponent - exponent_bias(type) - (int)width);
}

double float_decode(struct type type, uint64_t bits)
{
    if (type.bits == 64)
        return (union twofold){bits}.value;
    if (type.bits == 32)
        return (union single){(uint32_t)bits}.value;
    double magnitude = decode_magnitude(type, low_bits(bits, type.bits - 1U));
    return bits >> (type.bits - 1) & 1 ? -magnitude : magnitude;
}

double float_largest(struct type type)
{
    return float_decode(type, finite_limit(type) - 1);
}

static uint64_t encode_magnitude(struct type type, double value)
{
    if (isinf(value))
        return finite_limit(type);
    int lowest = 1 - exponent_bias(type), width = (int)fraction_bits(type);
    int exponent =
        (int)((union twofold){.value = fabs(value)}.bits >> DOUBLE_FRACTION_BITS) - DOUBLE_BIAS;
    exponent = exponent < lowest ? lowest : exponent;
    /* A significand that rounds up to the next power of two carries into the exponent. */
    uint64_t code = ((uint64_t)(exponent - lowest) << width) +
                    (uint64_t)fabs(nearbyint(value * power_of_two(width - exponent)));
    if (code < finite_limit(type))
        return code;
    int mode = fegetround();
    bool outward = mode == FE_TONEAREST || mode == (value > 0 ? FE_UPWARD : FE_DOWNWARD);
    return finite_limit(type) - !outward;
}

uint64_t float_encode(struct type type, double value)
{
    if (type.bits == 64)
        return (union twofold){.value = value}.bits;
    if (isnan(value))
        return low_bits(UINT64_MAX, type.bits - 1U);
    if (type.bits == 32)
        return (union single){.value = (float)value}.bits;
    return (uint64_t)(signbit(value) != 0) << (type.bits - 1) | encode_magnitude(type, value);
}

static double decimal_parse(const char *text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double value = strtod_l(text, NULL, plain);
    freelocale(plain);
    return value;
}

static bool is_whole(struct token number)
{
    return strspn(number.text, "0123456789bBU") >= number.length;
}

uint64_t literal_parse(struct lexer *lexer, struct type type)
{
    bool negative = lexer_accept(lexer, "-");
    if (!isdigit((unsigned char)lexer->token.text[0]))
        lexer_fail(lexer, "a number");
    struct token token = lexer_take(lexer);
    int prefix = token.text[0] == '0' ? tolower(token.text[1]) : 0;
    if (prefix == 'f' || prefix == 'd') {
        struct type given = prefix == 'f' ? TYPE_F32 : TYPE_F64;
        uint64_t bits = strtoull(token.text + 2, NULL, 16) ^ (uint64_t)negative << (given.bits - 1);
        bool converted = type.kind == TYPE_FLOAT && type.bits != given.bits;
        return converted ? float_encode(type, float_decode(given, bits)) : bits;
    }
    if (prefix != 'x' && !is_whole(token))
        return float_encode(type.kind == TYPE_FLOAT ? type : TYPE_F64,
                            (negative ? -1 : 1) * decimal_parse(token.text));
    uint64_t value =
        prefix == 'b' ? strtoull(token.text + 2, NULL, 2) : strtoull(token.text, NULL, 0);
    return negative ? -value : value;
}
