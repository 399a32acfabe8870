/* 128-bit digests of device memory, computed on the device. */
#ifndef FRUGAL_SHIM_MEMORY_DIGEST_H
#define FRUGAL_SHIM_MEMORY_DIGEST_H

#include "shim/memory/buffer.h"
#include "shim/memory/peek.h"
#include "shim/memory/vmm.h"

/* The recorder has the slots below this, and a handle has this plus its own. */
#define DIGEST_RECORDER_SLOTS 256

#define DIGEST_SUM_KERNEL "frugal_digest"
#define DIGEST_PUBLISH_KERNEL "frugal_digest_publish"
#define DIGEST_PEEK_KERNEL "frugal_peek"

/* Fails the shim if it cannot. All that it takes goes with the context. */
bool digest_start(void);

/* Queue a digest for SLOT in two halves, on one stream. The handles' slots must all use the same
 * stream. They need no lock, and fail the shim when they return false. */
bool digest_sum(CUstream stream, CUdeviceptr address, uint64_t size, uint32_t slot);
bool digest_publish(CUstream stream, uint32_t slot);

static inline uint32_t digest_slot(const struct handle *backing)
{
    return DIGEST_RECORDER_SLOTS + backing->slot;
}

/* Queues both halves for a device BACKING, through its aliases, and returns a fence behind them.
 * The answer does not depend on how the backing is divided. Needs the lock. */
struct fence digest_backing(struct tracked_stream *tracked, struct handle *backing);

/* Queues a search for stored pointers. */
bool digest_peek(CUstream stream, struct peek *peek);

/* Once the stream has passed them. */
struct digest digest_answer(uint32_t slot);

static inline bool digest_equal(struct digest a, struct digest b)
{
    return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

/* Ordinary device memory of the managed context, for questions that need an example of some. */
CUdeviceptr digest_plain_memory(void);

#endif
