/* The operands of an instruction, from its text. */
#include "base/size.h"
#include "base/xalloc.h"
#include "decode.h"
#include "failure.h"

#define MOST_OPERANDS 250

struct list {
    struct operand items[MOST_OPERANDS + LEAST_OPERANDS];
    uint8_t count;
};

/* The index of a selector such as ".y", or 0 if there is none. */
static unsigned parse_component(struct lexer *lexer)
{
    static const char letters[] = "xyzwrgba";
    if (!lexer_at_directive(lexer))
        return 0;
    const char *letter = lexer->token.length == 2 ? strchr(letters, lexer->token.text[1]) : NULL;
    if (!letter)
        lexer_fail(lexer, "a vector's component");
    lexer_take(lexer);
    return (unsigned)(letter - letters) % 4;
}

static struct operand use_symbol(struct scope *scope, const struct symbol *symbol)
{
    struct routine *routine = scope->routine;
    if (symbol->routine) {
        XRESERVE(routine->callees, routine->callee_capacity, routine->callee_count + 1);
        routine->callees[routine->callee_count++] = symbol->routine;
    }
    return (struct operand){.addend = symbol_address(routine->program, symbol)};
}

static struct operand parse_name(struct scope *scope, struct lexer *lexer)
{
    const struct lexer before = *lexer;
    struct token token = lexer_take_name(lexer);
    unsigned component = parse_component(lexer);
    const struct name *name = scope_find(scope, token);
    if (name && component < name_element_count(name))
        return name_element(name, component);
    const struct symbol *symbol =
        program_find(scope->routine->program, scope->routine->unit, token);
    if (symbol)
        return use_symbol(scope, symbol);
    if (token_is(token, "WARP_SZ") || token_is(token, "_"))
        return (struct operand){.addend = LANES};
    int special = special_find(token, component);
    if (special < 0)
        lexer_fail(&before, "a declared name or a known special register");
    return (struct operand){.kind = OPERAND_SPECIAL, .place = (uintptr_t)special};
}

struct operand operand_parse(struct scope *scope, struct lexer *lexer, struct type type)
{
    bool negated = lexer_accept(lexer, "!");
    struct operand operand = lexer_at_number(lexer)
                                 ? (struct operand){.addend = literal_parse(lexer, type)}
                                 : parse_name(scope, lexer);
    operand.negated = negated;
    while (lexer_accept(lexer, "+") || lexer_at(lexer, "-"))
        operand.addend += literal_parse(lexer, TYPE_U64);
    return operand;
}

static void append(struct list *list, const struct lexer *lexer, struct operand operand)
{
    if (list->count == MOST_OPERANDS)
        lexer_fail(lexer, "fewer operands");
    list->items[list->count++] = operand;
}

/* A vector register that is named whole stands for all its elements. */
static void append_next(struct list *list, struct scope *scope, struct lexer *lexer,
                        const struct instruction *in)
{
    bool may_be_whole = in->vector > 1 || type_bytes(in->type) > sizeof(uint64_t);
    const struct name *name = may_be_whole ? scope_find(scope, lexer->token) : NULL;
    if (name && name_element_count(name) > 1) {
        struct lexer after = *lexer;
        lexer_take(&after);
        if (!lexer_at_directive(&after)) {
            for (unsigned i = 0; i < name_element_count(name); i++)
                append(list, lexer, name_element(name, i));
            *lexer = after;
            return;
        }
    }
    append(list, lexer, operand_parse(scope, lexer, in->source));
}

void operands_parse(struct scope *scope, struct lexer *lexer, struct instruction *in)
{
    struct list list;
    struct operand second = {0};
    bool is_call = strncmp(in->mnemonic, "call", 4) == 0;
    list.count = 0;
    while (!lexer_accept(lexer, ";")) {
        if (lexer_accept(lexer, "{")) {
            in->list_start = in->list_count ? in->list_start : list.count;
        } else if (lexer_accept(lexer, "}")) {
            in->list_count = in->list_count ? in->list_count : list.count - in->list_start;
        } else if (is_call && !list.count && lexer_accept(lexer, "(")) {
            for (; !lexer_accept(lexer, ")"); lexer_accept(lexer, ","))
                append_next(&list, scope, lexer, in);
            in->list_count = list.count;
        } else if (lexer_accept(lexer, "|")) {
            second = operand_parse(scope, lexer, in->type);
        } else if (strchr(",[]()", lexer->token.text[0]) ||
                   (is_call && scope_find_label(scope, lexer->token))) {
            /* An indirect call ends with the label of its prototype. */
            lexer_take(lexer);
        } else {
            append_next(&list, scope, lexer, in);
        }
    }
    size_t total = max_u64(list.count, in->vector > 1 ? 2U * in->vector + 1 : LEAST_OPERANDS);
    memset(&list.items[list.count], 0, (total - list.count) * sizeof second);
    in->operand_count = list.count;
    in->operands = program_copy(scope->routine->program, list.items, total * sizeof second);
    in->second = second;
}
