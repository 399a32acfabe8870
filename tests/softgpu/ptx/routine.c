/* Decodes the heading and the body of a routine. */
#include "base/size.h"
#include "base/xalloc.h"
#include "decode.h"
#include "failure.h"

#define LOCAL_ALIGNMENT 64

/* A branch whose label may come later. */
struct reference {
    size_t index;
    const struct scope *scope;
    struct lexer label;
};

/* One for all routines, so that a failure loses no memory. */
static struct decoder {
    struct routine *routine;
    struct lexer lexer;
    struct scope *scope, *last_scope;
    struct instruction *code;
    struct reference *references;
    struct operand *formals;
    size_t count, capacity, reference_count, reference_capacity, formal_capacity;
} decoder;

static void open_scope(void)
{
    struct scope *scope = xcalloc(1, sizeof *scope);
    *scope = (struct scope){decoder.routine, decoder.scope, decoder.last_scope, NULL, NULL, NULL};
    decoder.scope = decoder.last_scope = scope;
}

static void emit(const struct instruction *in)
{
    XRESERVE(decoder.code, decoder.capacity, decoder.count + 1);
    decoder.code[decoder.count++] = *in;
}

/* Emits the instruction TEXT, which has no operands. */
static void emit_plain(const char *text)
{
    struct lexer lexer = lexer_start(text);
    struct instruction in;
    mnemonic_parse(&lexer, lexer_take(&lexer), &in);
    emit(&in);
}

/* The last instruction emitted branches to the label at LEXER. */
static void refer(struct lexer *lexer)
{
    XRESERVE(decoder.references, decoder.reference_capacity, decoder.reference_count + 1);
    decoder.references[decoder.reference_count++] =
        (struct reference){decoder.count - 1, decoder.scope, *lexer};
    lexer_take_name(lexer);
}

/* brx.idx is followed by a plain branch for each target, and skips to one of those. */
static void parse_indexed_branch(struct instruction *in)
{
    struct lexer *lexer = &decoder.lexer;
    struct operand operands[2] = {operand_parse(decoder.scope, lexer, TYPE_U64)};
    lexer_expect(lexer, ",");
    const struct name *list = scope_find_label(decoder.scope, lexer->token);
    if (!list || !list->targets.start)
        lexer_fail(lexer, "a list of branch targets");
    lexer_skip_past(lexer, ";");
    in->operands = program_copy(decoder.routine->program, operands, sizeof operands);
    if (in->guard.kind)
        mnemonic_refuse(in);
    emit(in);
    struct lexer targets = list->targets;
    do {
        emit_plain("bra");
        refer(&targets);
        in->operands[1].addend++;
    } while (lexer_accept(&targets, ","));
}

static void parse_label(struct token token)
{
    struct lexer *lexer = &decoder.lexer;
    struct name *label = scope_add_label(decoder.scope, token);
    label->index = decoder.count;
    if (lexer_accept(lexer, ".branchtargets"))
        label->targets = *lexer;
    if (label->targets.start || lexer_at(lexer, ".callprototype") ||
        lexer_at(lexer, ".calltargets"))
        lexer_skip_past(lexer, ";");
}

static void parse_instruction(void)
{
    struct lexer *lexer = &decoder.lexer;
    struct operand guard = {0};
    if (lexer_accept(lexer, "@")) {
        guard = operand_parse(decoder.scope, lexer, TYPE_U64);
        if (guard.kind != OPERAND_PREDICATE)
            lexer_fail(lexer, "a predicate before the instruction");
    }
    struct token opcode = lexer_take_name(lexer);
    if (lexer_accept(lexer, ":")) {
        parse_label(opcode);
        return;
    }
    struct instruction in;
    bool supported = mnemonic_parse(lexer, opcode, &in);
    in.guard = guard;
    if (!supported) {
        lexer_skip_past(lexer, ";");
        emit(&in);
    } else if (in.flow == FLOW_BRANCH) {
        emit(&in);
        refer(lexer);
        lexer_expect(lexer, ";");
    } else if (token_is(opcode, "brx")) {
        parse_indexed_branch(&in);
    } else {
        operands_parse(decoder.scope, lexer, &in);
        vector_choose(decoder.routine->program, &in);
        access_choose(&in);
        emit(&in);
    }
}

