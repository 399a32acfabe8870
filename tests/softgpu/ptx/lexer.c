#include "lexer.h"

#include <ctype.h>

#include "failure.h"

static const char *skip_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return strchrnul(at, '\n');
    if (at[0] != '/' || at[1] != '*')
        return at;
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : strchr(at, '\0');
}

static const char *skip_blanks(const char *at)
{
    for (const char *before = NULL; at != before;) {
        while (isspace((unsigned char)*at))
            at++;
        before = at;
        at = skip_comment(at);
    }
    return at;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '$';
}

static const char *number_end(const char *start)
{
    bool decimal = !isalpha((unsigned char)start[1]) || tolower(start[1]) == 'e';
    const char *at = start + 1;
    while (is_name_character(*at) || *at == '.' ||
           (decimal && tolower(at[-1]) == 'e' && (*at == '-' || *at == '+')))
        at++;
    return at;
}

static const char *token_end(const char *at)
{
    if (isdigit((unsigned char)*at))
        return number_end(at);
    if (*at == '"') {
        at = strchrnul(at + 1, '"');
    } else if (is_name_character(*at) || *at == '%' || *at == '.') {
        for (at++; is_name_character(*at) || (at[0] == ':' && at[1] == ':');)
            at += *at == ':' ? 2 : 1;
        return at;
    }
    return *at ? at + 1 : at;
}

static void resume_at(struct lexer *lexer, const char *at)
{
    at = skip_blanks(at);
    lexer->token = (struct token){at, (size_t)(token_end(at) - at)};
}

struct lexer lexer_start(const char *text)
{
    struct lexer lexer = {.start = text};
    resume_at(&lexer, text);
    return lexer;
}

bool lexer_at_number(const struct lexer *lexer)
{
    return isdigit((unsigned char)lexer->token.text[0]) || lexer_at(lexer, "-");
}

struct token lexer_take(struct lexer *lexer)
{
    struct token token = lexer->token;
    if (!token.length)
        lexer_fail(lexer, "more text");
    resume_at(lexer, token.text + token.length);
    return token;
}

struct token lexer_take_name(struct lexer *lexer)
{
    char first = lexer->token.text[0];
    if (lexer_at_number(lexer) || !(is_name_character(first) || first == '%'))
        lexer_fail(lexer, "a name");
    return lexer_take(lexer);
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
    if (lexer->token.text[0] != text[0] || !lexer_at(lexer, text))
        return false;
    lexer_take(lexer);
    return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
    if (!lexer_accept(lexer, text))
        lexer_fail(lexer, text);
}

void lexer_skip_line(struct lexer *lexer)
{
    resume_at(lexer, strchrnul(lexer->token.text, '\n'));
}

void lexer_skip_past(struct lexer *lexer, const char *text)
{
    while (!token_is(lexer_take(lexer), text))
        continue;
}

void lexer_skip_block(struct lexer *lexer)
{
    const char *at = lexer->token.text + 1;
    for (size_t depth = 1; depth;) {
        at += strcspn(at, "{}/\"");
        if (!*at)
            lexer_fail(lexer, "a block that ends");
        depth += *at == '{';
        depth -= *at == '}';
        const char *after = skip_comment(at);
        at = after != at ? after : token_end(at);
    }
    resume_at(lexer, at);
}

void lexer_fail(const struct lexer *lexer, const char *wanted)
{
    size_t line = 1;
    for (const char *at = lexer->start; at < lexer->token.text; at++)
        line += *at == '\n';
    fail(PTX_INVALID, "line %zu: expected %s, found '%.*s'", line, wanted,
         TOKEN_TEXT(lexer->token));
}
