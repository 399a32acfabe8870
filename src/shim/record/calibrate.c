#include "shim/record/calibrate.h"

#include <math.h>

#include "shim/memory/usage.h"
#include "shim/memory/vmm.h"
#include "shim/pager/residency.h"
#include "shim/record/cupti.h"

#define REPEATS 8
#define TINY_BYTES 8

struct rig {
    struct handle *handle; /* a half for each direction */
    char *host;
    CUstream streams[2];
    CUevent starts[2], ends[2];
};

static bool queue_copies(const struct rig *rig, enum direction direction, size_t bytes)
{
    size_t offset = direction == TO_HOST ? rig->handle->size / 2 : 0;
    CUdeviceptr device = rig->handle->alias + offset;
    CUstream stream = rig->streams[direction];
    bool queued = MUST(cuEventRecord, rig->starts[direction], stream);
    for (int i = 0; queued && i < REPEATS; i++)
        queued = direction == TO_HOST
                     ? MUST(cuMemcpyDtoHAsync, rig->host + offset, device, bytes, stream)
                     : MUST(cuMemcpyHtoDAsync, device, rig->host + offset, bytes, stream);
    return queued && MUST(cuEventRecord, rig->ends[direction], stream);
}

/* Sets the time of one copy of BYTES each way, with both directions busy. */
static bool time_copies(const struct rig *rig, size_t bytes, double ns[2])
{
    if (!queue_copies(rig, TO_DEVICE, bytes) || !queue_copies(rig, TO_HOST, bytes))
        return false;
    for (int direction = 0; direction < 2; direction++) {
        float milliseconds;
        if (!MUST(cuEventSynchronize, rig->ends[direction]) ||
            !MUST(cuEventElapsedTime, &milliseconds, rig->starts[direction], rig->ends[direction]))
            return false;
        ns[direction] = milliseconds * 1e6 / REPEATS;
    }
    return true;
}

static bool measure_link(const struct rig *rig)
{
    size_t bytes = rig->handle->size / 2;
    double tiny[2], large[2];
    /* The first round only warms the link up. */
    if (!time_copies(rig, bytes, large) || !time_copies(rig, TINY_BYTES, tiny) ||
        !time_copies(rig, bytes, large))
        return false;
    for (int direction = 0; direction < 2; direction++) {
        double latency = fmin(tiny[direction], large[direction] / 2);
        shim.card->link[direction] = (struct link){
            round((double)(bytes - TINY_BYTES) * 1e9 / fmax(large[direction] - latency, 1)),
            round(latency)};
    }
    return true;
}

static bool measure_mapping(struct handle *handle)
{
    CUdeviceptr address;
    uint64_t mapping = 0, unmapping = 0;
    if (!MUST(cuMemAddressReserve, &address, handle->size, shim.granularity, 0, 0))
        return false;
    for (int i = 0; i < REPEATS; i++) {
        uint64_t start = cupti_clock();
        if (!handle_map(handle, address))
            return false;
        uint64_t mapped = cupti_clock();
        if (!handle_unmap(handle))
            return false;
        mapping += mapped - start;
        unmapping += cupti_clock() - mapped;
    }
    shim.card->map_ns = round((double)mapping / REPEATS);
    shim.card->unmap_ns = round((double)unmapping / REPEATS);
    return MUST(cuMemAddressFree, address, handle->size);
}

bool calibrate(void)
{
    uint64_t size = min_u64(shim.chunk, residency_budget() / shim.granularity * shim.granularity);
    size = max_u64(size, shim.granularity);
    struct rig rig;
    bool ready = shim_check(handle_create(AT_DEVICE, size, &rig.handle), "cuMemCreate") &&
                 handle_give_alias(rig.handle) && MUST(cuMemHostAlloc, (void **)&rig.host, size, 0);
    usage_note_peak();
    for (int direction = 0; ready && direction < 2; direction++)
        ready =
            MUST(cuStreamCreateWithPriority, &rig.streams[direction], CU_STREAM_NON_BLOCKING, 0) &&
            MUST(cuEventCreate, &rig.starts[direction], 0) &&
            MUST(cuEventCreate, &rig.ends[direction], 0);
    return ready && measure_link(&rig) && measure_mapping(rig.handle) &&
           handle_release(rig.handle) && MUST(cuMemFreeHost, rig.host);
}