static void parse_declarations(void)
{
    struct lexer *lexer = &decoder.lexer;
    struct declaration declaration = declaration_parse(lexer);
    scope_declare(decoder.scope, &declaration);
    while (lexer_accept(lexer, ",")) {
        declaration_parse_name(lexer, &declaration);
        scope_declare(decoder.scope, &declaration);
    }
    lexer_expect(lexer, ";");
}

static void parse_body(void)
{
    struct lexer *lexer = &decoder.lexer;
    const struct scope *heading = decoder.scope;
    do {
        if (lexer_accept(lexer, "{"))
            open_scope();
        else if (lexer_accept(lexer, "}"))
            decoder.scope = decoder.scope->outer;
        else if (lexer_at(lexer, ".loc") || lexer_at(lexer, ".file"))
            lexer_skip_line(lexer);
        else if (lexer_at(lexer, ".pragma") || lexer_at(lexer, ";"))
            lexer_skip_past(lexer, ";");
        else if (lexer_at_directive(lexer))
            parse_declarations();
        else
            parse_instruction();
    } while (decoder.scope != heading);
    emit_plain("ret");
}

static void parse_formals(void)
{
    struct routine *routine = decoder.routine;
    struct lexer *lexer = &decoder.lexer;
    size_t used = 0;
    if (!lexer_accept(lexer, "("))
        return;
    for (; !lexer_accept(lexer, ")"); lexer_accept(lexer, ",")) {
        struct declaration declaration = declaration_parse(lexer);
        if (routine->is_kernel) {
            scope_declare_argument(decoder.scope, &declaration,
                                   declaration_place(&declaration, &used));
            continue;
        }
        XRESERVE(decoder.formals, decoder.formal_capacity, routine->formal_count + 1);
        decoder.formals[routine->formal_count++] = scope_declare(decoder.scope, &declaration);
    }
}

static void parse_heading(void)
{
    struct routine *routine = decoder.routine;
    parse_formals();
    routine->result_count = routine->formal_count;
    lexer_take_name(&decoder.lexer);
    parse_formals();
    if (routine->formal_count)
        routine->formals = program_copy(routine->program, decoder.formals,
                                        routine->formal_count * sizeof *routine->formals);
    while (!lexer_at(&decoder.lexer, "{"))
        lexer_take(&decoder.lexer);
}

static void link_branches(struct instruction *code)
{
    for (size_t i = 0; i < decoder.reference_count; i++) {
        const struct reference *reference = &decoder.references[i];
        const struct name *label = scope_find_label(reference->scope, reference->label.token);
        if (!label)
            lexer_fail(&reference->label, "a label of this function");
        code[reference->index].target = &code[label->index];
    }
}

static void start(struct routine *routine)
{
    scope_free_all(decoder.last_scope);
    decoder.scope = decoder.last_scope = NULL;
    decoder.count = decoder.reference_count = 0;
    decoder.routine = routine;
    decoder.lexer = routine->heading;
    routine->formal_count = routine->callee_count = 0;
    routine->register_bytes = routine->local_bytes = routine->shared_bytes = 0;
    open_scope();
}

void routine_decode(struct routine *routine)
{
    if (routine->code || routine->builtin)
        return;
    if (!routine->defined) {
        routine->builtin = builtin_find(routine->name);
        if (!routine->builtin)
            fail(PTX_UNDEFINED_SYMBOL, "no module defines the function %s", routine->name);
        return;
    }
    start(routine);
    parse_heading();
    parse_body();
    struct instruction *code =
        program_copy(routine->program, decoder.code, decoder.count * sizeof *code);
    link_branches(code);
    routine->local_bytes = round_up(routine->local_bytes, LOCAL_ALIGNMENT);
    routine->register_bytes = round_up(routine->register_bytes, LOCAL_ALIGNMENT);
    routine->code = code;
}
