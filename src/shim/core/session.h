/* This process's part in the launcher's session: the settings, and a ledger of its own. */
#ifndef FRUGAL_SHIM_CORE_SESSION_H
#define FRUGAL_SHIM_CORE_SESSION_H

#include <stdbool.h>

/* Joins unless it has, setting shim.settings, shim.ledger and `driver`. False if it cannot, or in
 * a child forked after joining: every call then passes through. Call it without the lock. */
bool join_session(void);

/* Whether it has joined. Needs no lock. */
bool join_is_done(void);

/* Expands the names of the files to write. Reports and returns false on failure. */
bool join_name_outputs(void);

const char *join_journal(void);

#endif
