#include "planner/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/message.h"
#include "base/size.h"
#include "timeline/facts.h"

static double percent_over(double value, double base)
{
    return value > base ? 100 * (value - base) / base : 0;
}

static double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 100;
}

static void say_price(const struct plan *plan)
{
    const struct predicted *predicted = &plan->predicted;
    uint64_t peak = facts_of(&plan->profile, NULL).peak;
    message("memory: %s before, %s after (%.1f%%), and %s on the host", size_text(peak).text,
            size_text(predicted->peak).text, percent_of(predicted->peak, peak),
            size_text(predicted->host).text);
    message("time: %s before, %s predicted, a slowdown of %.2f%%",
            duration_text(predicted->baseline_ns).text, duration_text(predicted->ns).text,
            percent_over(predicted->ns, predicted->baseline_ns));
    if (plan->moves.count)
        message("moves: %s in and %s out, in chunks of %s%s",
                size_text(predicted->moved[TO_DEVICE]).text,
                size_text(predicted->moved[TO_HOST]).text, size_text(plan->chunk).text,
                plan->order ? ", with the steps reordered" : "");
    else
        message("moves: none%s", plan->order ? ", with the steps reordered" : "");
    if (plan->loop.steps)
        message("steady state: %s predicted for each iteration of %" PRIu32 " steps",
                duration_text(plan->loop.ns).text, plan->loop.steps);
}

void summary_of_plan(const struct plan *plan)
{
    const struct predicted *predicted = &plan->predicted;
    say_price(plan);
    if (planner_is_optimal(predicted))
        message("bound: optimal, no plan for this limit and order is faster");
    else
        message("bound: a gap of at most %.2f%%, no plan for this limit and order beats %s",
                ceil(100 * percent_over(predicted->ns, predicted->bound_ns)) / 100,
                duration_text(predicted->bound_ns).text);
}

void summary_of_refusal(const struct profile *profile, const struct planner_options *options,
                        enum planner_result result)
{
    struct facts facts = facts_of(profile, NULL);
    if (result == PLANNER_BELOW_HOST) {
        uint64_t needed = planner_host_needed(profile, options);
        message("a host limit of %s is too little: %s of the peak does not fit the device",
                size_text(options->host_limit).text, size_text(facts.peak - options->limit).text);
        message("with no clean copies kept, the host needs %s (%" PRIu64 " bytes)",
                size_text_up(needed).text, needed);
        return;
    }
    if (facts.minimum_step == NO_STEP) {
        message("%s is too little: %s never moves", size_text(options->limit).text,
                size_text(profile->fixed).text);
    } else {
        const char *name = profile->steps[facts.minimum_step].name;
        message("%s is too little: step %" PRIu32 " (%.200s) uses %s at once",
                size_text(options->limit).text, facts.minimum_step, name ? name : "unnamed",
                size_text(facts.minimum - profile->fixed).text);
    }
    if (facts.minimum_step != NO_STEP && profile->fixed)
        message("another %s never moves", size_text(profile->fixed).text);
    message("the smallest limit that fits is %s (%" PRIu64 " bytes)",
            size_text_up(facts.minimum).text, facts.minimum);
}

void summary_of_check(const struct plan *plan, FILE *stream)
{
    const struct predicted *predicted = &plan->predicted;
    say_price(plan);
    fprintf(stream,
            "valid: true\npredicted: {ns: %.0f, baseline-ns: %.0f, peak: %" PRIu64
            ", host: %" PRIu64 ", to-device: %" PRIu64 ", to-host: %" PRIu64 "}\n",
            predicted->ns, predicted->baseline_ns, predicted->peak, predicted->host,
            predicted->moved[TO_DEVICE], predicted->moved[TO_HOST]);
}

static void print_csv_row(const struct sweep_point *point, double share, FILE *stream)
{
    const struct predicted *predicted = &point->predicted;
    fprintf(stream, "%" PRIu64 ",%.2f,", point->limit, share);
    if (!point->planned) {
        fputs(",,,,,\n", stream);
        return;
    }
    fprintf(stream, "%.0f,%.4f,%.0f,%" PRIu64 ",%" PRIu64 ",%" PRIu64 "\n", predicted->ns,
            percent_over(predicted->ns, predicted->baseline_ns), predicted->bound_ns,
            predicted->host, predicted->moved[TO_DEVICE], predicted->moved[TO_HOST]);
}

static void print_table_row(const struct sweep_point *point, double share, FILE *stream)
{
    const struct predicted *predicted = &point->predicted;
    fprintf(stream, "%11s %6.1f%% ", size_text_up(point->limit).text, share);
    if (!point->planned) {
        fputs(" over the host limit\n", stream);
        return;
    }
    fprintf(stream, "%10s %8.2f%% %8.2f%% %11s %11s\n", duration_text(predicted->ns).text,
            percent_over(predicted->ns, predicted->baseline_ns),
            percent_over(predicted->bound_ns, predicted->baseline_ns),
            size_text(predicted->host).text,
            size_text(predicted->moved[TO_DEVICE] + predicted->moved[TO_HOST]).text);
}

void summary_of_sweep(const struct sweep_point *points, size_t count, bool csv, FILE *stream)
{
    fputs(csv ? "limit,percent-of-peak,ns,slowdown-percent,bound-ns,host,to-device,to-host\n"
              : "      limit of peak  predicted  slowdown     bound        host       moved\n",
          stream);
    for (size_t i = 0; i < count; i++)
        (csv ? print_csv_row : print_table_row)(
            &points[i], percent_of(points[i].limit, points[count - 1].limit), stream);
}
