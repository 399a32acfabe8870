/* Commands in messages, ready to paste into a shell. */
#ifndef FRUGAL_LAUNCHER_QUOTE_H
#define FRUGAL_LAUNCHER_QUOTE_H

#include <stddef.h>

/* COUNT words, or fewer if one is NULL, quoted where they need it and joined by spaces. Returns a
 * malloc'd string. */
char *quote_words(const char *const *words, size_t count);

#endif
