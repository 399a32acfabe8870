/* Each test has a process of its own, so it may set the driver's variables before it starts. */
#ifndef FRUGAL_SOFTGPU_CHECK_FIXTURE_H
#define FRUGAL_SOFTGPU_CHECK_FIXTURE_H

#include <check.h>
#include <stdbool.h>

#include "../kit/program.h"

#define GRANULE ((size_t)4096 * 16)
#define MILLISECOND 1000000
#define READ_ONLY CU_MEM_ACCESS_FLAGS_PROT_READ
#define READ_WRITE CU_MEM_ACCESS_FLAGS_PROT_READWRITE
#define POISON_WORD 0xdbdbdbdbU

#define EXPECT(error, call) ck_assert_int_eq(call, CUDA_ERROR_##error)

extern CUmodule module;
extern CUfunction add_function;

void set_number(const char *variable, int value);

/* Starts on a card with a granularity of GRANULE, whose link carries a granule a millisecond. */
void start(int seed);

CUstream new_stream(void);
CUevent new_event(void);
/* Records a new event. */
CUevent mark(CUstream stream);
/* A granule whose first word is VALUE, once the context is idle. */
CUdeviceptr new_word(uint32_t value);
uint32_t *new_pinned(void);
uint32_t read_word(CUdeviceptr address);

/* *TO = *FROM + AMOUNT, in a kernel of a millisecond. */
void add(CUstream stream, CUdeviceptr to, CUdeviceptr from, uint32_t amount);

CUmemGenericAllocationHandle new_handle(size_t bytes);
CUdeviceptr reserve(size_t bytes);
CUresult set_access(CUdeviceptr address, CUmemAccess_flags flags);
/* A granule that is mapped, with ACCESS. */
CUdeviceptr new_mapping(CUmemAccess_flags access);

void expect_lasting_fault(void);

uint64_t virtual_ns(void);

void add_memory_tests(TCase *cases);
void add_link_tests(TCase *cases);
void add_context_tests(TCase *cases);
void add_version_tests(TCase *cases);
void add_order_tests(TCase *cases);
void add_call_tests(TCase *cases);
void add_graph_tests(TCase *cases);

#endif
