/* What the page's script draws from. model.js gives the layout. */
#ifndef FRUGAL_REPORT_PAGE_PAGE_DATA_H
#define FRUGAL_REPORT_PAGE_PAGE_DATA_H

#include "report/show.h"

/* A longer list of steps, copies or changes in memory is merged into this many slots of time, so
 * that the page does not grow with the run. */
#define PAGE_SLOTS 25000

struct curve {
    const struct curve_point *points;
    size_t count;
};

/* JSON in ASCII, malloc'd. */
char *page_data(const struct analysis *analysis, const struct curve *curve);

#endif
