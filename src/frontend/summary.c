#include "frontend/summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/message.h"
#include "base/xalloc.h"
#include "format/emitter.h"
#include "frontend/stalls.h"
#include "planner/extent/extent.h"
#include "report/show.h"
#include "timeline/facts.h"

/* A least time allows for the rest of its prediction being too long by this share. */
#define PREDICTION_ERROR 0.1
/* The model has traffic in single precision, so its bound may pass a time by this share. */
#define FLOAT_ROUNDING 1e-6

static double percent_over(double value, double base)
{
    return value > base && base > 0 ? 100 * (value - base) / base : 0;
}

static double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 100;
}

static struct figure ratio_rounded(double ns, double baseline_ns, double (*rounding)(double))
{
    struct figure figure;
    double ratio = baseline_ns > 0 ? ns / baseline_ns * (1 + BOUND_ROUNDING) : 1;
    int places = ratio < 1.1 ? 3 : ratio < 10 ? 2 : 1;
    snprintf(figure.text, sizeof figure.text, "%.*f×", places,
             rounding(ratio * pow(10, places)) / pow(10, places));
    return figure;
}

struct figure summary_ratio(double ns, double baseline_ns)
{
    return ratio_rounded(ns, baseline_ns, round);
}

double summary_loop_baseline(const struct plan *plan)
{
    return plan->loop.baseline_ns > 0 ? plan->loop.baseline_ns : extent_loop_baseline(plan);
}

/* UNMEASURED_NS is the part of NS that is a guess, or negative if none is. */
static void say_time(const struct plan *plan, const char *subject, double baseline_ns, double ns,
                     double unmeasured_ns)
{
    double least = fmax(baseline_ns, (1 - PREDICTION_ERROR) * (ns - unmeasured_ns));
    if (plan_needs_ranges(plan))
        message("time    unknown for %s (%s without frugal)", subject,
                duration_text(baseline_ns).text);
    else if (unmeasured_ns >= 0)
        message("time    at least %s for %s (%s → %s), and %s if each byte in place crosses once",
                ratio_rounded(least, baseline_ns, floor).text, subject,
                duration_text(baseline_ns).text, duration_text(least).text,
                summary_ratio(ns, baseline_ns).text);
    else
        message("time    %s for %s, predicted (%s → %s)", summary_ratio(ns, baseline_ns).text,
                subject, duration_text(baseline_ns).text, duration_text(ns).text);
}

void summary_of_plan(const struct plan *plan)
{
    const struct predicted *predicted = &plan->predicted;
    const struct store *store = &plan->profile.store;
    uint64_t peak = facts_of(&plan->profile, NULL).peak;
    char where[32] = "the host", iteration[64];
    if (store->present)
        snprintf(where, sizeof where, "gpu:%" PRIu32 "%s", store->device,
                 predicted->host > store->capacity ? " and the host" : "");
    message("memory  %s → %s (%.1f%%), with %s on %s", size_text(peak).text,
            size_text(predicted->peak).text, percent_of(predicted->peak, peak),
            size_text(predicted->host).text, where);

    struct unmeasured unmeasured = stalls_unmeasured(plan);
    snprintf(iteration, sizeof iteration, "each iteration of %" PRIu32 " step%s", plan->loop.steps,
             plan->loop.steps == 1 ? "" : "s");
    if (plan->loop.steps)
        say_time(plan, iteration, summary_loop_baseline(plan), plan->loop.ns,
                 unmeasured.in_loop ? unmeasured.loop_ns : -1);
    say_time(plan, "the profiled run", predicted->baseline_ns, predicted->ns,
             unmeasured.in_run ? unmeasured.ns : -1);
}

/* Where steps use parts of buffers, another cut may be faster than PLAN's bound. */
static const char *bounded_plans(const struct plan *plan, bool has_own_chunk)
{
    bool has_parts = footprints_spare(&plan->profile) > 0;
    if (has_parts && !plan->footprints && plan->moves.count)
        return "of whole buffers for this limit and order";
    return has_parts && plan->footprints && has_own_chunk ? "for this limit, order and chunk"
                                                          : "for this limit and order";
}

static void say_bound(const char *plans, const char *scope, const char *subject,
                      const struct predicted *times, enum solver solver)
{
    static const char *const choices[] = {[SOLVER_AUTO] = "",
                                          [SOLVER_GLPK] = "; GLPK chose what leaves",
                                          [SOLVER_FIRST_ORDER] =
                                              "; the first-order solver chose what leaves"};
    if (times->bound_ns > times->ns * (1 + FLOAT_ROUNDING))
        message("warning: a bound is above its predicted time, which is a bug in frugal; the plan "
                "is still valid");
    else if (times->bound_ns > times->ns || planner_is_optimal(times))
        message("proof   optimal for %s: no plan %s%s is faster%s", subject, plans, scope,
                choices[solver]);
    else
        message("proof   no plan %s%s beats %s for %s, a gap of at most %.2f%%%s", plans, scope,
                ratio_rounded(times->bound_ns, times->baseline_ns, floor).text, subject,
                ceil(100 * percent_over(times->ns, times->bound_ns)) / 100, choices[solver]);
}

void summary_of_proof(const struct plan *plan)
{
    const struct plan_loop *loop = &plan->loop;
    bool has_choice = plan->moves.count && extent_has_choice(plan, &(struct planner_options){0});
    if (loop->steps && loop->bound_ns > 0) {
        /* An iteration's time is rounded to a nanosecond. */
        double bound_ns = fabs(loop->bound_ns - loop->ns) <= 1 ? loop->ns : loop->bound_ns;
        struct predicted times = {
            .ns = loop->ns, .baseline_ns = summary_loop_baseline(plan), .bound_ns = bound_ns};
        say_bound(bounded_plans(plan, true),
                  plan->in_place.count ? ", in place in no other steps,"
                  : has_choice         ? ", with nothing in place,"
                                       : "",
                  "an iteration", &times, loop->solver);
    }
    if (!plan_is_guessed(plan))
        say_bound(bounded_plans(plan, has_choice || plan->in_place.count),
                  stalls_of_partial_kernels(plan) > 0 ? ", without ranges," : "", "the run",
                  &plan->predicted, plan->solver);
}

static void write_valid(struct emitter *out, const void *predicted)
{
    emit_flag(out, "valid", true);
    predicted_emit(out, predicted, false);
}

void summary_of_check(const struct plan *plan, FILE *stream)
{
    summary_of_plan(plan);
    xcheck(emit_document(stream, write_valid, &plan->predicted));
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
    fprintf(stream, "%10s %8.2f%% %8.2f%% %11s %11s%s%s\n", duration_text(predicted->ns).text,
            percent_over(predicted->ns, predicted->baseline_ns),
            percent_over(predicted->bound_ns, predicted->baseline_ns),
            size_text(predicted->host).text,
            size_text(predicted->moved[TO_DEVICE] + predicted->moved[TO_HOST]).text,
            point->in_place ? "  in place" : "", point->guessed ? "  a guess" : "");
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

void summary_draw_sweep(const struct profile *profile, const struct sweep_point *points,
                        size_t count, FILE *stream)
{
    struct curve_point curve[SWEEP_POINTS];
    size_t planned = 0;
    for (const struct sweep_point *point = points; point < points + count; point++)
        if (point->planned)
            curve[planned++] =
                (struct curve_point){point->limit, point->predicted.ns, point->predicted.bound_ns};
    show_write_curve(stream, profile, curve, planned);
}
