/* The driver checks that a copy's or memset's memory is mapped even when the call only adds a node
 * to a graph. Such a call borrows its chunks: afterwards they go back and what they displaced
 * returns, so that a plan finds all as it was. */
#ifndef FRUGAL_SHIM_PAGER_BORROW_H
#define FRUGAL_SHIM_PAGER_BORROW_H

#include "shim/memory/working_set.h"

/* As pager_acquire and pager_release. DISPLACED must be empty. */
CUresult pager_borrow(struct working_set *set, struct working_set *displaced);
void pager_return(const struct working_set *set, const struct working_set *displaced);

#endif
