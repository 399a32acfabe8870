/* PTX text as tokens. A dot starts a new token, except within a number. */
#ifndef FRUGAL_PTX_LEXER_H
#define FRUGAL_PTX_LEXER_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Not terminated. Its length is 0 at the end of the text. */
struct token {
    const char *text;
    size_t length;
};

/* For printf's %.*s. */
#define TOKEN_TEXT(token) (int)(token).length, (token).text

/* A copy of a lexer resumes from the same place. */
struct lexer {
    const char *start;
    struct token token;
};

static inline bool token_is(struct token token, const char *text)
{
    return strlen(text) == token.length && memcmp(token.text, text, token.length) == 0;
}

static inline bool lexer_at(const struct lexer *lexer, const char *text)
{
    return token_is(lexer->token, text);
}

static inline bool lexer_at_directive(const struct lexer *lexer)
{
    return lexer->token.text[0] == '.';
}

struct lexer lexer_start(const char *text);
bool lexer_at_number(const struct lexer *lexer);

/* Returns the current token and moves on. Fails at the end of the text. */
struct token lexer_take(struct lexer *lexer);
struct token lexer_take_name(struct lexer *lexer);
/* Moves on if the current token is TEXT. */
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);

void lexer_skip_line(struct lexer *lexer);
void lexer_skip_past(struct lexer *lexer, const char *text);
/* From an opening brace past the one that closes it. */
void lexer_skip_block(struct lexer *lexer);

/* Fails with the line's number, saying that WANTED was expected. */
_Noreturn void lexer_fail(const struct lexer *lexer, const char *wanted);

#endif
