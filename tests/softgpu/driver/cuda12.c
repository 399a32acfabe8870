/* With a shorter list of exports, what sets lib12/libcuda.so.1 apart from lib/libcuda.so.1. */
#include "settings.h"

const char default_version[] = "12040";
