#include <getopt.h>
#include <string.h>

#include "base/command.h"
#include "base/output.h"
#include "report/show.h"

static const char help[] =
    "Usage: frugal-show [--html FILE] [--trace FILE] PLAN-OR-PROFILE\n"
    "Show where a program's memory goes, and where its plan stalls.\n"
    "\n"
    "  --html FILE   also write a page of memory by call site, over time\n"
    "  --trace FILE  also write a Chrome trace, for Perfetto\n"
    "  -h, --help    show this help\n"
    "  --version     show the version\n"
    "\n"
    "The input may be -, for standard input. One FILE may be -, for standard output\n"
    "in place of the summary.\n"
    "Exit status: 0 for success, 1 for an invalid plan, 2 for bad usage or a file\n"
    "that cannot be read or written.\n";

struct options {
    const char *input, *html, *trace;
};

static bool is_standard(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"html", required_argument, NULL, 'm'},
        {"trace", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    struct options options = {0};
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        switch (option) {
        case 'm':
            options.html = optarg;
            break;
        case 't':
            options.trace = optarg;
            break;
        case 'h':
            command_help(help);
        case 'V':
            command_version();
        default:
            command_bad_option(option, argv);
        }
    }
    if (argc - optind != 1)
        command_misuse("give one plan or profile");
    options.input = argv[optind];
    if (options.html && options.trace && strcmp(options.html, options.trace) == 0)
        command_misuse("--html and --trace need a file each");
    command_protect(options.html, options.input, "the input");
    command_protect(options.trace, options.input, "the input");
    command_protect(options.trace, options.html, "the page");
    return options;
}

static bool write_file(const char *path, void (*show)(const struct analysis *, FILE *),
                       const struct analysis *analysis)
{
    struct output output;
    if (!path)
        return true;
    if (!output_open(path, &output))
        return false;
    show(analysis, output.stream);
    return output_commit(&output);
}

static int show(const struct options *options, const struct analysis *analysis)
{
    if (!write_file(options->html, show_html, analysis) ||
        !write_file(options->trace, show_trace, analysis))
        return EXIT_TROUBLE;
    if (!is_standard(options->html) && !is_standard(options->trace))
        show_summary(analysis, stdout);
    return EXIT_YES;
}

int main(int argc, char **argv)
{
    command_start("frugal-show", EXIT_TROUBLE);
    struct options options = parse_options(argc, argv);
    struct plan plan;
    bool is_plan;
    if (!plan_or_profile_read(options.input, &plan, &is_plan))
        return EXIT_TROUBLE;
    struct analysis analysis;
    int status = analysis_make(options.input, &plan, is_plan, &analysis) ? show(&options, &analysis)
                                                                         : EXIT_NO;
    analysis_free(&analysis);
    return status;
}
