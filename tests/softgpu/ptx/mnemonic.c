/* From a mnemonic such as ld.global.v4.f32 to what it does. */
#include "base/xalloc.h"
#include "decode.h"
#include "failure.h"
#include "machine.h"

#define LONGEST_MNEMONIC 200

#define MODIFIER_NAME(name) "." #name,
static const char *const modifier_names[] = {MODIFIERS(MODIFIER_NAME)};

/* Defaults, cache hints, and orderings that hold anyway where one warp runs at a time. */
static const char ignored[] =
    ".rn.approx.full.noftz.aligned.nc.ca.cg.cs.lu.cv.wb.wt.weak.release.acq_rel.sc.mmio.cta.gl.gpu"
    ".sys.cluster.L1.L2.tile.1d.2d.3d.4d.5d.bulk_group.mbarrier::complete_tx::bytes.read.noinc"
    ".noComplete.row.";

/* float_opcodes come before these, for a floating-point type. */
static const struct opcode *const tables[] = {integer_opcodes,    convert_opcodes, compare_opcodes,
                                              move_opcodes,       access_opcodes,  atomic_opcodes,
                                              async_opcodes,      texture_opcodes, matrix_opcodes,
                                              collective_opcodes, control_opcodes, barrier_opcodes};

/* What each mnemonic met so far stands for. */
struct known {
    struct instruction model;
    bool supported;
    UT_hash_handle hh;
};

static struct known *known;

void run_refusal(struct warp *warp, const struct instruction *in, lane_mask lanes)
{
    (void)warp, (void)lanes;
    fail(PTX_UNKNOWN_INSTRUCTION, "the interpreter lacks the instruction %s", in->mnemonic);
}

void mnemonic_refuse(struct instruction *in)
{
    in->run = run_refusal;
    in->flow = FLOW_NEXT;
}

/* Replaces *BEST with any opcode in TABLE that is a longer start of MNEMONIC. */
static void find_in(const struct opcode *table, const char *mnemonic, const struct opcode **best)
{
    for (; table->name; table++) {
        size_t length = strlen(table->name);
        if (strncmp(table->name, mnemonic, length) == 0 &&
            (!mnemonic[length] || mnemonic[length] == '.') &&
            (!*best || length > strlen((*best)->name)))
            *best = table;
    }
}

static const struct opcode *find_opcode(const char *mnemonic, struct type type)
{
    const struct opcode *best = NULL;
    if (type.kind == TYPE_FLOAT)
        find_in(float_opcodes, mnemonic, &best);
    for (size_t i = 0; i < ARRAY_COUNT(tables); i++)
        find_in(tables[i], mnemonic, &best);
    return best;
}

static bool is_ignored(struct token part)
{
    /* A matrix's shape is fragment.c's to read. */
    if (part.text[1] == 'm' && part.text[2] >= '1' && part.text[2] <= '9')
        return true;
    if (strncmp(part.text, ".L1::", 5) == 0 || strncmp(part.text, ".L2::", 5) == 0)
        return true;
    for (const char *at = ignored; at[1]; at = strchr(at + 1, '.'))
        if (strncmp(at, part.text, part.length) == 0 && at[part.length] == '.')
            return true;
    return false;
}

static bool add_modifier(struct instruction *in, struct token part)
{
    for (unsigned i = 0; i < MODIFIER_COUNT; i++) {
        if (token_is(part, modifier_names[i])) {
            in->modifiers[i / 64] |= (uint64_t)1 << i % 64;
            return true;
        }
    }
    return false;
}

static bool add_part(struct instruction *in, struct token part)
{
    struct type type;
    bool is_modifier = add_modifier(in, part);
    if (type_parse(part, &type))
        *(!in->type.bits     ? &in->type
          : !in->source.bits ? &in->source
          : !in->third.bits  ? &in->third
                             : &in->fourth) = type;
    else if (space_parse(part) != SPACE_GENERIC)
        in->space = in->space ? in->space : (uint8_t)space_parse(part);
    else if (token_is(part, ".v2") || token_is(part, ".v4") || token_is(part, ".v8"))
        in->vector = (uint8_t)(part.text[2] - '0');
    else
        return is_modifier || is_ignored(part);
    return true;
}

static bool may_poll(const struct instruction *in, const struct opcode *opcode)
{
    return HAS(in, volatile) || HAS(in, relaxed) || HAS(in, acquire) ||
           strcmp(opcode->name, "atom") == 0 || strcmp(opcode->name, "nanosleep") == 0 ||
           strstr(opcode->name, "_wait");
}

static bool interpret(struct instruction *in)
{
    size_t last_unknown = 0;
    for (const char *at = strchrnul(in->mnemonic, '.'), *end; *at; at = end) {
        end = strchrnul(at + 1, '.');
        if (!add_part(in, (struct token){at, (size_t)(end - at)}))
            last_unknown = (size_t)(at - in->mnemonic);
    }
    const struct opcode *opcode = find_opcode(in->mnemonic, in->type);
    /* Fences and hints have many modifiers, and none matters. */
    if (!opcode || (last_unknown >= strlen(opcode->name) && opcode->run != run_nothing))
        return false;
    if (!in->source.bits)
        in->source = in->type;
    in->run = opcode->run ? opcode->run : run_each_element;
    in->compute = opcode->compute;
    in->flow =
        opcode->flow == FLOW_WARP_SYNC && !strstr(in->mnemonic, ".sync") ? FLOW_NEXT : opcode->flow;
    in->flops = in->type.kind == TYPE_FLOAT ? (uint8_t)(opcode->flops * in->type.elements) : 0;
    in->polls = may_poll(in, opcode);
    return !opcode->compute || in->type.bits;
}

bool mnemonic_parse(struct lexer *lexer, struct token opcode, struct instruction *in)
{
    char text[LONGEST_MNEMONIC];
    size_t length = 0;
    for (struct token part = opcode;; part = lexer_take(lexer)) {
        if (length + part.length >= sizeof text)
            lexer_fail(lexer, "a shorter mnemonic");
        memcpy(text + length, part.text, part.length);
        length += part.length;
        if (!lexer_at_directive(lexer))
            break;
    }
    struct known *found;
    HASH_FIND(hh, known, text, (unsigned)length, found);
    if (!found) {
        found = xcalloc(1, sizeof *found);
        found->model.mnemonic = xformat("%.*s", (int)length, text);
        found->model.vector = 1;
        found->supported = interpret(&found->model);
        if (!found->supported)
            mnemonic_refuse(&found->model);
        HASH_ADD_KEYPTR(hh, known, found->model.mnemonic, (unsigned)length, found);
    }
    *in = found->model;
    return found->supported;
}
