/* The one range of addresses in which all pageable buffers lie, so that telling whether a word
 * points at one takes a subtraction and a load. */
#ifndef FRUGAL_SHIM_MEMORY_ARENA_H
#define FRUGAL_SHIM_MEMORY_ARENA_H

#include "shim/memory/buffer.h"

extern struct arena {
    CUdeviceptr base;
    uint64_t size;             /* 0 while no context is managed */
    struct paged_buffer *live; /* linked by arena_next, oldest first */
} arena;

bool arena_start(void);

/* Frees every allocation. Nothing may be mapped. */
void arena_stop(void);

static inline bool arena_contains(CUdeviceptr address)
{
    return address - arena.base < arena.size;
}

/* Whether the low half of ADDRESS is a small 32-bit integer, of either sign. The high half of any
 * address is one, so two neighbours in an array of indices or token ids could spell it. Buffers
 * avoid such addresses, unless they are too large to fit between them. */
#define ARENA_INTEGER_MARGIN (1U << 28)
static inline bool arena_resembles_integers(CUdeviceptr address)
{
    return (uint32_t)address + ARENA_INTEGER_MARGIN < 2 * ARENA_INTEGER_MARGIN;
}

/* The live buffer that ADDRESS points into or just outside of, as an end pointer or an array that
 * counts from 1 does; or NULL. */
struct paged_buffer *arena_near(CUdeviceptr address);

/* The same, even if the buffer is being freed. */
struct paged_buffer *arena_owner(CUdeviceptr address);

/* The live buffer that has a byte at ADDRESS, or NULL. */
struct paged_buffer *arena_find(CUdeviceptr address);

/* A new allocation of SIZE, a multiple of the granularity, that is in no list and has no memory.
 * Reports and returns NULL if there is no room. */
struct paged_buffer *arena_allocate(uint64_t size);

/* Takes back a freed allocation, whose addresses serve again once its jobs are done. */
void arena_retire(struct paged_buffer *buffer);

#endif
