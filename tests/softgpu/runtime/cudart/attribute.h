/* The runtime gathers into one struct what the driver gives attribute by attribute. */
#ifndef FRUGAL_CUDART_ATTRIBUTE_H
#define FRUGAL_CUDART_ATTRIBUTE_H

#include <stddef.h>

/* A field, of type int or size_t, and the driver's attribute that fills it. */
struct attribute_field {
    size_t offset, size;
    unsigned attribute;
};

#define ATTRIBUTE_FIELD(type, field, attribute)                                                    \
    {                                                                                              \
        offsetof(type, field), sizeof(((type *)0)->field), attribute                               \
    }

static inline void attribute_store(void *result, const struct attribute_field *field, int value)
{
    void *place = (char *)result + field->offset;
    if (field->size == sizeof(size_t))
        *(size_t *)place = (size_t)value;
    else
        *(int *)place = value;
}

#endif
