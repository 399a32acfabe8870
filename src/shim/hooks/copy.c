/* Copies. Those between the host and a CUDA array reference no movable memory, and are not hooked.
 */
#include "shim/call/peer_copy.h"
#include "shim/call/transfer.h"
#include "shim/hooks/hook.h"

HOOK_PAIR(cuMemcpy, , 4000, _ptds, 7000, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
          (to, from, bytes))
{
    struct call call;
    transfer_open_copy(&call, null_stream, to, from, bytes);
    HOOK_ISSUE(call, peer_copy_linear(&call, null_stream)
                         ? call.result
                         : real(to + call.offset, from + call.offset, call.length));
}

HOOK_PAIR(cuMemcpyAsync, , 4000, _ptsz, 7000,
          (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
          (to, from, bytes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), to, from, bytes);
    HOOK_ISSUE(call, peer_copy_linear(&call, call_stream(stream, null_stream))
                         ? call.result
                         : real(to + call.offset, from + call.offset, call.length, stream));
}

HOOK_PAIR(cuMemcpyHtoD, _v2, 3020, _ptds, 7000, (CUdeviceptr to, const void *from, size_t bytes),
          (to, from, bytes))
{
    struct call call;
    transfer_open_copy(&call, null_stream, to, (uintptr_t)from, bytes);
    HOOK_ISSUE(call, real(to + call.offset, (const char *)from + call.offset, call.length));
}

HOOK_PAIR(cuMemcpyHtoDAsync, _v2, 3020, _ptsz, 7000,
          (CUdeviceptr to, const void *from, size_t bytes, CUstream stream),
          (to, from, bytes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), to, (uintptr_t)from, bytes);
    HOOK_ISSUE(call, real(to + call.offset, (const char *)from + call.offset, call.length, stream));
}

HOOK_PAIR(cuMemcpyDtoH, _v2, 3020, _ptds, 7000, (void *to, CUdeviceptr from, size_t bytes),
          (to, from, bytes))
{
    struct call call;
    transfer_open_copy(&call, null_stream, (uintptr_t)to, from, bytes);
    HOOK_ISSUE(call, real((char *)to + call.offset, from + call.offset, call.length));
}

HOOK_PAIR(cuMemcpyDtoHAsync, _v2, 3020, _ptsz, 7000,
          (void *to, CUdeviceptr from, size_t bytes, CUstream stream), (to, from, bytes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), (uintptr_t)to, from, bytes);
    HOOK_ISSUE(call, real((char *)to + call.offset, from + call.offset, call.length, stream));
}

HOOK_PAIR(cuMemcpyDtoD, _v2, 3020, _ptds, 7000, (CUdeviceptr to, CUdeviceptr from, size_t bytes),
          (to, from, bytes))
{
    struct call call;
    transfer_open_copy(&call, null_stream, to, from, bytes);
    HOOK_ISSUE(call, peer_copy_linear(&call, null_stream)
                         ? call.result
                         : real(to + call.offset, from + call.offset, call.length));
}

HOOK_PAIR(cuMemcpyDtoDAsync, _v2, 3020, _ptsz, 7000,
          (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream),
          (to, from, bytes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), to, from, bytes);
    HOOK_ISSUE(call, peer_copy_linear(&call, call_stream(stream, null_stream))
                         ? call.result
                         : real(to + call.offset, from + call.offset, call.length, stream));
}

HOOK_PAIR(cuMemcpyPeer, , 4000, _ptds, 7000,
          (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
           size_t bytes),
          (to, to_context, from, from_context, bytes))
{
    struct call call;
    transfer_open_copy(&call, null_stream, to, from, bytes);
    HOOK_ISSUE(call,
               real(to + call.offset, to_context, from + call.offset, from_context, call.length));
}

HOOK_PAIR(cuMemcpyPeerAsync, , 4000, _ptsz, 7000,
          (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context,
           size_t bytes, CUstream stream),
          (to, to_context, from, from_context, bytes, stream))
{
    struct call call;
    transfer_open_copy(&call, call_stream(stream, null_stream), to, from, bytes);
    HOOK_ISSUE(call, real(to + call.offset, to_context, from + call.offset, from_context,
                          call.length, stream));
}

HOOK_PAIR(cuMemcpy2D, _v2, 3020, _ptds, 7000, (const CUDA_MEMCPY2D *copy), (copy))
{
    struct call call;
    transfer_open_2d(&call, null_stream, copy);
    HOOK_ISSUE(call, peer_copy_2d(&call, copy, null_stream) ? call.result : real(copy));
}

HOOK_PAIR(cuMemcpy2DAsync, _v2, 3020, _ptsz, 7000, (const CUDA_MEMCPY2D *copy, CUstream stream),
          (copy, stream))
{
    struct call call;
    transfer_open_2d(&call, call_stream(stream, null_stream), copy);
    HOOK_ISSUE(call, peer_copy_2d(&call, copy, call_stream(stream, null_stream))
                         ? call.result
                         : real(copy, stream));
}

HOOK_PAIR(cuMemcpy3D, _v2, 3020, _ptds, 7000, (const CUDA_MEMCPY3D *copy), (copy))
{
    struct call call;
    transfer_open_3d(&call, null_stream, copy);
    HOOK_ISSUE(call, peer_copy_3d(&call, copy, null_stream) ? call.result : real(copy));
}

HOOK_PAIR(cuMemcpy3DAsync, _v2, 3020, _ptsz, 7000, (const CUDA_MEMCPY3D *copy, CUstream stream),
          (copy, stream))
{
    struct call call;
    transfer_open_3d(&call, call_stream(stream, null_stream), copy);
    HOOK_ISSUE(call, peer_copy_3d(&call, copy, call_stream(stream, null_stream))
                         ? call.result
                         : real(copy, stream));
}

HOOK_PAIR(cuMemcpy3DPeer, , 4000, _ptds, 7000, (const CUDA_MEMCPY3D_PEER *copy), (copy))
{
    struct call call;
    transfer_open_3d_peer(&call, null_stream, copy);
    HOOK_ISSUE(call, real(copy));
}

HOOK_PAIR(cuMemcpy3DPeerAsync, , 4000, _ptsz, 7000,
          (const CUDA_MEMCPY3D_PEER *copy, CUstream stream), (copy, stream))
{
    struct call call;
    transfer_open_3d_peer(&call, call_stream(stream, null_stream), copy);
    HOOK_ISSUE(call, real(copy, stream));
}

HOOK_PAIR(cuMemcpy2DUnaligned, _v2, 3020, _ptds, 7000, (const CUDA_MEMCPY2D *copy), (copy))
{
    struct call call;
    transfer_open_2d(&call, null_stream, copy);
    HOOK_ISSUE(call, peer_copy_2d(&call, copy, null_stream) ? call.result : real(copy));
}

HOOK_PAIR(cuMemcpyDtoA, _v2, 3020, _ptds, 7000,
          (CUarray to, size_t offset, CUdeviceptr from, size_t bytes), (to, offset, from, bytes))
{
    struct call call;
    transfer_open_array(&call, null_stream, 0, from, bytes);
    HOOK_ISSUE(call, real(to, offset, from, bytes));
}

HOOK_PAIR(cuMemcpyAtoD, _v2, 3020, _ptds, 7000,
          (CUdeviceptr to, CUarray from, size_t offset, size_t bytes), (to, from, offset, bytes))
{
    struct call call;
    transfer_open_array(&call, null_stream, to, 0, bytes);
    HOOK_ISSUE(call, real(to, from, offset, bytes));
}
