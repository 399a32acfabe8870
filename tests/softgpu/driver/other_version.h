/* Entry points whose signatures the toolkit's cuda.h hides, or does not have yet. */
#ifndef FRUGAL_SOFTGPU_OTHER_VERSION_H
#define FRUGAL_SOFTGPU_OTHER_VERSION_H

#include "call.h"

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define STREAM_SUFFIX "_ptsz"
#else
#define STREAM_SUFFIX ""
#endif

/* Defines the exported SYMBOL, whatever cuda.h renames it to, as returning RESULT. */
#define OTHER_VERSION(symbol, result, ...)                                                         \
    CUresult other_##symbol(__VA_ARGS__) __asm__(#symbol STREAM_SUFFIX);                           \
    CUresult other_##symbol(__VA_ARGS__)                                                           \
    {                                                                                              \
        return result;                                                                             \
    }

#endif
