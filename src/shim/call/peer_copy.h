/* Copies between a pageable buffer and another device. The driver stages ordinary memory between
 * devices that are not peers, but copies mapped handles only through cuMemcpyPeer and its kin.
 *
 * Each function is for a call that call_next has let through, without the lock. If the copy is one
 * of those, it issues it to STREAM, sets the call's result and returns true. A synchronous copy
 * between devices does not wait for the host either, so one form serves both. */
#ifndef FRUGAL_SHIM_CALL_PEER_COPY_H
#define FRUGAL_SHIM_CALL_PEER_COPY_H

#include "shim/call/call.h"

bool peer_copy_linear(struct call *call, CUstream stream);
bool peer_copy_2d(struct call *call, const CUDA_MEMCPY2D *copy, CUstream stream);
bool peer_copy_3d(struct call *call, const CUDA_MEMCPY3D *copy, CUstream stream);

#endif
