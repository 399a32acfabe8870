/* How many blocks of a kernel a multiprocessor holds, by its threads and its shared memory. */
#include "base/size.h"
#include "call.h"
#include "module.h"

#define WARP 32
#define MULTIPROCESSOR_BLOCKS 32
#define MULTIPROCESSOR_THREADS 2048
#define MULTIPROCESSOR_SHARED (228 * KIB)
#define RESERVED_SHARED KIB

#define ENTER_LOADED(handle)                                                                       \
    ENTER(NEEDS_CONTEXT);                                                                          \
    struct function *function;                                                                     \
    TRY(function_find(handle, caller.context, &function));                                         \
    TRY(function_load(function))

static int resident_blocks(const struct function *function, int threads, size_t dynamic)
{
    if (threads > function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK))
        return 0;
    uint64_t shared = RESERVED_SHARED + function->code->shared_bytes + dynamic;
    return (int)min_u64(min_u64(MULTIPROCESSOR_BLOCKS, MULTIPROCESSOR_SHARED / shared),
                        MULTIPROCESSOR_THREADS / round_up((uint64_t)threads, WARP));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction handle,
                                                              int threads, size_t dynamic,
                                                              unsigned flags)
{
    ENTER_LOADED(handle);
    REQUIRE(blocks && threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    *blocks = resident_blocks(function, threads, dynamic);
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction handle, int threads,
                                                     size_t dynamic)
{
    return cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, handle, threads, dynamic,
                                                                0);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction handle,
                                                   CUoccupancyB2DSize dynamic_for, size_t dynamic,
                                                   int limit, unsigned flags)
{
    CUdevice device;
    int multiprocessors;
    TRY(cuCtxGetDevice(&device));
    TRY(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    ENTER_LOADED(handle);
    REQUIRE(grid && block && limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE);
    int most = 0;
    *grid = *block = 0;
    for (int threads = limit && limit < MOST_THREADS ? limit : MOST_THREADS; threads > 0;
         threads = (threads - 1) / WARP * WARP) {
        int blocks =
            resident_blocks(function, threads, dynamic_for ? dynamic_for(threads) : dynamic);
        if (blocks * threads > most) {
            most = blocks * threads;
            *grid = blocks * multiprocessors;
            *block = threads;
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction handle,
                                          CUoccupancyB2DSize dynamic_for, size_t dynamic, int limit)
{
    return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, dynamic_for, dynamic,
                                                     limit, 0);
}
