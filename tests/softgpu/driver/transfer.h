/* Copies, memsets and batches of stream memory operations. Addresses are checked twice: a bad one
 * at the call is an invalid value, and one that is bad when the work runs is a fault. */
#ifndef FRUGAL_SOFTGPU_TRANSFER_H
#define FRUGAL_SOFTGPU_TRANSFER_H

#include "traffic.h"

enum place { PLACE_DEVICE, PLACE_PINNED, PLACE_PAGEABLE };

/* Checks COPY and makes it work, with its memory types made definite. */
CUresult copy_prepare(const CUDA_MEMCPY3D *copy, struct work *work);
enum place copy_source(const CUDA_MEMCPY3D *copy);
enum place copy_target(const CUDA_MEMCPY3D *copy);
/* Takes the source's bytes now, as the driver does with pageable memory. */
void copy_stage(struct work *work);
uint64_t copy_bytes(const CUDA_MEMCPY3D *copy);
bool copy_touches(const CUDA_MEMCPY3D *copy, struct span span);
/* Whether COPY needs cuMemcpyPeer: one end is a mapping that the other's device cannot reach. */
bool copy_lacks_peer_access(const CUDA_MEMCPY3D *copy);
void copy_measure(const struct work *work, int device, struct traffic *traffic);
void copy_perform(const struct work *work);

CUresult fill_prepare(const CUDA_MEMSET_NODE_PARAMS *fill, struct work *work);
uint64_t fill_bytes(const CUDA_MEMSET_NODE_PARAMS *fill);
void fill_measure(const CUDA_MEMSET_NODE_PARAMS *fill, struct traffic *traffic);
void fill_perform(const CUDA_MEMSET_NODE_PARAMS *fill);

CUresult batch_prepare(const CUstreamBatchMemOpParams *operations, unsigned count,
                       struct work *work);
/* False while it waits for a value. */
bool batch_perform(struct work *work);

#endif
