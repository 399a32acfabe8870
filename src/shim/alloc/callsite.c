#include "shim/alloc/callsite.h"

#include <execinfo.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "shim/alloc/symbol.h"
#include "shim/replay/player.h"

#define MOST_FRAMES 24
/* One frame is often a wrapper that every allocation shares. In stripped code a statically linked
 * runtime cannot be told from the program, so a frame with no name counts for less. */
#define LABEL_WEIGHT 6
#define NAMED_WEIGHT 2

struct frame {
    struct entry entry;
    enum { PROGRAM, PLUMBING, OUTERMOST } role;
    struct symbol symbol;
};

static struct entry *frames;

static bool matches_any(const char *const *patterns, const char *text)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, text, 0) == 0)
            return true;
    return false;
}

static const struct frame *frame_at(const void *address)
{
    static const char *const runtimes[] = {"libcuda.so*", "libcudart*", "libc10*", "lib?san.so*",
                                           NULL};
    static const char *const allocators[] = {"cudaMalloc*", "libcudart_static_*", "__cudart*",
                                             "_ZN6cudart*", "_ZN2at*empty*",      NULL};

    struct frame *frame = table_find(frames, (uintptr_t)address);
    if (frame || !(frame = table_create(&frames, (uintptr_t)address, sizeof *frame)))
        return frame;
    if (!symbol_find(address, &frame->symbol) || fnmatch("libc[.-]*", frame->symbol.module, 0) == 0)
        frame->role = OUTERMOST;
    else if (matches_any(runtimes, frame->symbol.module) ||
             matches_any(allocators, frame->symbol.function))
        frame->role = PLUMBING;
    return frame;
}

struct name *callsite_here(void)
{
    void *addresses[MOST_FRAMES];
    int count = backtrace(addresses, MOST_FRAMES);

    char label[LABEL_WEIGHT * (sizeof(struct symbol) + 16)] = "unknown";
    const char *module = "";
    size_t length = 0;
    for (int i = 0, weight = 0; i < count && weight < LABEL_WEIGHT; i++) {
        const struct frame *frame = frame_at(addresses[i]);
        if (!frame || frame->role == OUTERMOST)
            break;
        if (frame->role == PLUMBING)
            continue;
        const struct symbol *symbol = &frame->symbol;
        bool same = strcmp(module, symbol->module) == 0;
        length += (size_t)snprintf(label + length, sizeof label - length, "%s%s%s%s+0x%" PRIxPTR,
                                   length ? "/" : "", same ? "" : symbol->module, same ? "" : ":",
                                   symbol->function, symbol->offset);
        module = symbol->module;
        weight += *symbol->function ? NAMED_WEIGHT : 1;
    }
    /* The label is pasted into shells and matched as a glob. */
    for (char *special = label; (special = strpbrk(special, "'\\*?[")); special++)
        *special = '_';
    return name_intern(label);
}

static bool selects(const char *selector, const char *site, uint64_t bytes)
{
    uint64_t size;
    if (strncmp(selector, "size=", 5) == 0)
        return size_parse(selector + 5, &size) && size == bytes;
    return fnmatch(selector, site, 0) == 0;
}

bool callsite_is_resident(const char *site, uint64_t bytes)
{
    for (const char *given = shim.settings->selectors; *given; given += strlen(given) + 1)
        if (selects(given, site, bytes))
            return true;
    const struct strings *stored = &player_plan()->profile.resident;
    for (size_t i = 0; i < stored->count; i++)
        if (selects(stored->items[i], site, bytes))
            return true;
    return false;
}
