/* Where a program's memory goes and why it stalls, in three forms. The caller checks STREAM for
 * errors. */
#ifndef FRUGAL_REPORT_SHOW_H
#define FRUGAL_REPORT_SHOW_H

#include "report/analysis.h"
#include "report/table.h"

/* The rows in each list of the largest or the worst. */
#define SHOW_ROWS 10

/* For a terminal. */
void show_summary(const struct analysis *analysis, FILE *stream);

/* One page that needs no other file. */
void show_html(const struct analysis *analysis, FILE *stream);

/* A limit that has a plan. BOUND_NS is 0 if there is no bound. */
struct curve_point {
    uint64_t limit;
    double ns, bound_ns;
};

/* The page for PROFILE, headed by the curve through POINTS, which are in order of limit. */
void show_write_curve(FILE *stream, const struct profile *profile, const struct curve_point *points,
                      size_t count);

/* Chrome's trace event JSON. */
void show_trace(const struct analysis *analysis, FILE *stream);

/* Parts of the above. */

/* "plan for 952 steps and 136 buffers on NVIDIA H100", malloc'd. */
char *show_subject(const struct analysis *analysis);
void show_tables(const struct analysis *analysis, enum table_style style, FILE *stream);

#endif
