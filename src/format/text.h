/* Names and numbers as YAML scalars. */
#ifndef FRUGAL_FORMAT_TEXT_H
#define FRUGAL_FORMAT_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returns the UTF-8 character at *TEXT and steps past it; or -1, and steps past one byte. */
int32_t text_next(const char **text);

/* Writes TEXT, on one line, so that any YAML reader gets the same text back, inside brackets or
 * out. Bytes that are not UTF-8 make it !!binary. */
void text_write(const char *text, FILE *stream);

/* Writes the few digits that read back as NUMBER. */
void text_write_real(double number, FILE *stream);

/* A !!binary scalar's bytes, malloc'd. NULL if it is not base64, holds a NUL or finds no memory. */
char *text_decode_binary(const char *text);

#endif
