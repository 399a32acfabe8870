#include "shim/record/cupti.h"

#include <cupti.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>

#include "config.h"
#include "shim/memory/digest.h"
#include "shim/record/trace.h"

/* CUPTI 12.0 says 18, and from CUDA 13 on it gives the toolkit's version. The fields of the records
 * that are read here have the same offsets in all of these. */
#define OLDEST_VERSION 18
#define TOO_NEW_VERSION 140000
#define BUFFER_BYTES (256 * KIB)
/* PyTorch's profiler uses CUSTOM0 and CUSTOM1. */
#define STEP_IDS CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM2

/* clang-format off */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define CUPTI_MEMBER(name) __typeof__(name) *name;
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord)                  \
    X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityPopExternalCorrelationId)                  \
    X(cuptiActivityPushExternalCorrelationId) X(cuptiActivityRegisterCallbacks)                    \
    X(cuptiEnableDomain) X(cuptiGetResultString) X(cuptiGetTimestamp) X(cuptiGetVersion)           \
    X(cuptiSubscribe)
/* clang-format on */
#define CUPTI_LOAD(name) &&(cupti.name = dlsym(library, #name))
#define CUPTI_CALL(function, ...) succeeded(cupti.function(__VA_ARGS__), #function)

static struct {
    CUPTI_FUNCTIONS(CUPTI_MEMBER)
} cupti;

static _Thread_local uint32_t current_step = NO_STEP;

static bool succeeded(CUptiResult result, const char *function)
{
    const char *text = "an unknown error";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        message("CUPTI already has a user, such as Nsight or torch.profiler, and allows only one; "
                "profile without it");
    } else if (result != CUPTI_SUCCESS) {
        cupti.cuptiGetResultString(result, &text);
        message("%s failed with %s", function, text);
    }
    return result == CUPTI_SUCCESS;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void write_activity(struct trace_activity activity)
{
    if (activity.end)
        trace_write(TRACE_ACTIVITY, &(union trace_record){.activity = activity});
}

static void write_correlation(uint32_t call, uint64_t step)
{
    trace_write(TRACE_CORRELATION, &(union trace_record){.pair = {call, (uint32_t)step}});
}

/* Of the shim's own kernels, only the end of a digest matters. */
static void take_kernel(const CUpti_ActivityKernel10 *kernel)
{
    const char *name = kernel->name ? kernel->name : "";
    if (strcmp(name, DIGEST_SUM_KERNEL) != 0 && strcmp(name, DIGEST_PEEK_KERNEL) != 0)
        write_activity((struct trace_activity){
            kernel->start, kernel->end, kernel->correlationId,
            strcmp(name, DIGEST_PUBLISH_KERNEL) == 0 ? WORK_OF_SHIM : WORK_KERNEL});
}

static void take_record(const void *record)
{
    const CUpti_ActivityMemcpy6 *copy = record;
    const CUpti_ActivityMemset4 *set = record;
    const CUpti_ActivityExternalCorrelation *link = record;
    switch (((const CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        take_kernel(record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        write_activity(
            (struct trace_activity){copy->start, copy->end, copy->correlationId, WORK_TRANSFER});
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        write_activity(
            (struct trace_activity){set->start, set->end, set->correlationId, WORK_TRANSFER});
        break;
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
        if (link->externalKind == STEP_IDS)
            write_correlation(link->correlationId, link->externalId);
        break;
    default:
        break;
    }
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled)
{
    (void)size;
    CUpti_Activity *record = NULL;
    while (filled && cupti.cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS)
        take_record(record);
    free(buffer);

    size_t dropped = 0;
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    if (dropped)
        SAY_ONCE("CUPTI dropped records, so some steps have no duration in the profile");
}

/* A driver call made inside one of the runtime's may get no record, and so no correlation, of its
 * own. Its callback gives the number that the device work will carry. */
static void note_call(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void *info)
{
    const CUpti_CallbackData *call = info;
    (void)data, (void)id;
    if (current_step != NO_STEP && domain == CUPTI_CB_DOMAIN_DRIVER_API &&
        call->callbackSite == CUPTI_API_ENTER)
        write_correlation(call->correlationId, current_step);
}

static int find_loaded(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    bool found = fnmatch("libcupti*.so*", basename(library->dlpi_name), 0) == 0;
    if (found)
        *(const char **)path = library->dlpi_name;
    return found;
}

/* A framework brings its own, and two copies in a process would conflict. Otherwise the driver
 * decides: CUPTI 13 refuses an older one. */
static void *open_library(void)
{
    const char *loaded = NULL;
    if (dl_iterate_phdr(find_loaded, &loaded))
        return dlopen(loaded, RTLD_LAZY);
    int version = 0;
    driver.cuDriverGetVersion(&version);
    const char *const names[] = {"libcupti.so.13", CUPTI_LIBDIR "/libcupti.so.13",
                                 "libcupti.so.12"};
    void *library = NULL;
    for (size_t i = version < 13000 ? 2 : 0; !library && i < ARRAY_COUNT(names); i++)
        library = dlopen(names[i], RTLD_LAZY);
    return library;
}

static bool load(void)
{
    void *library = open_library();
    if (!(library CUPTI_FUNCTIONS(CUPTI_LOAD))) {
        message("cannot load CUPTI: %s; put the folder of libcupti.so.13 in LD_LIBRARY_PATH, or "
                "for a CUDA 12 driver that of libcupti.so.12",
                dlerror());
        return false;
    }
    uint32_t version = 0;
    cupti.cuptiGetVersion(&version);
    if (version >= OLDEST_VERSION && version < TOO_NEW_VERSION)
        return true;
    message("the CUPTI that is loaded has version %u, and frugal needs that of CUDA 12 or 13",
            version);
    return false;
}

bool cupti_start(void)
{
    /* Correlations are made only for the calls that are themselves recorded. */
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_DRIVER,
        CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};
    CUpti_SubscriberHandle subscriber;
    bool started = load() && CUPTI_CALL(cuptiSubscribe, &subscriber, note_call, NULL) &&
                   CUPTI_CALL(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) &&
                   CUPTI_CALL(cuptiActivityRegisterCallbacks, give_buffer, take_buffer);
    for (size_t i = 0; started && i < ARRAY_COUNT(kinds); i++)
        started = CUPTI_CALL(cuptiActivityEnable, kinds[i]);
    return started;
}

uint64_t cupti_clock(void)
{
    uint64_t now = 0;
    cupti.cuptiGetTimestamp(&now);
    return now;
}

void cupti_enter(uint32_t step)
{
    current_step = step;
    cupti.cuptiActivityPushExternalCorrelationId(STEP_IDS, step);
}

void cupti_leave(void)
{
    uint64_t step;
    current_step = NO_STEP;
    cupti.cuptiActivityPopExternalCorrelationId(STEP_IDS, &step);
}

void cupti_flush(bool forced)
{
    cupti.cuptiActivityFlushAll(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}
