#include "format/text.h"

#include <math.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/size.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

int32_t text_next(const char **text)
{
    static const int32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (*bytes < 0x80)
        return *bytes;
    if (*bytes < 0xc0 || *bytes > 0xf4)
        return -1;
    int more = 1 + (*bytes >= 0xe0) + (*bytes >= 0xf0);
    int32_t point = *bytes & (0x3f >> more);
    for (int at = 1; at <= more; at++) {
        if ((bytes[at] & 0xc0) != 0x80)
            return -1;
        point = point << 6 | (bytes[at] & 0x3f);
    }
    if (point < least[more] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return -1;
    *text += more;
    return point;
}

static bool is_utf8(const char *text)
{
    while (*text) {
        if (text_next(&text) < 0)
            return false;
    }
    return true;
}

/* Whether no version of YAML would take TEXT, unquoted, for anything but text. */
static bool can_be_plain(const char *text)
{
    static const char *const words[] = {"true", "false", "yes", "no",  "on",
                                        "off",  "y",     "n",   "null"};
    if (!strspn(text, LETTERS "_/") || text[strspn(text, LETTERS "0123456789_/.+-")])
        return false;
    for (size_t word = 0; word < ARRAY_COUNT(words); word++) {
        if (strcasecmp(text, words[word]) == 0)
            return false;
    }
    return true;
}

/* Controls, what YAML takes for a line break or a byte-order mark, and what it forbids. */
static bool needs_escape(int32_t point)
{
    return point < 0x20 || (point >= 0x7f && point <= 0x9f) || point == 0x2028 || point == 0x2029 ||
           point == 0xfeff || point == 0xfffe || point == 0xffff;
}

static void write_quoted(const char *text, FILE *stream)
{
    putc('"', stream);
    while (*text) {
        const char *start = text;
        int32_t point = text_next(&text);
        if (point == '"' || point == '\\')
            putc('\\', stream);
        if (needs_escape(point))
            fprintf(stream, "\\u%04x", (unsigned)point);
        else
            fwrite(start, 1, (size_t)(text - start), stream);
    }
    putc('"', stream);
}

static void write_binary(const char *text, FILE *stream)
{
    enum { BLOCK = 48 }; /* a multiple of 3, so that only the last block is padded */
    fputs("!!binary \"", stream);
    for (size_t length = strlen(text), start = 0; start < length; start += BLOCK) {
        char digits[BLOCK / 3 * 4 + 1];
        b64_ntop((const unsigned char *)text + start, min_u64(BLOCK, length - start), digits,
                 sizeof digits);
        fputs(digits, stream);
    }
    putc('"', stream);
}

void text_write(const char *text, FILE *stream)
{
    if (can_be_plain(text))
        fputs(text, stream);
    else if (is_utf8(text))
        write_quoted(text, stream);
    else
        write_binary(text, stream);
}

void text_write_real(double number, FILE *stream)
{
    if (number == floor(number)) {
        fprintf(stream, "%.0f", number);
        return;
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", number);
    /* YAML 1.1 takes 1e-05 for text, as it has no point. */
    if (!strchr(digits, '.') || (double)strtold(digits, NULL) != number)
        snprintf(digits, sizeof digits, "%#.17g", number);
    fputs(digits, stream);
}

char *text_decode_binary(const char *text)
{
    /* b64_pton insists on exact padding, and version 1 does not: it gets the digits alone, filled
     * to a whole group with zero bits. */
    size_t count = 0, size = strlen(text) + sizeof "AAA";
    char *digits = calloc(size, 1), *bytes = calloc(size, 1);
    for (; digits && *text; text++)
        if (!strchr("= \t\r\n", *text))
            digits[count++] = *text;
    size_t length = count * 6 / 8;
    while (count % 4)
        digits[count++] = 'A';
    bool valid = digits && bytes && b64_pton(digits, (unsigned char *)bytes, size) >= 0 &&
                 strlen(bytes) >= length;
    free(digits);
    if (!valid) {
        free(bytes);
        return NULL;
    }
    bytes[length] = '\0';
    return bytes;
}
