/* The names within a routine: registers, variables and labels, in nested blocks. */
#ifndef FRUGAL_PTX_SCOPE_H
#define FRUGAL_PTX_SCOPE_H

#include "program.h"

struct name {
    struct declaration declaration;
    /* A vector register's is that of its first element. */
    struct operand operand;
    /* A label's instruction, or the place in the text of a list of branch targets. */
    size_t index;
    struct lexer targets;
    UT_hash_handle hh;
};

struct scope {
    struct routine *routine;
    struct scope *outer;
    /* The scope opened before this one. */
    struct scope *earlier;
    struct name *names, *numbered, *labels;
};

/* Declares a register or a variable, and returns its operand. */
struct operand scope_declare(struct scope *scope, const struct declaration *declaration);
/* Declares a kernel's parameter. */
void scope_declare_argument(struct scope *scope, const struct declaration *declaration,
                            size_t offset);
struct name *scope_add_label(struct scope *scope, struct token token);

/* Each returns NULL if there is none. */
const struct name *scope_find(struct scope *scope, struct token token);
const struct name *scope_find_label(const struct scope *scope, struct token token);

/* The register that holds element INDEX of a vector register, or half of a 128-bit one. */
struct operand name_element(const struct name *name, unsigned index);
unsigned name_element_count(const struct name *name);

/* Frees LAST and all the scopes opened before it. */
void scope_free_all(struct scope *last);

#endif
