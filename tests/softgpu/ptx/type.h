/* PTX's types, and values of them held in 64 bits. */
#ifndef FRUGAL_PTX_TYPE_H
#define FRUGAL_PTX_TYPE_H

#include <stdint.h>

#include "lexer.h"

enum type_kind { TYPE_BITS, TYPE_UNSIGNED, TYPE_SIGNED, TYPE_PREDICATE, TYPE_FLOAT };

struct type {
    uint8_t kind;
    /* Of one element. A packed type such as f16x2 has two. */
    uint8_t bits, elements;
    uint8_t exponent_bits;
};

#define TYPE_U64 ((struct type){TYPE_UNSIGNED, 64, 1, 0})
#define TYPE_F16 ((struct type){TYPE_FLOAT, 16, 1, 5})
#define TYPE_F32 ((struct type){TYPE_FLOAT, 32, 1, 8})
#define TYPE_F64 ((struct type){TYPE_FLOAT, 64, 1, 11})

/* Reads a token such as ".f32". */
bool type_parse(struct token token, struct type *type);

static inline unsigned type_bytes(struct type type)
{
    return ((unsigned)type.bits * type.elements + 7) / 8;
}

static inline uint64_t low_bits(uint64_t value, unsigned count)
{
    return count >= 64 ? value : value & (((uint64_t)1 << count) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    unsigned unused = (64 - bits) % 64;
    return (int64_t)(value << unused) >> unused;
}

/* One element in 64 bits, whatever VALUE has above it. */
static inline uint64_t type_extend(struct type type, uint64_t value)
{
    return type.kind == TYPE_SIGNED ? (uint64_t)sign_extend(value, type.bits)
                                    : low_bits(value, type.bits);
}

union single {
    uint32_t bits;
    float value;
};

union twofold {
    uint64_t bits;
    double value;
};

double float_decode(struct type type, uint64_t bits);
/* Rounds in the current rounding mode. */
uint64_t float_encode(struct type type, double value);
double float_largest(struct type type);

/* Reads a number, as the bits that it has in TYPE. */
uint64_t literal_parse(struct lexer *lexer, struct type type);

#endif
