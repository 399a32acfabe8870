/* Integer and bit arithmetic. */
#include "base/size.h"
#include "decode.h"
#include "machine.h"

__extension__ typedef __int128 int128;

/* Defines a lane function in which A, B and C are the sources, extended as IN's type says. */
#define INTEGER(name, expression)                                                                  \
    static uint64_t name(const struct instruction *in, const uint64_t *sources)                    \
    {                                                                                              \
        const int128 a = value_of(in, sources[0]), b = value_of(in, sources[1]),                   \
                     c = value_of(in, sources[2]);                                                 \
        (void)b, (void)c;                                                                          \
        return (uint64_t)(expression);                                                             \
    }

static int128 value_of(const struct instruction *in, uint64_t bits)
{
    uint64_t extended = type_extend(in->type, bits);
    return in->type.kind == TYPE_SIGNED ? (int128)(int64_t)extended : (int128)extended;
}

static int128 saturate(const struct instruction *in, int128 value)
{
    if (HAS(in, relu) && value < 0)
        return 0;
    if (!HAS(in, sat))
        return value;
    return value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value;
}

/* The half of the product that IN asks for. */
static int128 product(const struct instruction *in, int128 a, int128 b)
{
    int128 whole = (int128)((unsigned __int128)a * (unsigned __int128)b);
    return HAS(in, hi) ? whole >> in->type.bits : whole;
}

static int128 product_24(const struct instruction *in, uint64_t a, uint64_t b)
{
    struct type type = {in->type.kind, 24, 1, 0};
    int64_t whole = (int64_t)type_extend(type, a) * (int64_t)type_extend(type, b);
    return HAS(in, hi) ? whole >> 16 : whole;
}

static unsigned shift_of(const struct instruction *in, uint64_t amount)
{
    return (unsigned)min_u64((uint32_t)amount, in->type.bits);
}

INTEGER(add, saturate(in, a + b))
INTEGER(subtract, saturate(in, a - b))
INTEGER(multiply, product(in, a, b))
INTEGER(multiply_add,
        saturate(in, (int128)(int64_t)product(in, a, b) + (HAS(in, wide) ? (int128)sources[2] : c)))
INTEGER(multiply_24, ((void)a, product_24(in, sources[0], sources[1])))
INTEGER(multiply_add_24, ((void)a, saturate(in, product_24(in, sources[0], sources[1]) + c)))
INTEGER(absolute_difference, c + (a < b ? b - a : a - b))
INTEGER(divide, b ? a / b : -1)
INTEGER(modulo, b ? a % b : a)
INTEGER(absolute, a < 0 ? -a : a)
INTEGER(negate, -a)
INTEGER(minimum, saturate(in, a < b ? a : b))
INTEGER(maximum, saturate(in, a > b ? a : b))
INTEGER(bit_and, a &b)
INTEGER(bit_or, a | b)
INTEGER(bit_xor, a ^ b)
INTEGER(bit_not, ~a)
INTEGER(logical_not, !a)
INTEGER(shift_left, (unsigned __int128)a << shift_of(in, sources[1]))
INTEGER(shift_right, a >> shift_of(in, sources[1]))
INTEGER(count_ones, __builtin_popcountll((uint64_t)a))
INTEGER(count_leading_zeros,
        a ? __builtin_clzll((uint64_t)a) - (64 - in->type.bits) : in->type.bits)

static uint64_t find_bit(const struct instruction *in, const uint64_t *sources)
{
    int128 value = value_of(in, sources[0]);
    uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
    if (!magnitude)
        return UINT32_MAX;
    uint64_t place = 63U - (unsigned)__builtin_clzll(magnitude);
    return HAS(in, shiftamt) ? in->type.bits - 1U - place : place;
}

static uint64_t find_nth_bit(const struct instruction *in, const uint64_t *sources)
{
    (void)in;
    int32_t offset = (int32_t)sources[2], step = offset < 0 ? -1 : 1;
    uint32_t place = (uint32_t)sources[1];
    if (!offset)
        return place < 32 && sources[0] >> place & 1 ? place : UINT32_MAX;
    for (; place < 32; place += (uint32_t)step)
        if (sources[0] >> place & 1 && !(offset -= step))
            return place;
    return UINT32_MAX;
}

static uint64_t reverse_bits(const struct instruction *in, const uint64_t *sources)
{
    uint64_t result = 0;
    for (unsigned i = 0; i < in->type.bits; i++)
        result = result << 1 | (sources[0] >> i & 1);
    return result;
}

static uint64_t extract_field(const struct instruction *in, const uint64_t *sources)
{
    unsigned start = shift_of(in, sources[1] & 0xff), length = shift_of(in, sources[2] & 0xff);
    struct type field = {in->type.kind, (uint8_t)length, 1, 0};
    return length ? type_extend(field, (uint64_t)(value_of(in, sources[0]) >> start)) : 0;
}

static uint64_t insert_field(const struct instruction *in, const uint64_t *sources)
{
    unsigned start = sources[2] & 0xff;
    if (start >= in->type.bits)
        return sources[1];
    uint64_t mask = low_bits(UINT64_MAX, sources[3] & 0xff) << start;
    return (sources[1] & ~mask) | (sources[0] << start & mask);
}

/* A count of bits under .wrap or .clamp. */
static unsigned limited(const struct instruction *in, uint64_t count)
{
    return HAS(in, wrap) ? count & 31 : (unsigned)min_u64((uint32_t)count, 32);
}

