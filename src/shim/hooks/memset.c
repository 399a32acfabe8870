/* Memsets. */
#include "shim/call/transfer.h"
#include "shim/hooks/hook.h"

/* Linear and by rows, each with and without a stream. */
#define HOOK_MEMSETS(bits, type)                                                                   \
    HOOK_PAIR(cuMemsetD##bits, _v2, 3020, _ptds, 7000, (CUdeviceptr to, type value, size_t count), \
              (to, value, count))                                                                  \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_memset(&call, null_stream, to, count, sizeof value);                         \
        HOOK_ISSUE(call, real(to + call.offset, value, call.length / sizeof value));               \
    }                                                                                              \
                                                                                                   \
    HOOK_PAIR(cuMemsetD2D##bits, _v2, 3020, _ptds, 7000,                                           \
              (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height),             \
              (to, pitch, value, width, height))                                                   \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_memset_2d(&call, null_stream, to, pitch, width * sizeof value, height);      \
        HOOK_ISSUE(call, real(to, pitch, value, width, height));                                   \
    }                                                                                              \
                                                                                                   \
    HOOK_PAIR(cuMemsetD##bits##Async, , 3020, _ptsz, 7000,                                         \
              (CUdeviceptr to, type value, size_t count, CUstream stream),                         \
              (to, value, count, stream))                                                          \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_memset(&call, call_stream(stream, null_stream), to, count, sizeof value);    \
        HOOK_ISSUE(call, real(to + call.offset, value, call.length / sizeof value, stream));       \
    }                                                                                              \
                                                                                                   \
    HOOK_PAIR(                                                                                     \
        cuMemsetD2D##bits##Async, , 3020, _ptsz, 7000,                                             \
        (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height, CUstream stream),  \
        (to, pitch, value, width, height, stream))                                                 \
    {                                                                                              \
        struct call call;                                                                          \
        transfer_open_memset_2d(&call, call_stream(stream, null_stream), to, pitch,                \
                                width * sizeof value, height);                                     \
        HOOK_ISSUE(call, real(to, pitch, value, width, height, stream));                           \
    }

HOOK_MEMSETS(8, unsigned char)
HOOK_MEMSETS(16, unsigned short)
HOOK_MEMSETS(32, unsigned)
