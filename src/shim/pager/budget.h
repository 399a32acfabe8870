/* Divides the limit between memory that never moves and the pager's books. Nothing here waits. */
#ifndef FRUGAL_SHIM_PAGER_BUDGET_H
#define FRUGAL_SHIM_PAGER_BUDGET_H

#include "shim/core/state.h"

/* EXPECTED is what the plan says will never move: memory that the driver takes without notice must
 * find room. Call it after usage_start, with the shared statistics's limit set. */
void budget_start(uint64_t expected);

/* BYTES are about to be taken from the driver. Says so, and refuses in a strict run, if what cannot
 * move would then pass the limit. Either way, budget_recount ends the reservation. */
CUresult budget_reserve(uint64_t bytes);

/* Measures what never moves, and ends a reservation of RESERVED bytes. */
void budget_recount(uint64_t reserved);

/* Count BYTES, which may be negative, as kept resident: in a buffer that could once move, and in a
 * block that --resident picked. */
void budget_count_kept(int64_t bytes);
void budget_count_selected(int64_t bytes);

/* Whether BYTES fit beside the buffers that are kept resident. */
bool budget_allows(uint64_t bytes);

/* All that can leave has, and STEP needs MISSING bytes more. It may run if the card has room and
 * the run is not strict. Reports either outcome. */
CUresult budget_exceed(uint64_t missing, const char *step);

/* Whether the handles may come to more than the budget. */
bool budget_is_overdrawn(void);

/* If so, evicts what it can, and once that is enough gives memory back to the driver. */
void budget_repay(void);

#endif
