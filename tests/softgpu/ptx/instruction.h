/* Decoded instructions. Each runs for the 32 lanes of a warp at once. */
#ifndef FRUGAL_PTX_INSTRUCTION_H
#define FRUGAL_PTX_INSTRUCTION_H

#include "declaration.h"

#define LANES 32
#define ALL_LANES UINT32_MAX

typedef uint32_t lane_mask;

/* A register. One of up to 32 bits has only the first half, and a predicate is a lane_mask. */
union row {
    uint32_t u32[LANES];
    int32_t s32[LANES];
    float f32[LANES];
    uint64_t u64[LANES];
    int64_t s64[LANES];
    double f64[LANES];
};

enum operand_kind {
    /* Its value is ADDEND. As a destination it is the sink, "_". */
    OPERAND_IMMEDIATE,
    /* Rows. */
    OPERAND_NARROW,
    OPERAND_WIDE,
    OPERAND_PREDICATE,
    /* Addresses: ADDEND bytes into the thread's local memory, or into the kernel's arguments. */
    OPERAND_LOCAL,
    OPERAND_ARGUMENT,
    /* PLACE is an enum special. */
    OPERAND_SPECIAL,
};

struct operand {
    /* A row's offset in the frame or, for a row of CONSTANTS that all are ADDEND, its address. */
    uintptr_t place;
    uint64_t addend;
    uint8_t kind;
    bool constants, negated;
    /* Of a local variable, for passing it in a call. */
    uint32_t size;
};

/* The modifiers that mean something here. Those of comparisons come first, in compare.c's order. */
// clang-format off
#define MODIFIERS(X)                                                                               \
    X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(lo) X(ls) X(hi) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) \
    X(geu) X(num) X(nan) X(wide) X(cc) X(sat) X(satfinite) X(relu) X(ftz) X(NaN) X(rz) X(rm) X(rp) \
    X(rna) X(rni) X(rzi) X(rmi) X(rpi) X(and) X(or) X(xor) X(add) X(min) X(max) X(inc) X(dec)      \
    X(exch) X(cas) X(popc) X(to) X(l) X(r) X(wrap) X(clamp) X(shiftamt) X(up) X(down) X(bfly)      \
    X(idx) X(all) X(any) X(uni) X(ballot) X(sync) X(finite) X(infinite) X(number) X(notanumber)    \
    X(normal) X(subnormal) X(volatile) X(relaxed) X(acquire) X(parity) X(expect_tx) X(trans)       \
    X(x1) X(x2) X(x4) X(tf32) X(col)
// clang-format on

#define MODIFIER_CONSTANT(name) MODIFIER_##name,
enum modifier { MODIFIERS(MODIFIER_CONSTANT) MODIFIER_COUNT };

#define HAS(instruction, name) instruction_has(instruction, MODIFIER_##name)

struct warp;
struct instruction;

/* LANES, never none, are those that are active and that the guard lets through. */
typedef void warp_function(struct warp *warp, const struct instruction *in, lane_mask lanes);
/* One lane's result from its source operands, which may have stray bits above their types. */
typedef uint64_t lane_function(const struct instruction *in, const uint64_t *sources);

enum flow {
    FLOW_NEXT,
    FLOW_BRANCH,
    /* Waits for the lanes that its last operand names. */
    FLOW_WARP_SYNC,
    /* Waits for all lanes. */
    FLOW_WHOLE_WARP,
    /* RUN says where its lanes go on, if they do. */
    FLOW_OWN,
};

/* So many operands can always be read: those that an instruction lacks are 0. */
#define LEAST_OPERANDS 5

struct instruction {
    warp_function *run;
    /* Those within braces, brackets and parentheses are listed like the others. */
    struct operand *operands;
    /* An immediate if there is none. */
    struct operand guard;
    uint8_t flow, flops, operand_count, vector, space;
    /* It may be part of a loop that waits for another thread. */
    bool polls;
    /* The first list in braces or, in a call, the results. */
    uint8_t list_start, list_count;
    /* Those that the mnemonic names, in order. SOURCE is TYPE if it names one. */
    struct type type, source, third, fourth;
    const struct instruction *target;
    lane_function *compute;
    uint64_t modifiers[2];
    /* The destination after "|". */
    struct operand second;
    const char *mnemonic;
};

static inline bool instruction_has(const struct instruction *in, enum modifier modifier)
{
    return in->modifiers[modifier / 64] >> modifier % 64 & 1;
}

/* A family of instructions, such as "add" or "cp.async.wait_all". Tables end with no name. */
struct opcode {
    const char *name;
    /* If NULL, COMPUTE is applied to each element of each lane. */
    warp_function *run;
    lane_function *compute;
    uint8_t flow;
    /* For each element, if its type is a floating-point one. */
    uint8_t flops;
};

#endif
