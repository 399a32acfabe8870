/* What sets lib/libcuda.so.1 apart from lib12/libcuda.so.1. */
#include "settings.h"

const char default_version[] = "13000";
