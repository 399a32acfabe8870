/* An entry point that cuda.h no longer declares, and that PyCUDA is linked against. */
#include "other_version.h"

OTHER_VERSION(cuProfilerInitialize, CUDA_ERROR_NOT_SUPPORTED, void)
