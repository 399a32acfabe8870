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
    struct mark answered;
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

void probe_stop(void)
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
    const struct allocation *buffer = arena_find(address);
    if (buffer)
        return call->needs.count > 1 ? buffer->address + buffer->live.bytes - address : 0;
    const struct block *block = arena_contains(address) ? NULL : block_containing(address);
    return block ? block->entry.key + block->bytes - address : 0;
}

static void take_samples(const struct call *call, struct probe *probe)
{
    for (size_t i = 0; i < call->pointer_count && probe->sample_count < SAMPLES; i++) {
        CUdeviceptr address = call->pointers[i];
        size_t words = min_u64(bytes_at(call, address) / sizeof(uint64_t), SAMPLE_WORDS);
        if (!words || !have_answers())
            continue;
        size_t slot = (size_t)(probe - probes) * SAMPLES + probe->sample_count;
        digest_peek(call->lane->stream, address, words,
                    answers_on_device + slot * sizeof **answers);
        probe->samples[probe->sample_count].address = address;
        probe->samples[probe->sample_count++].words = words;
    }
}

static bool is_suspect(const struct probe *probe, const struct allocation *allocation)
{
    for (size_t i = 0; i < probe->suspect_count; i++)
        if (probe->suspects[i] == allocation->address)
            return true;
    return false;
}

static void add_suspects(const struct call *call, struct probe *probe)
{
    NEEDS_EACH (need, &call->needs) {
        if (!is_suspect(probe, need->allocation) && probe->suspect_count < SUSPECTS)
            probe->suspects[probe->suspect_count++] = need->allocation->address;
    }
}

void probe_start(const struct call *call)
{
    if (!call->name || call->kind != STEP_KERNEL || !call->needs.count ||
        call->result != CUDA_SUCCESS)
        return;
    EACH_OUTSTANDING (probe) {
        if (probe->kernel == call->name)
            add_suspects(call, probe);
    }
    if (call->name->probed || outstanding == PROBES)
        return;
    call->name->probed = true;

    struct probe *probe = probes;
    while (probe->kernel)
        probe++;
    *probe = (struct probe){0};
    take_samples(call, probe);
    if (!probe->sample_count)
        return;
    probe->kernel = call->name;
    probe->answered = lane_mark(call->lane);
    mark_watch(probe->answered);
    add_suspects(call, probe);
    outstanding++;
}

void probe_note_use(struct mark mark)
{
    EACH_OUTSTANDING (probe) {
        for (size_t i = 0; i < probe->suspect_count && !probe->abandoned; i++) {
            struct allocation *suspect = arena_find(probe->suspects[i]);
            if (suspect)
                marks_add(&suspect->users, mark);
        }
    }
}

static bool must_wait(const struct call *call, const struct probe *probe)
{
    if (probe->abandoned || mark_passed(probe->answered))
        return false;
    for (size_t i = 0; i < probe->suspect_count; i++) {
        const struct allocation *suspect = arena_find(probe->suspects[i]);
        if (suspect && !allocation_is_on_device(suspect))
            return true;
    }
    return probe->kernel == call->name && probe->suspect_count + call->needs.count > SUSPECTS;
}

static bool stores_loose_pointers(const struct call *call)
{
    if (!call->name || !call->name->stores_pointers)
        return false;
    NEEDS_EACH (need, &call->needs) {
        if (!need->allocation->kept)
            return true;
    }
    return false;
}

bool probe_is_due(const struct call *call)
{
    EACH_OUTSTANDING (probe) {
        if (mark_passed(probe->answered) || must_wait(call, probe))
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
            const struct allocation *target = arena_near(answers[probe - probes][i][word]);
            if (target && !target->kept && is_suspect(probe, target) &&
                target != arena_near(probe->samples[i].address))
                return true;
        }
    }
    return false;
}

static CUresult take_answer(struct probe *probe)
{
    struct needs suspects;
    needs_init(&suspects);
    if (found_table(probe)) {
        probe->kernel->stores_pointers = true;
        scan_bytes(probe->suspects, probe->suspect_count * sizeof(CUdeviceptr), sizeof(CUdeviceptr),
                   &suspects);
    }
    probe->kernel = NULL;
    outstanding--;
    CUresult result = pager_keep(&suspects, reason);
    needs_clear(&suspects);
    return result;
}

CUresult probe_resolve(const struct call *call)
{
    EACH_OUTSTANDING (probe) {
        /* Not for ever: the kernel might be waiting for this very call. */
        while (probe->kernel && must_wait(call, probe))
            probe->abandoned = !shim_wait_briefly();
        CUresult result =
            probe->kernel && mark_passed(probe->answered) ? take_answer(probe) : shim.error;
        if (result != CUDA_SUCCESS)
            return result;
    }
    return stores_loose_pointers(call) ? pager_keep(&call->needs, reason) : shim.error;
}
