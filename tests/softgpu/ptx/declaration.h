/* The declaration of a variable, a register or a parameter. */
#ifndef FRUGAL_PTX_DECLARATION_H
#define FRUGAL_PTX_DECLARATION_H

#include "type.h"

/* Constant memory is global memory, and a function's parameters are local memory. */
enum space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_REGISTER };

struct declaration {
    struct token name;
    enum space space;
    struct type type;
    size_t size, alignment;
    unsigned vector;
    /* NAME<N> declares NAME0, NAME1 and so on. */
    bool numbered;
    /* NAME[], whose size is that of one element. */
    bool unsized;
    bool managed;
};

/* SPACE_GENERIC if TOKEN names no state space. */
enum space space_parse(struct token token);

/* Reads from the state space up to any initialiser. */
struct declaration declaration_parse(struct lexer *lexer);
/* Reads the next name after a comma. */
void declaration_parse_name(struct lexer *lexer, struct declaration *declaration);

/* Finds room after the USED bytes of some memory, and returns the offset. */
size_t declaration_place(const struct declaration *declaration, size_t *used);

#endif
