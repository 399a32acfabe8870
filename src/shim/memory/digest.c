#include "shim/memory/digest.h"

#define THREADS 256U
#define WORDS_A_THREAD 8U
#define MOST_BLOCKS 1024U

static const char ptx[] = {
#include "shim/memory/digest_kernel.inc"
};

static CUfunction sum_kernel, publish_kernel, peek_kernel;
static CUdeviceptr sums; /* one for each of the recorder's slots, and one that the handles share */
static struct digest *answers;
static CUdeviceptr answers_on_device;

static CUdeviceptr sum_of(uint32_t slot)
{
    return sums + min_u64(slot, DIGEST_RECORDER_SLOTS) * sizeof(struct digest);
}

static bool sum_part(CUstream stream, CUdeviceptr address, uint64_t size, uint64_t offset,
                     uint32_t slot)
{
    unsigned long long words = size / sizeof words, first = offset / sizeof words;
    CUdeviceptr sum = sum_of(slot);
    unsigned blocks = (unsigned)min_u64(words / THREADS / WORDS_A_THREAD + 1, MOST_BLOCKS);
    return MUST(cuLaunchKernel, sum_kernel, blocks, 1, 1, THREADS, 1, 1, 0, stream,
                (void *[]){&address, &words, &first, &sum}, NULL);
}

bool digest_sum(CUstream stream, CUdeviceptr address, uint64_t size, uint32_t slot)
{
    return sum_part(stream, address, size, 0, slot);
}

struct fence digest_backing(struct tracked_stream *tracked, struct handle *backing)
{
    uint32_t slot = digest_slot(backing);
    uint64_t offset = 0;
    for (const struct handle *part = backing; part; part = part->rest) {
        sum_part(tracked->stream, part->alias, part->size, offset, slot);
        offset += part->size;
    }
    digest_publish(tracked->stream, slot);
    struct fence done = fence_record(tracked);
    for (struct handle *part = backing; part; part = part->rest)
        part->digested = done;
    return done;
}

bool digest_publish(CUstream stream, uint32_t slot)
{
    CUdeviceptr sum = sum_of(slot), answer = answers_on_device + slot * sizeof(struct digest);
    return MUST(cuLaunchKernel, publish_kernel, 1, 1, 1, 1, 1, 1, 0, stream,
                (void *[]){&sum, &answer}, NULL);
}

bool digest_peek(CUstream stream, struct peek *peek)
{
    return MUST(cuLaunchKernel, peek_kernel, 1, 1, 1, PEEK_THREADS, 1, 1, 0, stream,
                (void *[]){peek}, NULL);
}

bool digest_start(void)
{
    const size_t sum_bytes = (DIGEST_RECORDER_SLOTS + 1) * sizeof(struct digest);
    size_t slots = DIGEST_RECORDER_SLOTS + shim.card->memory / shim.granularity + 1;
    CUmodule module;
    CUstream stream;
    /* The trial run loads the kernels now: loading one later would wait for the program's. */
    return MUST(cuModuleLoadData, &module, ptx) &&
           MUST(cuModuleGetFunction, &sum_kernel, module, DIGEST_SUM_KERNEL) &&
           MUST(cuModuleGetFunction, &publish_kernel, module, DIGEST_PUBLISH_KERNEL) &&
           MUST(cuModuleGetFunction, &peek_kernel, module, DIGEST_PEEK_KERNEL) &&
           MUST(cuMemAlloc, &sums, sum_bytes) &&
           MUST(cuMemHostAlloc, (void **)&answers, slots * sizeof *answers,
                CU_MEMHOSTALLOC_DEVICEMAP) &&
           MUST(cuMemHostGetDevicePointer, &answers_on_device, answers, 0) &&
           MUST(cuStreamCreateWithPriority, &stream, CU_STREAM_NON_BLOCKING, 0) &&
           MUST(cuMemsetD8Async, sums, 0, sum_bytes, stream) && digest_sum(stream, sums, 0, 0) &&
           digest_publish(stream, 0) && digest_peek(stream, &(struct peek){0}) &&
           MUST(cuStreamSynchronize, stream);
}

struct digest digest_answer(uint32_t slot)
{
    return answers[slot];
}

CUdeviceptr digest_plain_memory(void)
{
    return sums;
}
