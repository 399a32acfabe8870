/* Writes the recorder's journal. It has a lock of its own, since CUPTI's threads write too. */
#ifndef FRUGAL_SHIM_RECORD_TRACE_H
#define FRUGAL_SHIM_RECORD_TRACE_H

#include <stdbool.h>

#include "session/trace.h"

/* Reports and returns false on failure. */
bool journal_open(const char *path);

/* A write that fails is reported once, and marks the ledger. */
void journal_write(enum journal_tag tag, const union journal_record *record);
void journal_write_name(const char *text);
void journal_flush(void);

#endif
