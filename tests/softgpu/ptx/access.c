/* Loads and stores. */
#include "decode.h"
#include "page.h"

/* A 128-bit value moves as two registers. */
static unsigned element_count(const struct instruction *in)
{
    return type_bytes(in->type) > sizeof(uint64_t) ? 2 : in->vector;
}

static size_t element_bytes(const struct instruction *in)
{
    return type_bytes(in->type) > sizeof(uint64_t) ? sizeof(uint64_t) : type_bytes(in->type);
}

#define INLINE static inline __attribute__((always_inline))

/* These are fast where SIZE and WRITE are constants. */
INLINE uint64_t load_element(const struct instruction *in, const char *memory, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, memory, size);
    return in->type.kind == TYPE_SIGNED ? (uint64_t)sign_extend(value, 8 * (unsigned)size) : value;
}

INLINE void move_element(struct warp *warp, const struct instruction *in, lane_mask lanes,
                         bool write, char *const *memory, unsigned index, size_t size)
{
    const struct operand operand = in->operands[write + index];
    if (write) {
        EACH_LANE(lanes, memcpy(memory[lane] + index * size,
                                &(uint64_t){lane_read(warp, &operand, lane)}, size))
    } else {
        EACH_LANE(lanes, lane_write(warp, &operand, lane,
                                    load_element(in, memory[lane] + index * size, size)))
    }
}

INLINE void move_elements(struct warp *warp, const struct instruction *in, lane_mask lanes,
                          bool write)
{
    const unsigned count = element_count(in);
    const size_t size = element_bytes(in);
    const struct operand pointer = in->operands[write ? 0 : count];
    char *memory[LANES];
    EACH_LANE(lanes, memory[lane] =
                         reach(warp, in->space, own_address(lane_read(warp, &pointer, lane), lane),
                               count * size, write))
    for (unsigned i = 0; i < count; i++) {
        if (size == 1)
            move_element(warp, in, lanes, write, memory, i, 1);
        else if (size == 2)
            move_element(warp, in, lanes, write, memory, i, 2);
        else if (size == 4)
            move_element(warp, in, lanes, write, memory, i, 4);
        else
            move_element(warp, in, lanes, write, memory, i, 8);
    }
}

static void run_load(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    move_elements(warp, in, lanes, false);
}

static void run_store(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    move_elements(warp, in, lanes, true);
}

/* From an address that is the same in every lane. */
static void run_load_uniform(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    unsigned count = element_count(in);
    size_t size = element_bytes(in);
    uint64_t address = lane_read(warp, &in->operands[count], 0);
    const char *memory = reach(warp, in->space, address, count * size, false);
    for (unsigned i = 0; i < count; i++, memory += size)
        lanes_write(warp, &in->operands[i], lanes,
                    size == 8   ? load_element(in, memory, 8)
                    : size == 4 ? load_element(in, memory, 4)
                                : load_element(in, memory, size));
}

/* Whether the addresses in ROW, of all lanes, rise by STEP from one to the next. */
INLINE bool rises_by(const union row *row, bool wide, uint32_t step)
{
    uint64_t wide_difference = 0;
    uint32_t difference = 0;
    for (unsigned lane = 0; lane < LANES; lane++) {
        if (wide)
            wide_difference |= (row->u64[lane] - (uint64_t)lane * step) ^ row->u64[0];
        else
            difference |= (row->u32[lane] - lane * step) ^ row->u32[0];
    }
    return !wide_difference && !difference;
}

/* Moves one value of SIZE bytes for each lane, between a register of that size and the address in
 * another. All the arguments after LANES are constants. */
