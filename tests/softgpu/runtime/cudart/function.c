/* Kernels: their attributes and occupancy, and the <<<...>>> syntax. */
#include "attribute.h"
#include "base/array.h"
#include "registry.h"

#define FIELD(field, name)                                                                         \
    ATTRIBUTE_FIELD(struct cudaFuncAttributes, field, CU_FUNC_ATTRIBUTE_##name)

static const struct attribute_field fields[] = {
    FIELD(sharedSizeBytes, SHARED_SIZE_BYTES),
    FIELD(constSizeBytes, CONST_SIZE_BYTES),
    FIELD(localSizeBytes, LOCAL_SIZE_BYTES),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FIELD(numRegs, NUM_REGS),
    FIELD(ptxVersion, PTX_VERSION),
    FIELD(binaryVersion, BINARY_VERSION),
    FIELD(cacheModeCA, CACHE_MODE_CA),
    FIELD(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
    FIELD(preferredShmemCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT),
};

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *result, const void *function)
{
    CUfunction loaded;
    REQUIRE(result);
    TRY(registry_function(function, &loaded));
    *result = (struct cudaFuncAttributes){0};
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++) {
        int value = 0;
        TRY(CALL(cuFuncGetAttribute, &value, fields[i].attribute, loaded));
        attribute_store(result, &fields[i], value);
    }
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                          int threads, size_t shared)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared,
                                                                  cudaOccupancyDefault);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *loaded, const void *function)
{
    return registry_function(function, loaded);
}

cudaError_t cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    REQUIRE(kernel);
    return registry_kernel(function, kernel);
}

/* A stub asks only once and ignores a failure, so loading is left to each launch, which reports. */
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *function)
{
    *kernel = (cudaKernel_t)function;
    return cudaSuccess;
}

/* A stack, because evaluating one launch's arguments may launch another kernel. */
static _Thread_local cudaLaunchConfig_t configurations[16];
static _Thread_local size_t depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    REQUIRE_OR(depth < ARRAY_COUNT(configurations), cudaErrorInvalidConfiguration);
    configurations[depth++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream)
{
    REQUIRE_OR(depth > 0, cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *top = &configurations[--depth];
    *grid = top->gridDim;
    *block = top->blockDim;
    *shared = top->dynamicSmemBytes;
    *stream = top->stream;
    return cudaSuccess;
}
