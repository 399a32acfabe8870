#include "session/frameworks.h"

#include <fnmatch.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"

static int note_library(struct dl_phdr_info *library, size_t size, void *found)
{
    static const struct {
        const char *pattern;
        enum framework framework;
    } libraries[] = {
        {"*/libc10_cuda.so", FRAMEWORK_PYTORCH},
        {"*/cupy/*", FRAMEWORK_CUPY},
        {"*/xla_cuda_plugin.so", FRAMEWORK_JAX},
    };
    (void)size;
    for (size_t i = 0; i < ARRAY_COUNT(libraries); i++)
        if (fnmatch(libraries[i].pattern, library->dlpi_name, 0) == 0)
            *(unsigned *)found |= libraries[i].framework;
    return 0;
}

unsigned frameworks_loaded(void)
{
    unsigned found = 0;
    dl_iterate_phdr(note_library, &found);
    return found;
}

const char *pytorch_options(void)
{
    const char *old = getenv(PYTORCH_OLD_OPTIONS), *options = getenv(PYTORCH_OPTIONS);
    return old && *old ? old : options ? options : "";
}

/* The text from KEY's value on, or NULL. PyTorch ignores spaces. */
static const char *pytorch_option(const char *key)
{
    const char *found = strstr(pytorch_options(), key);
    return found ? found + strlen(key) + strspn(found + strlen(key), " :") : NULL;
}

enum pytorch_allocator pytorch_allocator(void)
{
    const char *no_cache = getenv(PYTORCH_NO_CACHE), *backend = pytorch_option("backend");
    const char *expandable = pytorch_option("expandable_segments");
    if (backend && *backend == 'c')
        return PYTORCH_STREAM_ORDERED;
    if (no_cache && *no_cache && strcmp(no_cache, "0") != 0)
        return PYTORCH_UNCACHED;
    if (expandable && *expandable == 'T')
        return PYTORCH_EXPANDABLE;
    return backend ? PYTORCH_CACHING : PYTORCH_UNCHOSEN;
}

static void announce_pytorch(void)
{
    switch (pytorch_allocator()) {
    case PYTORCH_STREAM_ORDERED:
        message("PyTorch is using its stream-ordered allocator (" PYTORCH_BACKEND
                "), so that each tensor can move");
        break;
    case PYTORCH_UNCACHED:
        message("PyTorch cannot capture graphs or count its memory with its cache off; "
                "unset " PYTORCH_NO_CACHE " to use its stream-ordered allocator");
        break;
    case PYTORCH_EXPANDABLE:
        message("PyTorch's expandable_segments hides every tensor, so none can move; take it out "
                "of " PYTORCH_OPTIONS " and " PYTORCH_OLD_OPTIONS);
        break;
    default:
        message("PyTorch's caching allocator keeps many tensors in one buffer, so less can be "
                "saved; set " PYTORCH_OPTIONS "=" PYTORCH_BACKEND);
    }
}

void frameworks_announce(unsigned frameworks)
{
    if (frameworks & FRAMEWORK_PYTORCH)
        announce_pytorch();
    if (frameworks & FRAMEWORK_CUPY)
        message("CuPy's pool hides its arrays unless the program calls "
                "cupy.cuda.set_allocator(cupy.cuda.malloc_async) or set_allocator(None)");
}
