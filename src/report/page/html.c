/* The page: its data, style and script, around the tables. */
#include <stdlib.h>

#include "base/size.h"
#include "report/name.h"
#include "report/page/page_data.h"

__asm__(".pushsection .rodata\n"
        "page_style: .incbin \"report/page/page.css\"\n"
        ".byte 0\n"
        "page_script: .incbin \"report/page/model.js\"\n"
        ".incbin \"report/page/draw.js\"\n"
        ".incbin \"report/page/pointer.js\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_style[] __attribute__((visibility("hidden")));
extern const char page_script[] __attribute__((visibility("hidden")));

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\""
    " content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n";

static const char controls[] =
    "<noscript><p>The charts need scripts to be allowed. The tables do not.</p></noscript>\n"
    "<nav><button value=\"+\" title=\"Zoom in\">+</button>"
    "<button value=\"-\" title=\"Zoom out\">&minus;</button>"
    "<button value=\"ArrowLeft\" title=\"Earlier\">&larr;</button>"
    "<button value=\"ArrowRight\" title=\"Later\">&rarr;</button>"
    "<button value=\"Home\">whole run</button>"
    "<span>Drag or scroll to zoom. Point at a buffer, a step or a copy to name it.</span>\n";

static const char chart[] = "</nav>\n<svg id=\"chart\" tabindex=\"0\" role=\"img\""
                            " aria-label=\"Memory and engines over time\"></svg>\n"
                            "<ul id=\"legend\"></ul><div id=\"tip\" hidden></div>\n";

/* Takes the malloc'd TEXT over. */
static void write_element(const char *opening, char *text, const char *closing, FILE *stream)
{
    fputs(opening, stream);
    name_write_escaped(text, "<>&", stream);
    fputs(closing, stream);
    free(text);
}

static void write_curve(const struct analysis *analysis, const struct curve *curve, FILE *stream)
{
    static const struct column columns[] = {
        {"limit", COLUMN_FIGURE},    {"of the peak", COLUMN_FIGURE}, {"predicted", COLUMN_FIGURE},
        {"slowdown", COLUMN_FIGURE}, {"bound", COLUMN_FIGURE},       {0}};
    struct table table = {.title = "Limits", .columns = columns};
    for (const struct curve_point *at = curve->points; at < curve->points + curve->count; at++) {
        table_add(&table, "%s", size_text_up(at->limit).text);
        table_add(&table, "%.1f%%", analysis_percent_of_peak(analysis, at->limit));
        table_add(&table, "%s", duration_text(at->ns).text);
        table_add(&table, "%.3fx", analysis_over_baseline(analysis, at->ns));
        table_add(&table, "%s", at->bound_ns > 0 ? duration_text(at->bound_ns).text : "");
    }
    fputs("<h2>Predicted slowdown at each limit</h2>\n"
          "<p>The dashed line is the bound for plans with the same order and the same work in "
          "place.</p>\n"
          "<svg id=\"curve\" role=\"img\" aria-label=\"Slowdown against the limit\"></svg>\n",
          stream);
    table_flush(&table, TABLE_HTML, stream);
    fputs("<h2>Memory without a plan</h2>\n", stream);
}

static void write_page(const struct analysis *analysis, const struct curve *curve, FILE *stream)
{
    fprintf(stream, "%s<style>\n%s</style>\n", head, page_style);
    write_element("<title>", analysis_command(analysis), "</title></head>\n", stream);
    write_element("<body><h1>", analysis_command(analysis), "</h1>\n", stream);
    write_element("<p>A ", show_subject(analysis),
                  analysis->is_plan ? ". Times are predicted.</p>\n" : ".</p>\n", stream);
    if (curve->count)
        write_curve(analysis, curve, stream);
    fputs(controls, stream);
    if (analysis->is_plan && analysis->plan.limit < analysis->facts.peak)
        fputs("<label><input type=\"checkbox\" id=\"fit\"> scale to the limit</label>", stream);
    fprintf(stream, "%s<main>\n", chart);
    show_tables(analysis, TABLE_HTML, stream);
    /* As the text of an element, so that the script is the same whatever the names are. */
    write_element("</main>\n<div id=\"data\" hidden>", page_data(analysis, curve), "</div>\n",
                  stream);
    fprintf(stream, "<script>\n%s</script></body></html>\n", page_script);
}

void show_html(const struct analysis *analysis, FILE *stream)
{
    write_page(analysis, &(struct curve){0}, stream);
}

void show_write_curve(FILE *stream, const struct profile *profile, const struct curve_point *points,
                      size_t count)
{
    struct analysis analysis;
    if (analysis_make("the profile", &(struct plan){.profile = *profile}, false, &analysis))
        write_page(&analysis, &(struct curve){points, count}, stream);
    /* The profile stays the caller's. */
    analysis.plan.profile = (struct profile){0};
    analysis_free(&analysis);
}
