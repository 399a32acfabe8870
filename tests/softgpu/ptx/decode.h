/* The stages that turn the text of an instruction into a struct instruction. */
#ifndef FRUGAL_PTX_DECODE_H
#define FRUGAL_PTX_DECODE_H

#include "scope.h"

/* Reads the modifiers after OPCODE, and sets all of IN that they decide. Returns false for an
 * instruction that the interpreter lacks, which then fails if it is reached. */
bool mnemonic_parse(struct lexer *lexer, struct token opcode, struct instruction *in);
void mnemonic_refuse(struct instruction *in);

/* Reads one operand that is a number or a name. */
struct operand operand_parse(struct scope *scope, struct lexer *lexer, struct type type);
/* Reads IN's operands, up to the semicolon. */
void operands_parse(struct scope *scope, struct lexer *lexer, struct instruction *in);

/* Each gives IN a faster way to run, if it has one for it. */
void vector_choose(struct ptx_program *program, struct instruction *in);
void access_choose(struct instruction *in);

/* The special register NAME, with its COMPONENT (0 for x) if it has three, or -1. */
int special_find(struct token name, unsigned component);

extern const struct opcode integer_opcodes[], float_opcodes[], convert_opcodes[], compare_opcodes[],
    move_opcodes[], access_opcodes[], atomic_opcodes[], async_opcodes[], texture_opcodes[],
    collective_opcodes[], matrix_opcodes[], control_opcodes[], barrier_opcodes[];

#endif
