/* Functions and source lines for code addresses, from elfutils. */
#ifndef FRUGAL_LAUNCHER_SOURCE_LINE_H
#define FRUGAL_LAUNCHER_SOURCE_LINE_H

#include "session/lines.h"

/* Fills ANSWER with what the file has. Each file stays open. For one thread only. */
void source_line_find(const struct line_question *question, struct line_answer *answer);

/* The start of SYMBOL as the source spells it, without parameters. */
struct function_name {
    char text[101];
} function_name(const char *symbol);

#endif
