/* Floating-point operands and results, under an instruction's modifiers. */
#ifndef FRUGAL_PTX_FLOATING_H
#define FRUGAL_PTX_FLOATING_H

#include "instruction.h"

double float_operand(const struct instruction *in, struct type type, uint64_t bits);
/* VALUE in IN's type, after any saturation and flushing to zero. */
uint64_t float_result(const struct instruction *in, double value);

#endif
