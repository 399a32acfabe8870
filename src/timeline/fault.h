/* Why a plan is invalid. */
#ifndef FRUGAL_TIMELINE_FAULT_H
#define FRUGAL_TIMELINE_FAULT_H

#include <stdbool.h>

struct timeline_fault {
    char text[512]; /* names the move or step; holds the profile's names as they are */
};

/* Sets FAULT's text, and returns false. */
bool timeline_refuse(struct timeline_fault *fault, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
