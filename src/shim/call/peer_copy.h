/* Copies between a pageable buffer and another device. The driver stages ordinary memory between
 * devices that are not peers, but copies mapped handles only through cuMemcpyPeer and its kin.
 *
 * A synchronous copy between devices does not wait for the host either, so one form serves both. */
#ifndef FRUGAL_SHIM_CALL_PEER_COPY_H
#define FRUGAL_SHIM_CALL_PEER_COPY_H

#include "shim/call/call.h"

bool peer_copy_needed(CUdeviceptr to, CUdeviceptr from);
bool peer_copy_needed_3d(const CUDA_MEMCPY3D *copy);

/* False if CALL, which call_next has let through, is known to have no such copy. */
bool peer_copy_possible(const struct call *call);

/* These are for such a call too, without the lock. If the copy is one of those, they issue it to
 * STREAM, set the call's result and return true. */
bool peer_copy_bytes(struct call *call, CUdeviceptr to, CUdeviceptr from, size_t bytes,
                     CUstream stream);
bool peer_copy_linear(struct call *call, CUstream stream);
bool peer_copy_2d(struct call *call, const CUDA_MEMCPY2D *copy, CUstream stream);
bool peer_copy_3d(struct call *call, const CUDA_MEMCPY3D *copy, CUstream stream);

/* The result of the copy just issued, once it has read its source if ORDER asks for that. */
CUresult peer_copy_keep_order(const struct call *call, CUmemcpySrcAccessOrder order,
                              CUstream stream);

#endif
