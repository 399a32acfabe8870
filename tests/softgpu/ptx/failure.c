#include "failure.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

static jmp_buf escape;
static struct ptx_error *report;

bool attempt(void (*action)(void *), void *argument, struct ptx_error *error)
{
    report = error;
    if (setjmp(escape))
        return false;
    action(argument);
    return true;
}

void fail(enum ptx_failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report->text, sizeof report->text, format, arguments);
    va_end(arguments);
    report->failure = failure;
    longjmp(escape, 1);
}

void fail_page(uint64_t address)
{
    report->address = address;
    fail(PTX_PAGE_FAULT, "a page fault");
}
