/* Carries out the pager's decisions on threads of its own. Requests return at once. Those for one
 * chunk happen in order, and memory goes to arrivals in the order they were asked for. The pager
 * sees the outcome in each chunk's and buffer's count of jobs, after shim_wake. */
#ifndef FRUGAL_SHIM_MOVER_MOVER_H
#define FRUGAL_SHIM_MOVER_MOVER_H

#include "shim/memory/buffer.h"

bool mover_start(void);

/* Waits for the threads to end, and drops what they had left. */
void mover_stop(void);

/* Backs CHUNK with memory, filled from its host copy if WITH_DATA. The handles may come to
 * CEILING bytes; earlier departures must leave that possible. */
void mover_bring(struct chunk *chunk, bool with_data, uint64_t ceiling);

/* Unmaps CHUNK once the present users of its buffer have finished. If KEEP_DATA it is copied to
 * the host, unless a digest proves that the copy there is the same. */
void mover_send(struct chunk *chunk, bool keep_data);

/* Releases idle handles until no more than CEILING bytes are left. */
void mover_trim(uint64_t ceiling);

/* Gives up CHUNK's host copy unless a job may need it. The chunk must be mapped, or be of no more
 * use. */
void mover_forget_copy(struct chunk *chunk);

/* The bytes of the departures that have not ended. */
uint64_t mover_leaving(void);

bool mover_is_idle(void);
bool mover_is_trimming(void);

/* Waits until it is idle. False if the shim has failed. */
bool mover_drain(void);

#endif
