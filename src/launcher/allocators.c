#include "launcher/allocators.h"

#include <stdlib.h>
#include <string.h>

#include "base/xalloc.h"
#include "session/frameworks.h"

/* A plan can set these variables and no others. */
static const struct {
    const char *name, *value; /* no value if it has no plain default */
} variables[] = {
    {PYTORCH_OLD_OPTIONS, NULL},
    {PYTORCH_OPTIONS, NULL},
    {PYTORCH_NO_CACHE, NULL},
    {"XLA_PYTHON_CLIENT_ALLOCATOR", "platform"},
    {"NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT", "0"},
    /* tinygrad's. Without DEV it drives the card through a driver of its own. */
    {"NO_MEMORY_PLANNER", "1"},
    {"DEV", "CUDA"},
};

static const char *recorded_value(const struct profile *recorded, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < recorded->environment.count; i++) {
        const char *setting = recorded->environment.items[i];
        if (strncmp(setting, name, length) == 0 && setting[length] == '=')
            return setting + length + 1;
    }
    return NULL;
}

static bool is_pytorchs(const char *name)
{
    return strncmp(name, "PYTORCH_", 8) == 0;
}

/* Both variables are set, since versions of PyTorch differ in which they read. */
static void add_pytorch_backend(void)
{
    const char *options = pytorch_options();
    char *merged = xformat("%s%s" PYTORCH_BACKEND, options, *options ? "," : "");
    setenv(PYTORCH_OLD_OPTIONS, merged, true);
    setenv(PYTORCH_OPTIONS, merged, true);
    free(merged);
}

/* A variable that the recording lacked stays unset, or the program would allocate differently. */
static void configure_as_recorded(const struct profile *recorded)
{
    bool chosen = pytorch_allocator() != PYTORCH_UNCHOSEN, has_options = *pytorch_options();
    bool stream_ordered = false;
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++) {
        const char *name = variables[i].name, *value = recorded_value(recorded, name);
        bool options = is_pytorchs(name) && strcmp(name, PYTORCH_NO_CACHE) != 0;
        if (!value || (chosen && is_pytorchs(name)))
            continue;
        if (options && has_options)
            stream_ordered |= strstr(value, PYTORCH_BACKEND) != NULL;
        else
            setenv(name, value, false);
    }
    if (stream_ordered)
        add_pytorch_backend();
}

void allocators_configure(const struct profile *recorded)
{
    if (recorded && recorded->environment.count) {
        configure_as_recorded(recorded);
        return;
    }
    for (size_t i = 0; i < ARRAY_COUNT(variables); i++)
        if (variables[i].value)
            setenv(variables[i].name, variables[i].value, false);
    if (pytorch_allocator() == PYTORCH_UNCHOSEN)
        add_pytorch_backend();
}

bool allocators_record(struct profile *profile)
{
    bool added = true;
    for (size_t i = 0; added && i < ARRAY_COUNT(variables); i++) {
        const char *value = getenv(variables[i].name);
        if (!value)
            continue;
        char *setting = xformat("%s=%s", variables[i].name, value);
        added = profile_add_string(profile, &profile->environment, setting);
        free(setting);
    }
    return added;
}
