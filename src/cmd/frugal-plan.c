#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/command.h"
#include "base/message.h"
#include "base/output.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "format/bounds.h"
#include "planner/problem.h"
#include "planner/steady.h"
#include "planner/summary.h"
#include "timeline/facts.h"
#include "timeline/timeline.h"

#define DEFAULT_EFFORT 3
#define MOST_EFFORT 6

static const char help[] =
    "Usage: frugal-plan --limit SIZE [OPTION...] PROFILE\n"
    "       frugal-plan --slowdown PERCENT [OPTION...] PROFILE\n"
    "       frugal-plan --sweep [--csv] [OPTION...] PROFILE\n"
    "       frugal-plan --check PLAN PROFILE\n"
    "Plan which memory leaves the GPU and when, and prove how good the plan is.\n"
    "\n"
    "  --limit SIZE           plan for this much: 16GiB, or a share of the peak, 20%\n"
    "  --slowdown PERCENT     plan for the least memory that costs no more than this\n"
    "  --sweep                print the curve of memory against time\n"
    "  --check PLAN           say whether PLAN is valid, and what it costs\n"
    "\n"
    "  -o, --output FILE      write to FILE, not standard output\n"
    "  --csv                  print the curve as CSV\n"
    "  --keep-order           run the steps as recorded\n"
    "  --bandwidth RATE[,OUT] assume another link, such as 25GB/s each way\n"
    "  --host-limit SIZE      use at most this much page-locked host memory\n"
    "  --chunk SIZE           move pieces of this size (default: the fastest)\n"
    "  --effort LEVEL         from 0 (quick) to 6 (thorough); default 3\n"
    "  --time-limit DURATION  stop searching after 30s, 5m, ... with the best so far\n"
    "  --write-lp FILE        also write the integer program, in CPLEX LP format\n"
    "  -h, --help             print this and exit\n"
    "  --version              print the version and exit\n"
    "\n"
    "A file named - is standard input. Exit status: 0 for yes, 1 if no plan fits or\n"
    "PLAN is invalid, 2 for bad usage or an unreadable file.\n";

enum {
    LIMIT = 256,
    SLOWDOWN,
    SWEEP,
    CHECK,
    CSV,
    KEEP_ORDER,
    BANDWIDTH,
    HOST_LIMIT,
    CHUNK,
    EFFORT,
    TIME_LIMIT,
    WRITE_LP,
    VERSION,
};

static const struct option long_options[] = {
    {"limit", required_argument, NULL, LIMIT},
    {"slowdown", required_argument, NULL, SLOWDOWN},
    {"sweep", no_argument, NULL, SWEEP},
    {"check", required_argument, NULL, CHECK},
    {"output", required_argument, NULL, 'o'},
    {"csv", no_argument, NULL, CSV},
    {"keep-order", no_argument, NULL, KEEP_ORDER},
    {"bandwidth", required_argument, NULL, BANDWIDTH},
    {"host-limit", required_argument, NULL, HOST_LIMIT},
    {"chunk", required_argument, NULL, CHUNK},
    {"effort", required_argument, NULL, EFFORT},
    {"time-limit", required_argument, NULL, TIME_LIMIT},
    {"write-lp", required_argument, NULL, WRITE_LP},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
    {0},
};

struct request {
    int mode; /* LIMIT, SLOWDOWN, SWEEP or CHECK */
    const char *profile, *plan, *output, *model;
    double share; /* of the peak, in percent; negative if the limit is in bytes */
    double slowdown;
    uint64_t rate[2]; /* by enum direction; 0 for as profiled */
    bool csv;
    struct planner_options options;
    struct budget budget;
};

static uint64_t size_option(const char *name, const char *text)
{
    uint64_t bytes;
    if (!size_parse(text, &bytes))
        command_misuse("%s takes a size such as 16GiB, not '%s'", name, text);
    return bytes;
}

static void limit_option(struct request *request, const char *text)
{
    request->share = -1;
    if (strchr(text, '%') ? !percent_parse(text, &request->share)
                          : !size_parse(text, &request->options.limit))
        command_misuse("--limit takes a size such as 16GiB or 20%%, not '%s'", text);
}

