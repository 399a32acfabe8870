#include "kernel.h"

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "base/xalloc.h"
#include "call.h"
#include "memory.h"
#include "module.h"
#include "settings.h"
#include "tally.h"

#define SHORTEST_NS 2000
#define MOST_THREADS 1024
#define MOST_BLOCKS_ACROSS 65535

static const struct function *function_of(const struct work *work)
{
    return (const struct function *)work->launch.shape.func;
}

static size_t parameter_count(const struct kit_kernel *code)
{
    size_t count = 0;
    while (code->parameters[count].size)
        count++;
    return count;
}

static size_t argument_bytes(const struct kit_kernel *code)
{
    const struct kit_parameter *last = &code->parameters[parameter_count(code) - 1];
    return last->offset + last->size;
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

static bool shape_is_legal(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    uint64_t threads = (uint64_t)launch->blockDimX * launch->blockDimY * launch->blockDimZ;
    return threads && threads <= MOST_THREADS && launch->gridDimX && launch->gridDimY &&
           launch->gridDimZ && launch->gridDimX <= INT32_MAX &&
           launch->gridDimY <= MOST_BLOCKS_ACROSS && launch->gridDimZ <= MOST_BLOCKS_ACROSS;
}

CUresult kernel_prepare(const CUDA_KERNEL_NODE_PARAMS *launch, struct context *context,
                        struct work *work)
{
    REQUIRE(launch && shape_is_legal(launch) && !launch->kernelParams != !launch->extra);
    const void *handle = launch->func ? (void *)launch->func : launch->kern, *packed = NULL;
    struct function *function;
    TRY(function_find(handle, context, &function));
    const struct kit_kernel *code = function->code;
    if (launch->extra)
        TRY(unpack_extra(launch->extra, argument_bytes(code), &packed));
    *work = (struct work){.type = CU_GRAPH_NODE_TYPE_KERNEL,
                          .launch = {.shape = *launch, .packed = packed}};
    work->launch.shape.func = (CUfunction)function;
    work->launch.shape.kern = object_find(handle, OBJECT_KERNEL);
    work->launch.shape.ctx = (CUcontext)context;
    work_attach(work, packed, argument_bytes(code));
    for (size_t i = 0; launch->kernelParams && code->parameters[i].size; i++)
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
    const struct kit_kernel *code = function_of(work)->code;
    void **list = xcalloc(parameter_count(code), sizeof *list);
    for (size_t i = 0; code->parameters[i].size; i++)
        list[i] = (char *)work->data + code->parameters[i].offset;
    return list;
}

const char *kernel_name(const struct work *work)
{
    return function_of(work)->code->name;
}

bool kernel_is_digest(const struct work *work)
{
    return function_of(work)->module->code == digest_module();
}

static uint64_t duration_of(const struct work *work)
{
    struct kit_cost cost = function_of(work)->code->cost(work->data);
    double seconds =
        cost.flops / (double)settings.flops + cost.bytes / (double)settings.memory_rate;
    return (uint64_t)fmax(cost.ns + seconds * 1e9, SHORTEST_NS);
}

/* The driver's lock lets one kernel run at a time. */
static sigjmp_buf escape;
static pthread_t runner;
static volatile sig_atomic_t running;
static void *volatile fault_address;
static struct sigaction program_action;

static void on_segmentation_fault(int number, siginfo_t *information, void *state)
{
    if (!running || !pthread_equal(runner, pthread_self())) {
        /* The program's own: it happens again, or is sent again, under the program's handler. */
        sigaction(number, &program_action, NULL);
        if (information->si_code <= 0)
            raise(number);
        return;
    }
    fault_address = information->si_addr;
    pthread_sigmask(SIG_SETMASK, &((ucontext_t *)state)->uc_sigmask, NULL);
    siglongjmp(escape, 1);
}

static void catch_faults(void)
{
    static bool installed;
    static _Thread_local bool unblocked;
    if (!installed) {
        struct sigaction action = {.sa_sigaction = on_segmentation_fault, .sa_flags = SA_SIGINFO};
        installed = sigaction(SIGSEGV, &action, &program_action) == 0;
    }
    if (!unblocked) {
        sigset_t faults;
        sigemptyset(&faults);
        sigaddset(&faults, SIGSEGV);
        unblocked = pthread_sigmask(SIG_UNBLOCK, &faults, NULL) == 0;
    }
}

static void run_guarded(const struct kit_kernel *code, const void *arguments)
{
    catch_faults();
    runner = pthread_self();
    running = true;
    if (sigsetjmp(escape, 0) == 0)
        code->run(arguments);
    else
        work_fault(code->name, address_of(fault_address));
    running = false;
}

/* Both devices share the host's MMU, so a peer's access is judged by the pointer arguments. */
static CUdeviceptr forbidden_argument(const struct work *work, int device)
{
    for (const struct kit_parameter *parameter = function_of(work)->code->parameters;
         settings.devices > 1 && parameter->size; parameter++) {
        CUdeviceptr address = 0;
        if (parameter->size == sizeof address)
            memcpy(&address, (char *)work->data + parameter->offset, sizeof address);
        const struct region *region = memory_find(address);
        if (region && region->access && !region_access(region, device))
            return address;
    }
    return 0;
}

uint64_t kernel_run(const struct work *work, int device)
{
    const struct function *function = function_of(work);
    const CUdeviceptr *address = function->module->variables;
    for (const struct kit_variable *variable = function->module->code->variables; variable;
         variable = variable->next)
        *variable->address = host_pointer(*address++);
    CUdeviceptr forbidden = forbidden_argument(work, device);
    if (forbidden)
        work_fault(function->code->name, forbidden);
    else
        run_guarded(function->code, work->data);
    (*(kernel_is_digest(work) ? &tally.digests : &tally.kernels))++;
    return duration_of(work);
}