static uint64_t funnel_shift(const struct instruction *in, const uint64_t *sources)
{
    uint64_t both = sources[1] << 32 | (uint32_t)sources[0];
    unsigned amount = limited(in, sources[2]);
    return HAS(in, l) ? both << amount >> 32 : both >> amount;
}

static uint64_t make_mask(const struct instruction *in, const uint64_t *sources)
{
    return low_bits(UINT64_MAX, limited(in, sources[1])) << limited(in, sources[0]);
}

static uint64_t extend_field(const struct instruction *in, const uint64_t *sources)
{
    struct type field = {in->type.kind, (uint8_t)limited(in, sources[1]), 1, 0};
    return field.bits ? type_extend(field, sources[0]) : 0;
}

static uint64_t permute(const struct instruction *in, const uint64_t *sources)
{
    (void)in;
    uint64_t bytes = sources[1] << 32 | (uint32_t)sources[0], result = 0;
    for (unsigned i = 0; i < 4; i++) {
        uint64_t selector = sources[2] >> 4 * i, byte = bytes >> 8 * (selector & 7) & 0xff;
        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t lookup_logic(const struct instruction *in, const uint64_t *sources)
{
    (void)in;
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if (sources[3] >> row & 1)
            result |= (row & 4 ? sources[0] : ~sources[0]) & (row & 2 ? sources[1] : ~sources[1]) &
                      (row & 1 ? sources[2] : ~sources[2]);
    return result;
}

/* The sum of the products of the COUNT parts of the first source with bytes of the second. */
static uint64_t dot(const struct instruction *in, const uint64_t *sources, unsigned count)
{
    struct type left = {in->type.kind, (uint8_t)(32 / count), 1, 0};
    struct type right = {in->source.kind, 8, 1, 0};
    uint64_t sum = sources[2], bytes = sources[1] >> (HAS(in, hi) ? 16 : 0);
    for (unsigned i = 0; i < count; i++)
        sum += type_extend(left, sources[0] >> left.bits * i) * type_extend(right, bytes >> 8 * i);
    return sum;
}

static uint64_t dot_4(const struct instruction *in, const uint64_t *sources)
{
    return dot(in, sources, 4);
}

static uint64_t dot_2(const struct instruction *in, const uint64_t *sources)
{
    return dot(in, sources, 2);
}

/* add.cc, addc, sub.cc, subc, mad.cc and madc, which use each lane's carry flag. After a
 * subtraction it is set if nothing was borrowed: nvcc's 128-bit division adds it. */
static void run_with_carry(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    bool multiplies = in->mnemonic[0] == 'm', subtracts = in->mnemonic[0] == 's';
    unsigned bits = in->type.bits;
    EACH_LANE(lanes, {
        uint64_t a = lane_read(warp, &in->operands[1], lane);
        uint64_t b = lane_read(warp, &in->operands[2], lane);
        if (multiplies) {
            a = (uint64_t)product(in, value_of(in, a), value_of(in, b));
            b = lane_read(warp, &in->operands[3], lane);
        }
        bool carry = in->mnemonic[3] == 'c' ? warp->carry >> lane & 1 : subtracts;
        int128 result = (int128)low_bits(a, bits) + low_bits(subtracts ? ~b : b, bits) + carry;
        if (HAS(in, cc))
            warp->carry = (warp->carry & ~(1U << lane)) | (lane_mask)(result >> bits & 1) << lane;
        lane_write(warp, &in->operands[0], lane, (uint64_t)result);
    })
}

const struct opcode integer_opcodes[] = {
    {"add", .compute = add},
    {"sub", .compute = subtract},
    {"mul", .compute = multiply},
    {"mad", .compute = multiply_add},
    {"mul24", .compute = multiply_24},
    {"mad24", .compute = multiply_add_24},
    {"sad", .compute = absolute_difference},
    {"div", .compute = divide},
    {"rem", .compute = modulo},
    {"abs", .compute = absolute},
    {"neg", .compute = negate},
    {"min", .compute = minimum},
    {"max", .compute = maximum},
    {"and", .compute = bit_and},
    {"or", .compute = bit_or},
    {"xor", .compute = bit_xor},
    {"not", .compute = bit_not},
    {"cnot", .compute = logical_not},
    {"shl", .compute = shift_left},
    {"shr", .compute = shift_right},
    {"shf", .compute = funnel_shift},
    {"popc", .compute = count_ones},
    {"clz", .compute = count_leading_zeros},
    {"bfind", .compute = find_bit},
    {"fns", .compute = find_nth_bit},
    {"brev", .compute = reverse_bits},
    {"bfe", .compute = extract_field},
    {"bfi", .compute = insert_field},
    {"bmsk", .compute = make_mask},
    {"szext", .compute = extend_field},
    {"prmt", .compute = permute},
    {"lop3", .compute = lookup_logic},
    {"dp4a", .compute = dot_4},
    {"dp2a", .compute = dot_2},
    {"addc", .run = run_with_carry},
    {"subc", .run = run_with_carry},
    {"madc", .run = run_with_carry},
    {"add.cc", .run = run_with_carry},
    {"sub.cc", .run = run_with_carry},
    {"mad.lo.cc", .run = run_with_carry},
    {"mad.hi.cc", .run = run_with_carry},
    {0},
};