static uint64_t rate_option(const char *text, size_t length)
{
    bool per_second = length > 2 && strncasecmp(text + length - 2, "/s", 2) == 0;
    char *size = xformat("%.*s", (int)length - 2 * per_second, text);
    uint64_t rate;
    bool valid = size_parse(size, &rate) && rate && rate <= (uint64_t)MAX_REAL;
    free(size);
    if (!valid)
        command_misuse("--bandwidth takes a rate such as 25GB/s, not '%.*s'", (int)length, text);
    return rate;
}

static void bandwidth_option(struct request *request, const char *text)
{
    const char *comma = strchrnul(text, ',');
    request->rate[TO_DEVICE] = rate_option(text, (size_t)(comma - text));
    request->rate[TO_HOST] =
        *comma ? rate_option(comma + 1, strlen(comma + 1)) : request->rate[TO_DEVICE];
}

static double effort_option(const char *text)
{
    if (strlen(text) != 1 || *text < '0' || *text > '0' + MOST_EFFORT)
        command_misuse("--effort takes a level from 0 to %d, not '%s'", MOST_EFFORT, text);
    return ldexp(1, 2 * (*text - '0' - DEFAULT_EFFORT));
}

static double deadline_option(const char *text)
{
    char *with_unit = xformat("%ss", text);
    double ns;
    bool valid = duration_parse(text, &ns) || duration_parse(with_unit, &ns);
    free(with_unit);
    if (!valid)
        command_misuse("--time-limit takes a duration such as 30s, not '%s'", text);
    return budget_clock() + ns * 1e-9;
}

static void take_option(struct request *request, int option, char *const *argv)
{
    if (option >= LIMIT && option <= CHECK) {
        if (request->mode && request->mode != option)
            command_misuse("give only one of --limit, --slowdown, --sweep and --check");
        request->mode = option;
    }
    switch (option) {
    case LIMIT:
        limit_option(request, optarg);
        break;
    case SLOWDOWN:
        if (!percent_parse(optarg, &request->slowdown))
            command_misuse("--slowdown takes a percentage such as 5%%, not '%s'", optarg);
        break;
    case SWEEP:
        break;
    case CHECK:
        request->plan = optarg;
        break;
    case 'o':
        request->output = optarg;
        break;
    case CSV:
        request->csv = true;
        break;
    case KEEP_ORDER:
        request->options.keep_order = true;
        break;
    case BANDWIDTH:
        bandwidth_option(request, optarg);
        break;
    case HOST_LIMIT:
        request->options.host_limit = size_option("--host-limit", optarg);
        break;
    case CHUNK:
        request->options.chunk = size_option("--chunk", optarg);
        if (!request->options.chunk)
            command_misuse("--chunk must be more than 0");
        break;
    case EFFORT:
        request->budget.effort = effort_option(optarg);
        break;
    case TIME_LIMIT:
        request->budget.deadline = deadline_option(optarg);
        break;
    case WRITE_LP:
        request->model = optarg;
        break;
    case 'h':
        command_help(help);
    case VERSION:
        command_version();
    default:
        command_bad_option(option, argv);
    }
}

static struct request parse_request(int argc, char **argv)
{
    struct request request = {.options.host_limit = NO_HOST_LIMIT,
                              .budget = {.effort = 1, .progress = isatty(STDERR_FILENO)}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;)
        take_option(&request, option, argv);
    if (!request.mode)
        command_misuse("give one of --limit, --slowdown, --sweep and --check");
    if (optind != argc - 1)
        command_misuse(optind == argc ? "name a profile" : "name only one profile");
    request.profile = argv[optind];
    if (request.csv && request.mode != SWEEP)
        command_misuse("--csv goes with --sweep");
    if (request.model && (request.mode == SWEEP || request.mode == CHECK))
        command_misuse("--write-lp goes with --limit or --slowdown");
    if (request.model && strcmp(request.model, "-") == 0)
        command_misuse("--write-lp takes the name of a file");
    if (request.plan && strcmp(request.plan, "-") == 0 && strcmp(request.profile, "-") == 0)
        command_misuse("the plan and the profile cannot both be standard input");
    return request;
}

static int finish(struct output *output)
{
    return output_commit(output) ? EXIT_YES : EXIT_TROUBLE;
}

