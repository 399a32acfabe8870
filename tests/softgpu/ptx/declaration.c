#include "declaration.h"

#include <ctype.h>

#include "base/size.h"

enum space space_parse(struct token token)
{
    if (token_is(token, ".global") || token_is(token, ".const"))
        return SPACE_GLOBAL;
    if (token_is(token, ".shared") || token_is(token, ".shared::cta") ||
        token_is(token, ".shared::cluster"))
        return SPACE_SHARED;
    if (token_is(token, ".local") || token_is(token, ".param") ||
        token_is(token, ".param::entry") || token_is(token, ".param::func"))
        return SPACE_LOCAL;
    return token_is(token, ".reg") ? SPACE_REGISTER : SPACE_GENERIC;
}

void declaration_parse_name(struct lexer *lexer, struct declaration *declaration)
{
    declaration->name = lexer_take_name(lexer);
    declaration->size = (size_t)declaration->vector * type_bytes(declaration->type);
    declaration->numbered = lexer_accept(lexer, "<");
    if (declaration->numbered)
        lexer_skip_past(lexer, ">");
    declaration->unsized = false;
    while (lexer_accept(lexer, "[")) {
        if (lexer_at(lexer, "]"))
            declaration->unsized = true;
        else
            declaration->size *= literal_parse(lexer, TYPE_U64);
        lexer_expect(lexer, "]");
    }
}

struct declaration declaration_parse(struct lexer *lexer)
{
    struct declaration declaration = {.space = space_parse(lexer->token), .vector = 1};
    if (declaration.space == SPACE_GENERIC)
        lexer_fail(lexer, "a declaration");
    /* After .ptr, an alignment is that of what the parameter points at. */
    for (bool pointer = false; lexer_at_directive(lexer);) {
        struct token token = lexer_take(lexer);
        pointer |= token_is(token, ".ptr");
        if (token_is(token, ".align")) {
            size_t alignment = literal_parse(lexer, TYPE_U64);
            declaration.alignment = pointer ? declaration.alignment : alignment;
        } else if (token_is(token, ".attribute")) {
            lexer_expect(lexer, "(");
            declaration.managed = lexer_at(lexer, ".managed");
            lexer_skip_past(lexer, ")");
        } else if (token.text[1] == 'v' && isdigit((unsigned char)token.text[2])) {
            declaration.vector = (unsigned)(token.text[2] - '0');
        } else {
            type_parse(token, &declaration.type);
        }
    }
    if (!declaration.type.bits || !declaration.vector)
        lexer_fail(lexer, "a type");
    declaration.alignment =
        max_u64(declaration.alignment, (size_t)declaration.vector * type_bytes(declaration.type));
    declaration_parse_name(lexer, &declaration);
    return declaration;
}

size_t declaration_place(const struct declaration *declaration, size_t *used)
{
    size_t offset = round_up(*used, declaration->alignment);
    *used = offset + declaration->size;
    return offset;
}
