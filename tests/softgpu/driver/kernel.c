#include "kernel.h"

#include "base/xalloc.h"
#include "call.h"
#include "module.h"

#define MOST_BLOCKS_ACROSS 65535

const struct function *kernel_function(const struct work *work)
{
    return (const struct function *)work->launch.shape.func;
}

static size_t argument_bytes(const struct ptx_kernel *code)
{
    size_t count = code->parameter_count;
    return count ? code->parameters[count - 1].offset + code->parameters[count - 1].size : 0;
}

static CUresult unpack_extra(void **extra, size_t needed, const void **buffer)
{
    const size_t *size = NULL;
    for (*buffer = NULL; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            *buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    REQUIRE(*buffer && size && *size >= needed);
    return CUDA_SUCCESS;
}

static bool shape_is_legal(const CUDA_KERNEL_NODE_PARAMS *launch, const struct function *function)
{
    int most_threads = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    int most_shared = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    uint64_t threads = (uint64_t)launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    return threads && threads <= (uint64_t)most_threads &&
           (int64_t)launch->sharedMemBytes <= most_shared && launch->gridDimX && launch->gridDimY &&
           launch->gridDimZ && launch->gridDimX <= INT32_MAX &&
           launch->gridDimY <= MOST_BLOCKS_ACROSS && launch->gridDimZ <= MOST_BLOCKS_ACROSS;
}

CUresult kernel_prepare(const CUDA_KERNEL_NODE_PARAMS *launch, struct context *context,
                        struct work *work)
{
    REQUIRE(launch && !(launch->kernelParams && launch->extra));
    const void *handle = launch->func ? (void *)launch->func : launch->kern, *packed = NULL;
    struct function *function;
    TRY(function_find(handle, context, &function));
    TRY(function_load(function));
    const struct ptx_kernel *code = function->code;
    REQUIRE(shape_is_legal(launch, function));
    REQUIRE(launch->kernelParams || launch->extra || !code->parameter_count);
    if (launch->extra)
        TRY(unpack_extra(launch->extra, argument_bytes(code), &packed));
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_KERNEL,
                          .launch = {.shape = *launch, .packed = packed}};
    work->launch.shape.func = (CUfunction)function;
    work->launch.shape.kern = object_find(handle, OBJECT_KERNEL);
    work->launch.shape.ctx = (CUcontext)context;
    work_attach(work, packed, argument_bytes(code));
    for (size_t i = 0; launch->kernelParams && i < code->parameter_count; i++)
        memcpy((char *)work->data + code->parameters[i].offset, launch->kernelParams[i],
               code->parameters[i].size);
    return CUDA_SUCCESS;
}

void kernel_set_attribute(struct work *work, CUlaunchAttributeID id,
                          const CUlaunchAttributeValue *value)
{
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        work->launch.cooperative = value->cooperative;
    else if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        work->launch.priority = value->priority;
    else if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        work->launch.programmatic = value->programmaticStreamSerializationAllowed;
}

void **kernel_argument_list(struct work *work)
{
    if (work->launch.packed) {
        void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, work->data, CU_LAUNCH_PARAM_BUFFER_SIZE,
                         &work->data_bytes, CU_LAUNCH_PARAM_END};
        return memcpy(xcalloc(1, sizeof extra), extra, sizeof extra);
    }
    const struct ptx_kernel *code = kernel_function(work)->code;
    void **list = xcalloc(code->parameter_count, sizeof *list);
    for (size_t i = 0; i < code->parameter_count; i++)
        list[i] = (char *)work->data + code->parameters[i].offset;
    return list;
}

const char *kernel_name(const struct work *work)
{
    return kernel_function(work)->code->name;
}

bool kernel_is_digest(const struct work *work)
{
    return kernel_function(work)->module->has_digest;
}
