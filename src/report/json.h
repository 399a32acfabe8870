/* Writing JSON. */
#ifndef FRUGAL_REPORT_JSON_H
#define FRUGAL_REPORT_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "base/xalloc.h"

/* Takes over the malloc'd UTF-8 TEXT. */
static inline json_t *json_take_text(char *text)
{
    json_t *value = json_string(text);
    free(text);
    return value;
}

/* An integer if VALUE is whole, and null if it is not finite. */
static inline json_t *json_number(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

/* Takes VALUE over. It is written as ASCII, so that no name can reach a terminal as an escape. */
static inline void json_flush(json_t *value, size_t flags, FILE *stream)
{
    if (!value)
        xalloc_die();
    json_dumpf(value, stream, flags | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    json_decref(value);
}

#endif
