#include <string.h>

#include "base/command.h"
#include "launcher/launcher.h"
#include "launcher/options.h"

enum { OPTION_STRICT = OPTION_OWN };

static const char help[] =
    "Usage: frugal-run [OPTION...] PLAN -- PROGRAM [ARG...]\n"
    "   or: frugal-run --limit SIZE [OPTION...] -- PROGRAM [ARG...]\n"
    "Run a CUDA program in less GPU memory: to a plan, or paging on demand.\n"
    "\n"
    "      --limit SIZE         GPU memory for the whole process, or auto for what\n"
    "                           the card has free (default: the plan's)\n"
    "      --strict             fail if the program leaves the plan, or if a step\n"
    "                           does not fit the limit\n" SHARED_HELP;

static const struct option options[] = {
    {"strict", no_argument, NULL, OPTION_STRICT},
    SHARED_OPTIONS,
    {0},
};

int main(int argc, char **argv)
{
    static struct settings settings = {.store = STORE_AS_PLANNED};
    command_start("frugal-run", EXIT_LAUNCHER);
    int own = 1;
    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;

    for (int option; (option = getopt_long(own, argv, ":h", options, NULL)) != -1;) {
        if (option == OPTION_STRICT)
            settings.strict = true;
        else
            options_take(option, argv, help, &settings);
    }
    if (own + 1 >= argc)
        command_misuse("no program to run: put it after --");
    if (own - optind > 1)
        command_misuse("one plan at most, but '%s' is a second", argv[optind + 1]);
    if (optind < own)
        options_take_name(argv[optind], settings.plan);
    else if (!settings.limit)
        command_misuse("give a plan, or --limit to page on demand");
    if (*settings.plan && settings.chunk)
        command_misuse("--chunk does not go with a plan, which has its own");
    return launch(&settings, argv + own + 1);
}
