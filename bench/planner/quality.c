/* Plans each profile in a folder and prints a Markdown table: the bound, the plan, and the usual
 * ways to page, as multiples of the baseline. */
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/command.h"
#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "paging.h"
#include "planner/planner.h"
#include "planner/reorder.h"
#include "timeline/facts.h"

static const char usage[] =
    "usage: quality FOLDER [NAME=LIMIT...]\n"
    "Plans FOLDER/NAME.yaml within LIMIT, a size or a share of the peak. With no\n"
    "cases, plans every profile in FOLDER within 50% and 20% of its peak.\n";

/* Sums of the logarithms of each time over the bound. */
struct totals {
    double plan, farthest, lru;
    unsigned rows;
};

static void print_row(struct plan *plan, const char *name, uint64_t limit, struct totals *totals)
{
    struct planner_options options = {limit, NO_HOST_LIMIT, .keep_order = true};
    struct effort effort = {.scale = 1};
    clock_t start = clock();
    planner_plan(plan, &options, &effort);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    struct predicted kept = plan->predicted;
    double farthest = paging_ns(&plan->profile, limit, PAGING_FARTHEST);
    double lru = paging_ns(&plan->profile, limit, PAGING_LRU);
    printf("| %s | %zu | %s | %s | %.4f | %.4f | %.2f%% | %.3f | %.3f | %.1f |", name,
           plan->profile.step_count, size_text(facts_of(&plan->profile, NULL).peak).text,
           size_text(limit).text, kept.bound_ns / kept.baseline_ns, kept.ns / kept.baseline_ns,
           100 * (kept.ns / kept.bound_ns - 1), farthest / kept.baseline_ns, lru / kept.baseline_ns,
           seconds);
    printf(" %s |", solver_names[plan->solver]);
    if (order_is_free(&plan->profile)) {
        options.keep_order = false;
        planner_plan(plan, &options, &effort);
        printf(" %.4f", plan->predicted.ns / kept.baseline_ns);
    }
    puts(" |");
    fflush(stdout);
    totals->plan += log(kept.ns / kept.bound_ns);
    totals->farthest += log(farthest / kept.bound_ns);
    totals->lru += log(lru / kept.bound_ns);
    totals->rows++;
}

static bool run_case(const char *path, const char *limit_text, struct totals *totals)
{
    struct plan plan = {0};
    if (!profile_read(path, &plan.profile))
        return false;
    struct facts facts = facts_of(&plan.profile, NULL);
    uint64_t limit;
    double share;
    bool valid = size_parse(limit_text, &limit);
    if (!valid && (valid = percent_parse(limit_text, &share) && share <= 100))
        limit = (uint64_t)((double)facts.peak * share / 100);
    if (valid) {
        const char *file = basename(path);
        char *name = xformat("%.*s", (int)(strlen(file) - strlen(".yaml")), file);
        print_row(&plan, text_make_printable(name), max_u64(limit, facts.minimum), totals);
        free(name);
    } else {
        message("'%s' is not a limit", limit_text);
    }
    plan_free(&plan);
    return valid;
}

static bool run_folder(const char *folder, struct totals *totals)
{
    char *pattern = xformat("%s/*.yaml", folder);
    glob_t found;
    bool good = glob(pattern, 0, NULL, &found) == 0;
    if (!good)
        message("no profile matches %s", pattern);
    for (size_t i = 0; good && i < found.gl_pathc; i++)
        good = run_case(found.gl_pathv[i], "50%", totals) &&
               run_case(found.gl_pathv[i], "20%", totals);
    globfree(&found);
    free(pattern);
    return good;
}

int main(int argc, char **argv)
{
    command_start("quality", EXIT_TROUBLE);
    if (argc < 2 || argv[1][0] == '-') {
        fputs(usage, stderr);
        return EXIT_TROUBLE;
    }
    puts("| profile | steps | peak | limit | bound | plan | gap | farthest | LRU | CPU s | "
         "solver | reordered |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|---|--:|");
    struct totals totals = {0};
    bool good = argc > 2 || run_folder(argv[1], &totals);
    for (int i = 2; good && i < argc; i++) {
        const char *equals = strchrnul(argv[i], '=');
        char *path = xformat("%s/%.*s.yaml", argv[1], (int)(equals - argv[i]), argv[i]);
        good = run_case(path, *equals ? equals + 1 : "20%", &totals);
        free(path);
    }
    if (!good)
        return EXIT_TROUBLE;
    printf("\nAbove the bound, as a geometric mean: plan %.2f%%, farthest %.1f%%, LRU %.1f%%.\n",
           100 * expm1(totals.plan / totals.rows), 100 * expm1(totals.farthest / totals.rows),
           100 * expm1(totals.lru / totals.rows));
    return EXIT_YES;
}
