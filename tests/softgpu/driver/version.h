/* What a driver of the version that SOFTGPU_VERSION sets can do. */
#ifndef FRUGAL_SOFTGPU_VERSION_H
#define FRUGAL_SOFTGPU_VERSION_H

#include "settings.h"

#define OLDEST_VERSION 12040
#define NEWEST_VERSION 13990

/* The newest PTX ISA that it accepts, as major * 10 + minor. CUDA 12.6 kept ISA 8.5, and from
 * there on the ISA is one behind. */
static inline unsigned version_newest_ptx(void)
{
    unsigned version = (unsigned)settings.version, major = version / 1000,
             minor = version % 1000 / 10;
    return (major - 4) * 10 + minor - (major == 12 && minor >= 6);
}

#endif
