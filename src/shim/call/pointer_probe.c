#include "shim/call/pointer_probe.h"

#include "shim/alloc/unpaged.h"
#include "shim/memory/arena.h"
#include "shim/memory/digest.h"
#include "shim/memory/pointer_scan.h"
#include "shim/pager/pager.h"

#define PROBES 16
#define SAMPLES 8
#define SAMPLE_WORDS 32
#define SUSPECTS 32

static const char reason[] = "a kernel stores pointers to them in a table";

static struct probe {
    struct name *kernel; /* NULL if it is vacant */
    struct fence answered;
    bool abandoned; /* the answer is not worth waiting for any longer */
    struct {
        CUdeviceptr address;
        size_t words;
    } samples[SAMPLES];
    size_t sample_count;
    /* The buffers that the kernel has named, by address, since they may be freed. */
    CUdeviceptr suspects[SUSPECTS];
    size_t suspect_count;
} probes[PROBES];
static size_t outstanding;

static uint64_t (*answers)[SAMPLES][SAMPLE_WORDS];
static CUdeviceptr answers_on_device;

#define EACH_OUTSTANDING(each)                                                                     \
    for (struct probe * (each) = probes; outstanding && (each) < probes + PROBES; (each)++)        \
        if ((each)->kernel)

void pointer_probe_stop(void)
{
    memset(probes, 0, sizeof probes);
    answers = NULL;
    outstanding = 0;
}

static bool have_answers(void)
{
    if (!answers) {
        CUstreamCaptureMode mode = shim_enter_context();
        if (MUST(cuMemHostAlloc, (void **)&answers, PROBES * sizeof *answers,
                 CU_MEMHOSTALLOC_DEVICEMAP))
            MUST(cuMemHostGetDevicePointer, &answers_on_device, answers, 0);
        shim_leave_context(mode);
    }
    return !shim.error;
}

/* How much of a possible table lies at ADDRESS. A buffer that is named alone could only point to
 * itself. */
static uint64_t bytes_at(const struct call *call, CUdeviceptr address)
{
    const struct paged_buffer *buffer = arena_find(address);
    if (buffer)
        return call->step.working_set.count > 1 ? buffer->address + buffer->live.bytes - address
                                                : 0;
    const struct unpaged *unpaged = arena_contains(address) ? NULL : unpaged_containing(address);
    return unpaged ? unpaged->entry.key + unpaged->bytes - address : 0;
}

static void take_samples(const struct call *call, struct probe *probe)
{
    for (size_t i = 0; i < call->pointer_count && probe->sample_count < SAMPLES; i++) {
        CUdeviceptr address = call->pointers[i];
        size_t words = min_u64(bytes_at(call, address) / sizeof(uint64_t), SAMPLE_WORDS);
        if (!words || !have_answers())
            continue;
        size_t slot = (size_t)(probe - probes) * SAMPLES + probe->sample_count;
        digest_peek(call->step.tracked->stream, address, words,
                    answers_on_device + slot * sizeof **answers);
        probe->samples[probe->sample_count].address = address;
        probe->samples[probe->sample_count++].words = words;
    }
}

static bool is_suspect(const struct probe *probe, const struct paged_buffer *buffer)
{
    for (size_t i = 0; i < probe->suspect_count; i++)
        if (probe->suspects[i] == buffer->address)
            return true;
    return false;
}

static void add_suspects(const struct call *call, struct probe *probe)
{
    WORKING_SET_EACH(operand, &call->step.working_set)
    {
        if (!is_suspect(probe, operand->buffer) && probe->suspect_count < SUSPECTS)
            probe->suspects[probe->suspect_count++] = operand->buffer->address;
    }
}

void pointer_probe_start(const struct call *call)
{
    if (!call->step.name || call->step.kind != STEP_KERNEL || !call->step.working_set.count ||
        call->result != CUDA_SUCCESS)
        return;
    EACH_OUTSTANDING (probe) {
        if (probe->kernel == call->step.name)
            add_suspects(call, probe);
    }
    if (call->step.name->probed || outstanding == PROBES)
        return;
    call->step.name->probed = true;

    struct probe *probe = probes;
    while (probe->kernel)
        probe++;
    *probe = (struct probe){0};
    take_samples(call, probe);
    if (!probe->sample_count)
        return;
    probe->kernel = call->step.name;
    probe->answered = fence_record(call->step.tracked);
    fence_watch(probe->answered, NULL);
    add_suspects(call, probe);
    outstanding++;
}

void pointer_probe_note_use(struct fence fence)
{
    EACH_OUTSTANDING (probe) {
        for (size_t i = 0; i < probe->suspect_count && !probe->abandoned; i++) {
            struct paged_buffer *suspect = arena_find(probe->suspects[i]);
            if (suspect)
                fences_add(&suspect->users, fence);
        }
    }
}

static bool must_wait(const struct call *call, const struct probe *probe)
{
    if (probe->abandoned || fence_passed(probe->answered))
        return false;
    for (size_t i = 0; i < probe->suspect_count; i++) {
        const struct paged_buffer *suspect = arena_find(probe->suspects[i]);
        if (suspect && !buffer_is_on_device(suspect))
            return true;
    }
    return probe->kernel == call->step.name &&
           probe->suspect_count + call->step.working_set.count > SUSPECTS;
}

static bool stores_loose_pointers(const struct call *call)
{
    if (!call->step.name || !call->step.name->stores_pointers)
        return false;
    WORKING_SET_EACH(operand, &call->step.working_set)
    {
        if (!operand->buffer->kept)
            return true;
    }
    return false;
}

bool pointer_probe_is_due(const struct call *call)
{
    EACH_OUTSTANDING (probe) {
        if (fence_passed(probe->answered) || must_wait(call, probe))
            return true;
    }
    return stores_loose_pointers(call);
}

/* A kernel can store only pointers that it was given. A target that is kept already was put there
 * by someone else. */
static bool found_table(const struct probe *probe)
{
    for (size_t i = 0; i < probe->sample_count; i++) {
        for (size_t word = 0; word < probe->samples[i].words; word++) {
            const struct paged_buffer *target = arena_near(answers[probe - probes][i][word]);
            if (target && !target->kept && is_suspect(probe, target) &&
                target != arena_near(probe->samples[i].address))
                return true;
        }
    }
    return false;
}

static CUresult take_answer(struct probe *probe)
{
    struct working_set suspects;
    working_set_init(&suspects);
    if (found_table(probe)) {
        probe->kernel->stores_pointers = true;
        pointer_scan_bytes(probe->suspects, probe->suspect_count * sizeof(CUdeviceptr),
                           sizeof(CUdeviceptr), &suspects);
    }
    probe->kernel = NULL;
    outstanding--;
    CUresult result = pager_keep(&suspects, reason);
    working_set_clear(&suspects);
    return result;
}

CUresult pointer_probe_resolve(const struct call *call)
{
    EACH_OUTSTANDING (probe) {
        /* Not for ever: the kernel might be waiting for this very call. */
        while (probe->kernel && must_wait(call, probe))
            probe->abandoned = !shim_wait_briefly();
        CUresult result =
            probe->kernel && fence_passed(probe->answered) ? take_answer(probe) : shim.error;
        if (result != CUDA_SUCCESS)
            return result;
    }
    return stores_loose_pointers(call) ? pager_keep(&call->step.working_set, reason) : shim.error;
}
