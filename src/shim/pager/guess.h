/* Guesses which chunks of a pool a kernel touches, when nothing has measured that.
 *
 * Wherever a kernel's argument has pointed into a buffer, an array is taken to start. A kernel is
 * taken to touch the arrays that it is passed, each up to the next start. The rest of the buffer is
 * mapped too, so a wrong guess costs only time. */
#ifndef FRUGAL_SHIM_PAGER_GUESS_H
#define FRUGAL_SHIM_PAGER_GUESS_H

#include "shim/memory/working_set.h"

/* Whether OPERAND is all of a large buffer that kernels are passed pointers into. */
bool guess_applies(const struct operand *operand);

/* Notes where such an OPERAND's arrays start, and adds them to GUESSED as parts. */
void guess_arrays(const struct operand *operand, struct working_set *guessed);

#endif
