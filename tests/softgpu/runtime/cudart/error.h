#ifndef FRUGAL_CUDART_ERROR_H
#define FRUGAL_CUDART_ERROR_H

#include <driver_types.h>

struct error_text {
    cudaError_t error;
    const char *text;
};

/* Made from the toolkit's header by forward.awk. The last row has no text. */
extern const struct error_text error_names[];

#endif
