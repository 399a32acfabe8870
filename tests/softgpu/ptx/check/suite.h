/* Tests of the interpreter, through the driver. Each has a process of its own. */
#ifndef FRUGAL_PTX_CHECK_SUITE_H
#define FRUGAL_PTX_CHECK_SUITE_H

#include <check.h>

#include "../../kit/program.h"
#include "base/array.h"

#define HEADING ".version 8.4\n.target sm_90\n.address_size 64\n"

/* Makes a context, and starts to keep what the driver writes to standard error. */
void start(void);
void expect_message(const char *part);

/* The kernel "test" of a module with DECLARATIONS. Its BODY has the registers h0.., r0.., d0.. and
 * p0.. of 16, 32 and 64 bits and for predicates, %tid.x in "id", and its argument, a buffer, in
 * "out". */
char *module_text(const char *declarations, const char *body);
CUfunction load(const char *declarations, const char *body);

#define BUFFER_BYTES ((size_t)1 << 20)

/* Runs KERNEL on a zeroed buffer, and returns what cuCtxSynchronize does. */
CUresult run(CUfunction kernel, unsigned blocks, unsigned threads);
uint64_t buffer_word(size_t index);
double last_run_ns(void);

void add_instruction_tests(TCase *cases);
void add_thread_tests(TCase *cases);
void add_loading_tests(TCase *cases);
void add_cost_tests(TCase *cases);

#endif
