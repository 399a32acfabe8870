/* f16 and bf16, rounded to nearest, in forms without branches, for vector.c. Each takes the low
 * 16 bits of a word. */
#ifndef FRUGAL_PTX_HALF_H
#define FRUGAL_PTX_HALF_H

#include <math.h>

#include "type.h"

#define HALF_NAN 0x7fffU

static inline float f16_value(uint32_t bits)
{
    uint32_t shifted = (bits & 0x7fff) << 13;
    /* The factor is the difference of the two biases, and it serves subnormals too. */
    union single scaled = {.value = (union single){shifted}.value * 0x1p112F};
    uint32_t special = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
    return (union single){scaled.bits | special | (bits & 0x8000) << 16}.value;
}

static inline uint32_t f16_bits(float value)
{
    uint32_t bits = (union single){.value = value}.bits, magnitude = bits & 0x7fffffff;
    /* Next to 0.5, floats are as far apart as subnormal halves are. */
    uint32_t subnormal = (union single){.value = fabsf(value) + 0.5F}.bits - 0x3f000000;
    uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    uint32_t code = magnitude < 113U << 23 ? subnormal : normal;
    code = (code < 0x7c00 ? code : 0x7c00) | (bits >> 16 & 0x8000);
    return magnitude > 0x7f800000 ? HALF_NAN : code;
}

static inline float bf16_value(uint32_t bits)
{
    return (union single){bits << 16}.value;
}

static inline uint32_t bf16_bits(float value)
{
    uint32_t bits = (union single){.value = value}.bits;
    return (bits & 0x7fffffff) > 0x7f800000 ? HALF_NAN : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* A * B + C as a float that is odd if it is inexact, so that rounding it again does no harm. */
static inline float fuse_to_odd(float a, float b, float c)
{
    const uint64_t dropped = (1U << 29) - 1;
    uint64_t bits = (union twofold){.value = (double)a * b + c}.bits;
    return (float)(union twofold){(bits | ((bits & dropped) + dropped)) & ~dropped}.value;
}

/* For both halves of each word. */
static inline uint32_t f16_fuse(uint32_t a, uint32_t b, uint32_t c)
{
    return f16_bits(fuse_to_odd(f16_value(a), f16_value(b), f16_value(c))) |
           f16_bits(fuse_to_odd(f16_value(a >> 16), f16_value(b >> 16), f16_value(c >> 16))) << 16;
}

#define F16_ONES 0x3c003c00U
#define F16_SIGNS 0x80008000U

#endif