INLINE void move_row(struct warp *warp, const struct instruction *in, lane_mask lanes, bool write,
                     size_t size, bool wide, enum space space)
{
    const struct operand *pointer = &in->operands[!write];
    const union row *addresses = operand_row(warp, pointer);
    char *values = (char *)operand_row(warp, &in->operands[write]);
    const uint64_t offset = pointer->addend;
    uint64_t first = (wide ? addresses->u64[0] : addresses->u32[0]) + offset;
    uint64_t last = (wide ? addresses->u64[LANES - 1] : addresses->u32[LANES - 1]) + offset;
    const bool whole = lanes == ALL_LANES && (space == SPACE_SHARED || !is_local(first));
    if (whole && last - first == (LANES - 1) * size && first % size == 0 &&
        rises_by(addresses, wide, (uint32_t)size)) {
        char *memory = reach_range(warp, space, first, LANES * size, write);
        memcpy(write ? memory : values, write ? values : memory, LANES * size);
    } else if (!write && whole && first == last && rises_by(addresses, wide, 0)) {
        uint64_t value = 0;
        memcpy(&value, reach(warp, space, first, size, false), size);
        for (unsigned lane = 0; lane < LANES; lane++)
            memcpy(values + lane * size, &value, size);
    } else {
        EACH_LANE(lanes, {
            uint64_t address = (wide ? addresses->u64[lane] : addresses->u32[lane]) + offset;
            char *memory =
                reach(warp, space, space == SPACE_SHARED ? address : own_address(address, lane),
                      size, write);
            memcpy(write ? memory : values + lane * size, write ? values + lane * size : memory,
                   size);
        })
    }
}

#define MOVER(name, ...)                                                                           \
    static void name(struct warp *warp, const struct instruction *in, lane_mask lanes)             \
    {                                                                                              \
        move_row(warp, in, lanes, __VA_ARGS__);                                                    \
    }

#define MOVERS(name, write, size)                                                                  \
    MOVER(name##_generic, write, size, true, SPACE_GENERIC)                                        \
    MOVER(name##_shared, write, size, false, SPACE_SHARED)                                         \
    MOVER(name##_shared_wide, write, size, true, SPACE_SHARED)                                     \
    static warp_function *const name[] = {name##_generic, name##_shared, name##_shared_wide};

MOVERS(load_4, false, 4)
MOVERS(load_8, false, 8)
MOVERS(store_4, true, 4)
MOVERS(store_8, true, 8)

void access_choose(struct instruction *in)
{
    bool write = in->run == run_store;
    if (!write && in->run != run_load)
        return;
    const struct operand *pointer = &in->operands[write ? 0 : element_count(in)];
    const struct operand *value = &in->operands[write];
    if (!write && (pointer->kind == OPERAND_ARGUMENT || pointer->kind == OPERAND_IMMEDIATE))
        in->run = run_load_uniform;
    size_t size = type_bytes(in->type);
    bool fits = value->kind == (size == 4 ? OPERAND_NARROW : OPERAND_WIDE) && !value->addend;
    bool wide = pointer->kind == OPERAND_WIDE, shared = in->space == SPACE_SHARED;
    if (in->vector > 1 || (size != 4 && size != 8) || !fits || in->space == SPACE_LOCAL ||
        !(wide || (shared && pointer->kind == OPERAND_NARROW)))
        return;
    warp_function *const *movers =
        write ? (size == 4 ? store_4 : store_8) : (size == 4 ? load_4 : load_8);
    in->run = movers[shared ? 1 + wide : 0];
}

/* Generic addresses are the host's. Only shared memory has others: offsets within the block's. */
static void run_convert_address(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    uint64_t base = in->space == SPACE_SHARED ? (uintptr_t)warp->block->shared : 0;
    EACH_LANE(lanes, {
        uint64_t address = lane_read(warp, &in->operands[1], lane);
        lane_write(warp, &in->operands[0], lane, HAS(in, to) ? address - base : address + base);
    })
}

static enum space space_of(const struct warp *warp, uint64_t generic)
{
    if (is_shared(warp, generic))
        return SPACE_SHARED;
    return is_on_chip(generic, 1) ? SPACE_LOCAL : SPACE_GLOBAL;
}

static void run_is_in_space(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    EACH_LANE(lanes,
              lane_write(warp, &in->operands[0], lane,
                         space_of(warp, lane_read(warp, &in->operands[1], lane)) == in->space))
}

const struct opcode access_opcodes[] = {
    {"ld", .run = run_load},
    {"ldu", .run = run_load},
    {"st", .run = run_store},
    {"cvta", .run = run_convert_address},
    {"isspacep", .run = run_is_in_space},
    {0},
};
