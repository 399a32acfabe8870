/* Errors unwind to the public function that was called. */
#ifndef FRUGAL_PTX_FAILURE_H
#define FRUGAL_PTX_FAILURE_H

#include "ptx.h"

/* Calls ACTION(ARGUMENT). Returns false, with ERROR set, if that fails. */
bool attempt(void (*action)(void *), void *argument, struct ptx_error *error);

_Noreturn void fail(enum ptx_failure failure, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
_Noreturn void fail_page(uint64_t address);

#endif
