/* The functions that the driver gives every module: vprintf, __assertfail, malloc and free. */
#include <stdio.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "failure.h"
#include "page.h"

static const char *string_at(struct warp *warp, unsigned lane, uint64_t address)
{
    if (!address)
        return "(null)";
    address = own_address(address, lane);
    for (uint64_t at = address; *reach(warp, SPACE_GENERIC, at, 1, false);)
        at++;
    return (const char *)address;
}

/* The next of printf's arguments, which follow each other at their natural alignment. */
static uint64_t take_argument(struct warp *warp, uint64_t *cursor, size_t size)
{
    uint64_t value = 0;
    *cursor = round_up(*cursor, size);
    memcpy(&value, reach(warp, SPACE_GENERIC, *cursor, size, false), size);
    *cursor += size;
    return value;
}

/* Prints the conversion that starts at FORMAT, and returns its length. */
static size_t print_conversion(struct warp *warp, unsigned lane, const char *format,
                               uint64_t *cursor)
{
    size_t flags = 1 + strspn(format + 1, "#0- +123456789.");
    size_t length = flags + strspn(format + flags, "hlzjt");
    char kind = format[length], conversion[64];
    bool is_long = length > flags && format[flags] != 'h';
    snprintf(conversion, sizeof conversion, "%.*s%c", (int)min_u64(length, 40), format, kind);
    if (kind && strchr("aAeEfFgG", kind))
        printf(conversion, float_decode(TYPE_F64, take_argument(warp, cursor, 8)));
    else if (kind == 's' && !is_long)
        printf(conversion, string_at(warp, lane, take_argument(warp, cursor, 8)));
    else if (kind == 'p' || (kind && is_long && strchr("diouxX", kind)))
        printf(conversion, take_argument(warp, cursor, 8));
    else if (kind && strchr("cdiouxX", kind))
        printf(conversion, (unsigned)take_argument(warp, cursor, 4));
    else
        fputs(kind == '%' ? "%" : conversion, stdout);
    return length + (kind != '\0');
}

static uint64_t print(struct warp *warp, unsigned lane, const uint64_t *arguments)
{
    uint64_t cursor = own_address(arguments[1], lane), count = 0;
    for (const char *format = string_at(warp, lane, arguments[0]); *format;) {
        if (*format == '%') {
            count += format[1] != '%';
            format += print_conversion(warp, lane, format, &cursor);
        } else {
            putchar(*format++);
        }
    }
    return count;
}

static uint64_t fail_assertion(struct warp *warp, unsigned lane, const uint64_t *arguments)
{
    fail(PTX_ASSERTION, "%s:%u: the assertion `%s` failed", string_at(warp, lane, arguments[1]),
         (unsigned)arguments[2], string_at(warp, lane, arguments[0]));
}

static uint64_t allocate(struct warp *warp, unsigned lane, const uint64_t *arguments)
{
    (void)warp, (void)lane;
    return machine.launch->allocate(machine.launch->device, arguments[0]);
}

static uint64_t release(struct warp *warp, unsigned lane, const uint64_t *arguments)
{
    (void)warp, (void)lane;
    machine.launch->release(machine.launch->device, arguments[0]);
    return 0;
}

builtin_function *builtin_find(const char *name)
{
    static const struct {
        const char *name;
        builtin_function *function;
    } builtins[] = {{"vprintf", print},
                    {"__assertfail", fail_assertion},
                    {"malloc", allocate},
                    {"free", release}};
    for (size_t i = 0; i < ARRAY_COUNT(builtins); i++)
        if (strcmp(builtins[i].name, name) == 0)
            return builtins[i].function;
    return NULL;
}
