/* cuGetProcAddress, through which the runtime and most libraries find the driver. */
#include <string.h>

#include "shim/hooks/hook.h"

/* The linker gathers the rows from all files. */
extern const struct hook __start_frugal_hooks[], __stop_frugal_hooks[];

/* As the driver chooses: the newest version that it has and that is not too new, in its per-thread
 * form if that is wanted and there is one. */
static const struct hook *find_hook(const char *name, int version, cuuint64_t flags)
{
    bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    const struct hook *best = NULL;
    for (const struct hook *hook = __start_frugal_hooks; hook < __stop_frugal_hooks; hook++) {
        if (hook->version > version || (hook->per_thread && !per_thread) ||
            strcmp(hook->name, name) != 0 || !driver_symbol(hook->symbol))
            continue;
        if (!best || hook->per_thread > best->per_thread ||
            (hook->per_thread == best->per_thread && hook->version > best->version))
            best = hook;
    }
    return best;
}

/* A newer driver may have a new signature under an old name. FUNCTION, which it gave for VERSION,
 * has HOOK's signature if the driver gives it for HOOK's version too. */
static bool is_known(const struct hook *hook, int version, cuuint64_t flags, const void *function)
{
    PFN_cuGetProcAddress_v12000 lookup = driver_symbol("cuGetProcAddress_v2");
    void *known = NULL;
    if (version == hook->version || !lookup ||
        (lookup(hook->name, &known, hook->version, flags, NULL) == CUDA_SUCCESS &&
         known == function))
        return true;
    message("%s of CUDA %d is newer than this build of frugal and is not followed; it faults on a "
            "buffer that has moved",
            hook->name, version);
    return false;
}

static CUresult substitute(CUresult result, const char *name, void **function, int version,
                           cuuint64_t flags)
{
    if (result != CUDA_SUCCESS || !name || !function || !*function)
        return result;
    const struct hook *hook = find_hook(name, version, flags);
    if (hook && is_known(hook, version, flags, *function))
        *function = hook->function;
    return result;
}

HOOK(cuGetProcAddress, , 11030, (const char *name, void **function, int version, cuuint64_t flags),
     (name, function, version, flags))
{
    return substitute(real(name, function, version, flags), name, function, version, flags);
}

HOOK(cuGetProcAddress, _v2, 12000,
     (const char *name, void **function, int version, cuuint64_t flags,
      CUdriverProcAddressQueryResult *status),
     (name, function, version, flags, status))
{
    return substitute(real(name, function, version, flags, status), name, function, version, flags);
}
