#include "launcher/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/xalloc.h"
#include "session/session.h"

/* A plan can set these variables and no others. */
static const struct {
    const char *name, *value;
} allocator_variables[] = {
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "1"},
    {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
    {"PYTORCH_CUDA_ALLOC_CONF", NULL},
    {"PYTORCH_ALLOC_CONF", NULL},
};

static const char *recorded_value(const struct profile *recorded, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; recorded && i < recorded->environment.count; i++) {
        const char *setting = recorded->environment.items[i];
        if (strncmp(setting, name, length) == 0 && setting[length] == '=')
            return setting + length + 1;
    }
    return NULL;
}

void environment_expose_tensors(const struct profile *recorded, const char *program)
{
    bool python = strncmp(basename(program), "python", 6) == 0 || strstr(program, "torchrun");
    if (python && !recorded && !getenv(allocator_variables[0].name))
        message("setting %s=1 to see each tensor; PyTorch cannot capture CUDA graphs with its "
                "cache off, and CuPy needs cupy.cuda.set_allocator(None)",
                allocator_variables[0].name);

    for (size_t i = 0; i < ARRAY_COUNT(allocator_variables); i++) {
        const char *value = recorded_value(recorded, allocator_variables[i].name);
        if (!value)
            value = allocator_variables[i].value;
        if (value)
            setenv(allocator_variables[i].name, value, false);
    }
}

bool environment_record(struct profile *profile)
{
    bool added = true;
    for (size_t i = 0; added && i < ARRAY_COUNT(allocator_variables); i++) {
        const char *value = getenv(allocator_variables[i].name);
        if (!value)
            continue;
        char *setting = xformat("%s=%s", allocator_variables[i].name, value);
        added = profile_add_string(profile, &profile->environment, setting);
        free(setting);
    }
    return added;
}

static bool find_driver(char path[PATH_MAX])
{
    struct link_map *map;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    return driver && dlinfo(driver, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, path);
}

static bool find_shim(char path[PATH_MAX])
{
    char command[PATH_MAX];
    if (!realpath("/proc/self/exe", command)) {
        message("cannot find this command's folder: %s", strerror(errno));
        return false;
    }
    *strrchr(command, '/') = '\0';
    char *expected = xformat("%s/../lib/frugal/libcuda.so.1", command);
    bool found = realpath(expected, path);
    if (!found)
        message("cannot find the shim at %s: %s", expected, strerror(errno));
    free(expected);
    return found;
}

static bool link_into(const char *folder, const char *name, const char *target)
{
    char *path = xformat("%s/%s", folder, name);
    bool linked = symlink(target, path) == 0;
    if (!linked)
        message("cannot create %s: %s", path, strerror(errno));
    free(path);
    return linked;
}

static void prepend(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    char *list = rest && *rest ? xformat("%s:%s", item, rest) : xformat("%s", item);
    setenv(variable, list, true);
    free(list);
}

bool environment_insert_shim(const char *folder)
{
    static const char separators[] = " :";
    char driver[PATH_MAX], shim[PATH_MAX];
    if (!find_shim(shim))
        return false;
    if (!find_driver(driver)) {
        message("found no CUDA driver (libcuda.so.1), so the program runs without the shim");
        return true;
    }
    if (!link_into(folder, SESSION_DRIVER, driver) || !link_into(folder, "libcuda.so.1", shim) ||
        !link_into(folder, "libcuda.so", shim))
        return false;

    /* The shim's real path lets it find the libraries beside it, but the loader cannot quote. */
    if (strpbrk(shim, separators))
        snprintf(shim, sizeof shim, "%s/libcuda.so.1", folder);
    if (strpbrk(shim, separators) || strchr(folder, ':')) {
        message("the loader cannot use %s, which has a space or a colon; set TMPDIR", folder);
        return false;
    }
    /* Preloading beats a program's DT_RPATH; the search path serves dlopen("libcuda.so"). */
    prepend("LD_PRELOAD", shim);
    prepend("LD_LIBRARY_PATH", folder);
    setenv(SESSION_VARIABLE, folder, true);
    return true;
}
