/* What sets lib/libcuda.so.1 apart from lib12/libcuda.so.1. */
#include <cuda.h>

#include "settings.h"

#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

const char default_version[] = TEXT_OF(CUDA_VERSION);
