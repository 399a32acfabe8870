#include "launcher/quote.h"

#include <stdio.h>
#include <string.h>

#include "base/xalloc.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

static void write_word(const char *word, FILE *stream)
{
    if (*word && !word[strspn(word, PLAIN)]) {
        fputs(word, stream);
        return;
    }
    putc('\'', stream);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\'", stream);
        putc(*word, stream);
    }
    putc('\'', stream);
}

char *quote_words(const char *const *words, size_t count)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    xcheck(stream);
    for (size_t i = 0; i < count && words[i]; i++) {
        if (i)
            putc(' ', stream);
        write_word(words[i], stream);
    }
    xcheck(fclose(stream) == 0);
    return text;
}
