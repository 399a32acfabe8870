#include "scope.h"

#include <ctype.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "failure.h"

static struct name *add(struct name **table, struct token token)
{
    struct name *name = xcalloc(1, sizeof *name);
    HASH_ADD_KEYPTR(hh, *table, token.text, (unsigned)token.length, name);
    return name;
}

static struct name *find(struct name *table, struct token token)
{
    struct name *name;
    HASH_FIND(hh, table, token.text, (unsigned)token.length, name);
    return name;
}

static size_t row_bytes(enum operand_kind kind)
{
    if (kind == OPERAND_PREDICATE)
        return sizeof(uint64_t);
    return LANES * (kind == OPERAND_WIDE ? sizeof(uint64_t) : sizeof(uint32_t));
}

unsigned name_element_count(const struct name *name)
{
    if (name->declaration.space != SPACE_REGISTER)
        return 1;
    return type_bytes(name->declaration.type) > sizeof(uint64_t) ? 2 : name->declaration.vector;
}

struct operand name_element(const struct name *name, unsigned index)
{
    struct operand element = name->operand;
    element.place += index * row_bytes(element.kind);
    return element;
}

static struct operand place_register(struct routine *routine, const struct name *name)
{
    struct type type = name->declaration.type;
    struct operand operand = {.kind = type_bytes(type) > 4 ? OPERAND_WIDE : OPERAND_NARROW};
    if (type.kind == TYPE_PREDICATE)
        operand.kind = OPERAND_PREDICATE;
    /* Rows start on cache lines. */
    operand.place = round_up(routine->register_bytes, min_u64(row_bytes(operand.kind), 64));
    routine->register_bytes = operand.place + name_element_count(name) * row_bytes(operand.kind);
    return operand;
}

static struct operand place_shared(struct routine *routine, const struct declaration *declaration)
{
    size_t offset = declaration_place(declaration, &routine->shared_bytes);
    if (!routine->is_kernel)
        return (struct operand){.addend =
                                    declaration_place(declaration, &routine->program->shared_end)};
    return (struct operand){.addend = SHARED_OF_KERNEL + offset};
}

static struct name *place(struct scope *scope, const struct declaration *declaration)
{
    struct routine *routine = scope->routine;
    struct name *name = add(&scope->names, declaration->name);
    name->declaration = *declaration;
    if (declaration->space == SPACE_REGISTER)
        name->operand = place_register(routine, name);
    else if (declaration->space == SPACE_SHARED)
        name->operand = place_shared(routine, declaration);
    else if (declaration->space == SPACE_LOCAL)
        name->operand =
            (struct operand){.kind = OPERAND_LOCAL,
                             .addend = declaration_place(declaration, &routine->local_bytes),
                             .size = (uint32_t)declaration->size};
    else
        fail(PTX_INVALID, "the global variable %.*s is declared within a function",
             TOKEN_TEXT(declaration->name));
    return name;
}

struct operand scope_declare(struct scope *scope, const struct declaration *declaration)
{
    if (!declaration->numbered)
        return place(scope, declaration)->operand;
    add(&scope->numbered, declaration->name)->declaration = *declaration;
    return (struct operand){0};
}

void scope_declare_argument(struct scope *scope, const struct declaration *declaration,
                            size_t offset)
{
    struct name *name = add(&scope->names, declaration->name);
    name->declaration = *declaration;
    name->operand = (struct operand){.kind = OPERAND_ARGUMENT, .addend = offset};
}

struct name *scope_add_label(struct scope *scope, struct token token)
{
    return add(&scope->labels, token);
}

/* One of NAME<N> gets its place when it is first used. */
static const struct name *find_numbered(struct scope *scope, struct token token)
{
    for (struct token stem = token; stem.length && isdigit(stem.text[stem.length - 1]);) {
        stem.length--;
        const struct name *family = find(scope->numbered, stem);
        if (family) {
            struct declaration member = family->declaration;
            member.name = token;
            return place(scope, &member);
        }
    }
    return NULL;
}

const struct name *scope_find(struct scope *scope, struct token token)
{
    const struct name *name = NULL;
    for (; scope && !name; scope = scope->outer) {
        name = find(scope->names, token);
        if (!name)
            name = find_numbered(scope, token);
    }
    return name;
}

const struct name *scope_find_label(const struct scope *scope, struct token token)
{
    const struct name *name = NULL;
    for (; scope && !name; scope = scope->outer)
        name = find(scope->labels, token);
    return name;
}

static void free_table(struct name *table)
{
    struct name *name = table;
    HASH_CLEAR(hh, table);
    for (struct name *next; name; name = next) {
        next = name->hh.next;
        free(name);
    }
}

void scope_free_all(struct scope *last)
{
    for (struct scope *earlier; last; last = earlier) {
        earlier = last->earlier;
        free_table(last->names);
        free_table(last->numbered);
        free_table(last->labels);
        free(last);
    }
}
