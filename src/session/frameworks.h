/* Frameworks whose own memory pools would hide their tensors from the shim. */
#ifndef FRUGAL_SESSION_FRAMEWORKS_H
#define FRUGAL_SESSION_FRAMEWORKS_H

enum framework { FRAMEWORK_PYTORCH = 1, FRAMEWORK_CUPY = 2, FRAMEWORK_JAX = 4 };

/* Those whose libraries the calling process has loaded. */
unsigned frameworks_loaded(void);

/* Tells the user what each of FRAMEWORKS needs, or has been given. */
void frameworks_announce(unsigned frameworks);

#define PYTORCH_OPTIONS "PYTORCH_ALLOC_CONF"
#define PYTORCH_OLD_OPTIONS "PYTORCH_CUDA_ALLOC_CONF"
#define PYTORCH_NO_CACHE "PYTORCH_NO_CUDA_MEMORY_CACHING"
#define PYTORCH_BACKEND "backend:cudaMallocAsync"

/* The allocator options that PyTorch would read from the environment, or "". */
const char *pytorch_options(void);

/* The allocator that the environment asks for. */
enum pytorch_allocator {
    PYTORCH_UNCHOSEN,
    PYTORCH_CACHING,
    PYTORCH_EXPANDABLE,
    PYTORCH_STREAM_ORDERED,
    PYTORCH_UNCACHED,
} pytorch_allocator(void);

#endif