static int check(struct request *request, struct plan *plan)
{
    struct profile profile = plan->profile;
    plan->profile = (struct profile){0};
    enum plan_read_result result = plan_read_for(request->plan, &profile, plan);
    profile_free(&profile);
    if (result != PLAN_READ)
        return result == PLAN_MISFIT ? EXIT_NO : EXIT_TROUBLE;

    struct timeline_fault fault;
    if (!timeline_simulate(plan, NULL, &plan->predicted, &fault)) {
        message("%s is invalid: %s", request->plan, fault.text);
        return EXIT_NO;
    }
    if (plan->predicted.host > request->options.host_limit) {
        message("%s needs %s on the host, more than the host limit", request->plan,
                size_text_up(plan->predicted.host).text);
        return EXIT_NO;
    }
    /* The run itself has a complete schedule without the loop. */
    if (plan->loop.steps && !steady_price(plan, &plan->loop.ns, &fault)) {
        message("warning: its steady state is invalid: unrolled, %s", fault.text);
        plan->loop.steps = 0;
    }
    struct output output;
    if (!output_open(request->output, &output))
        return EXIT_TROUBLE;
    summary_of_check(plan, output.stream);
    return finish(&output);
}

static int sweep(struct request *request, struct plan *plan)
{
    struct sweep_point points[SWEEP_POINTS];
    size_t count = inquire_sweep(plan, &request->options, &request->budget, points);
    struct output output;
    if (!output_open(request->output, &output))
        return EXIT_TROUBLE;
    summary_of_sweep(points, count, request->csv, output.stream);
    return finish(&output);
}

static bool find_plan(struct request *request, struct plan *plan)
{
    struct planner_options *options = &request->options;
    if (request->mode == SLOWDOWN) {
        bool found = inquire_least_memory(plan, options, request->slowdown, &request->budget);
        if (found)
            message("the least memory within %g%% is %s", request->slowdown,
                    size_text_up(plan->limit).text);
        else
            message("no limit costs as little as %g%%: mapping memory alone takes the run from %s "
                    "to %s",
                    request->slowdown, duration_text(plan->predicted.baseline_ns).text,
                    duration_text(plan->predicted.ns).text);
        return found;
    }
    if (request->share >= 0) {
        long double peak = facts_of(&plan->profile, NULL).peak;
        options->limit = (uint64_t)fminl(peak * request->share / 100, MAX_SIZE);
    }
    enum planner_result result = planner_plan(plan, options, &request->budget);
    if (result != PLANNER_PLANNED)
        summary_of_refusal(&plan->profile, options, result);
    return result == PLANNER_PLANNED;
}

static int make_plan(struct request *request, struct plan *plan)
{
    if (!find_plan(request, plan))
        return EXIT_NO;
    steady_plan(plan, &request->options, &request->budget);
    struct output output;
    if ((request->model && !planner_write_model(plan, request->model)) ||
        !output_open(request->output, &output))
        return EXIT_TROUBLE;
    if (!plan_write(plan, output.stream)) {
        output_discard(&output);
        return EXIT_TROUBLE;
    }
    summary_of_plan(plan);
    return finish(&output);
}

static int answer(struct request *request, struct plan *plan)
{
    uint64_t unit = plan->profile.device.granularity;
    uint64_t chunk = request->options.chunk, least = problem_least_chunk(&plan->profile);
    if (chunk && (chunk % unit || chunk < least)) {
        message("--chunk must be a multiple of the device's granularity, %s, and at least %s",
                size_text(unit).text, size_text_up(least).text);
        return EXIT_TROUBLE;
    }
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        if (request->rate[direction])
            plan->profile.link[direction].bytes_per_second = (double)request->rate[direction];

    int status = request->mode == CHECK   ? check(request, plan)
                 : request->mode == SWEEP ? sweep(request, plan)
                                          : make_plan(request, plan);
    if (request->budget.hurried)
        message("the time limit ended the search, so another run may give another result");
    return status;
}

int main(int argc, char **argv)
{
    command_start("frugal-plan", EXIT_TROUBLE);
    struct request request = parse_request(argc, argv);
    struct plan plan = {0};
    if (!profile_read(request.profile, &plan.profile))
        return EXIT_TROUBLE;
    int status = answer(&request, &plan);
    plan_free(&plan);
    return status;
}
