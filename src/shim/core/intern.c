#include "shim/core/intern.h"

static struct entry *names;

struct name *name_intern(const char *text)
{
    size_t size = strlen(text) + 1;
    uint64_t hash = table_hash(text, size);
    struct name *name = table_find(names, hash);
    if (!name && (name = table_create(&names, hash, sizeof *name + size)))
        memcpy(name->text, text, size);
    return name;
}
