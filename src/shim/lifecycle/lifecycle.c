#include "shim/lifecycle/lifecycle.h"

#include <unistd.h>

#include "shim/alloc/allocator.h"
#include "shim/alloc/lifetime.h"
#include "shim/alloc/managed.h"
#include "shim/alloc/mempool.h"
#include "shim/alloc/own_memory.h"
#include "shim/alloc/pool_usage.h"
#include "shim/alloc/tensors.h"
#include "shim/call/vouch.h"
#include "shim/core/aside.h"
#include "shim/core/interrupt.h"
#include "shim/core/session.h"
#include "shim/graph/graph.h"
#include "shim/learn/cached.h"
#include "shim/learn/learner.h"
#include "shim/lifecycle/auto_limit.h"
#include "shim/lifecycle/exit.h"
#include "shim/lifecycle/monitor.h"
#include "shim/mapping/handles.h"
#include "shim/mapping/mappings.h"
#include "shim/memory/arena.h"
#include "shim/memory/digest.h"
#include "shim/memory/region.h"
#include "shim/memory/store.h"
#include "shim/memory/usage.h"
#include "shim/memory/vmm.h"
#include "shim/mover/mover.h"
#include "shim/pager/budget.h"
#include "shim/pager/net.h"
#include "shim/pager/pager.h"
#include "shim/pager/residency.h"
#include "shim/pager/resident.h"
#include "shim/pager/stall.h"
#include "shim/record/recorder.h"
#include "shim/replay/player.h"
#include "shim/scan/scan.h"
#include "shim/stream/streams.h"

#define DEFAULT_CHUNK_GRANULES 32
#define LEAST_CHUNKS 32
#define MOST_DEVICE_CHANGES 16

static bool is_primary;
static uint64_t others_at_start;

static bool describe_device(void)
{
    size_t available, total;
    if (!MUST(cuCtxGetDevice, &shim.device) || !vmm_start() ||
        !MUST(cuDeviceGetName, shim.card->name, sizeof shim.card->name, shim.device) ||
        !MUST(cuMemGetInfo, &available, &total))
        return false;
    shim.card->memory = total;
    shim.card->granularity = shim.granularity;
    shim.card->free = available + own_memory_bytes();
    is_primary = driver_is_primary(shim.context, shim.device);
    return !shim.error;
}

static void set_limit(void)
{
    struct stats *stats = shim.stats;
    uint64_t limit = shim.settings->limit ? shim.settings->limit : player_plan()->limit;
    limit = monitor_limit() ? monitor_limit() : limit;
    uint64_t fixed = usage_fixed(), available = usage_free();
    if (limit == LIMIT_AUTO) {
        limit = auto_limit_start();
    } else if (limit > fixed + available) {
        message("the card has room for only %s, which is less than the limit of %s",
                size_text(fixed + available).text, size_text(limit).text);
        limit = fixed + available;
    } else if (limit <= fixed) {
        message("the limit of %s leaves no room: the context alone takes %s", size_text(limit).text,
                size_text(fixed).text);
    }
    stats->limit = limit;
    stats->highest_limit = max_u64(stats->highest_limit, limit);
}

/* A step holds whole chunks, so in a small budget they must be small too. A power of two divides
 * most buffers evenly, so that their handles serve each other. */
static uint64_t default_chunk(void)
{
    uint64_t chunk = DEFAULT_CHUNK_GRANULES * shim.granularity;
    while (chunk > shim.granularity && chunk > residency_budget() / LEAST_CHUNKS)
        chunk /= 2;
    return chunk;
}

static void set_chunk(void)
{
    shim.chunk = player_start();
    if (!shim.chunk)
        shim.chunk = round_up(shim.settings->chunk, shim.granularity);
    if (!shim.chunk && shim.settings->learn)
        shim.chunk = cached_chunk();
    if (!shim.chunk)
        shim.chunk = default_chunk();
    /* No chunk can use more than the card, whatever a file says. */
    shim.chunk = min_u64(shim.chunk, round_up(shim.card->memory, shim.granularity));
}

static void finish(void)
{
    shim.exiting = true;
    monitor_stop();
    calls_prepare_to_exit();
    learner_finish();
    graphs_settle();
}

static bool start(void)
{
    if (!session_name_outputs() || !player_load() || !describe_device() || !arena_start() ||
        !digest_start() || !streams_start())
        return false;
    const struct plan *plan = player_plan();
    session_notice_frameworks(frameworks_loaded(), &plan->profile);
    usage_start();
    others_at_start = usage_of_others();
    set_limit();
    budget_start(plan->profile.fixed - min_u64(plan->profile.kept, plan->profile.fixed));
    set_chunk();
    if (!store_start(plan))
        return false;
    /* A program that cannot be recorded still runs, and the launcher fails. */
    if (shim.records)
        recorder_start(residency_budget());
    resident_start(recorder_non_evictable);
    vouch_start();
    if (shim.settings->learn)
        calls_observe(learner_attend);

    if (shim.error || !pager_start(plan))
        return false;

    /* Registered after the driver's and the runtime's own, so that it runs before them. */
    if (!shim.status->started)
        exit_prepare(finish);
    shim.status->started = true;
    return true;
}

static void try_to_start(void)
{
    shim.running = start() && (shim.exiting || monitor_start());
}

/* Memory that is allocated in a green context outlives it, so one is never the managed context. */
static bool current_is_green(void)
{
    CUgreenCtx green = NULL;
    return driver.cuStreamGetGreenCtx(CU_STREAM_LEGACY, &green) == CUDA_SUCCESS && green;
}

/* Whether --device allows the current context's. */
static bool device_is_wanted(void)
{
    CUdevice current, wanted;
    if (!shim.settings->has_device)
        return true;
    if (driver.cuDeviceGet(&wanted, shim.settings->device) == CUDA_SUCCESS)
        return driver.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == wanted;
    message("--device is %d, but this process sees no such device; they are numbered from 0, after "
            "CUDA_VISIBLE_DEVICES",
            shim.settings->device);
    shim_fail(CUDA_ERROR_INVALID_DEVICE);
    shim.status->failed = true;
    return false;
}

/* A library may touch one device before the program works on another. Another thread could be
 * anywhere in the shim, and each change leaves a little memory behind. */
static bool may_change_device(void)
{
    static unsigned changes;
    CUdevice current;
    return !shim.settings->has_device && !shim.error && !lifetime_allocated() && !arena.segments &&
           !visits_have_threads() && !stall_may_wait_for_host() &&
           driver.cuCtxGetDevice(&current) == CUDA_SUCCESS && current != shim.device &&
           !shim.card->store.present && !current_is_green() && changes++ < MOST_DEVICE_CHANGES;
}

CUresult lifecycle_start(bool *managed)
{
    CUcontext current = NULL;
    driver.cuCtxGetCurrent(&current);
    if (shim.running && current != shim.context && may_change_device()) {
        CUstreamCaptureMode mode = shim_enter_context();
        lifecycle_settle();
        managed_leave_live();
        lifecycle_stop();
        shim_leave_context(mode);
    }
    if (current && !shim.running && !shim.error && !current_is_green() && device_is_wanted()) {
        shim.context = current;
        CUstreamCaptureMode mode = driver_relax();
        run_aside(try_to_start);
        driver_unrelax(mode);
        if (!shim.running) {
            shim_fail(CUDA_ERROR_NOT_INITIALIZED);
            shim.status->failed = true;
        }
    }
    *managed = shim.running && current == shim.context;
    return shim.running ? CUDA_SUCCESS : shim.error;
}

static uint64_t program_bytes(void)
{
    return allocator_live_bytes() + own_memory_bytes() + mempool_driver_bytes();
}

/* PyTorch asserts that what it has allocated and what is free fit in the total. */
static uint64_t total_to_show(uint64_t total)
{
    return max_u64(shim.settings->show_free ? shim.settings->show_free : total, program_bytes());
}

void lifecycle_memory_info(size_t *available, size_t *total)
{
    CUcontext current = NULL;
    driver.cuCtxGetCurrent(&current);
    if (shim.error || (shim.running && current != shim.context))
        return;
    uint64_t room = shim.settings->show_free;
    if (!room && !shim.running)
        return;
    if (!room) {
        room = shim.card->free + others_at_start;
        room -= min_u64(usage_of_others(), room);
    }
    if (available)
        *available = room - min_u64(program_bytes(), room);
    if (total)
        *total = total_to_show(max_u64(*total, room));
}

void lifecycle_total_memory(CUdevice device, size_t *total)
{
    if (!shim.error && (!shim.running || device == shim.device))
        *total = total_to_show(*total);
}

bool lifecycle_is_primary(CUdevice device)
{
    return shim.running && is_primary && device == shim.device;
}

void lifecycle_settle(void)
{
    monitor_stop();
    streams_wait();
    graphs_settle();
    mover_drain();
    recorder_settle();
    recorder_pause();
}

void lifecycle_resume(void)
{
    if (!shim.exiting)
        monitor_start();
    if (shim.records)
        recorder_start(residency_budget());
}

void lifecycle_stop(void)
{
    shim.running = false;
    shim.control->is_listening = false;
    auto_limit_stop();
    mover_stop();
    net_stop();
    bool keeps_addresses = mappings_stop();
    scan_stop();

    streams_stop();
    graphs_stop();
    kernels_forget();
    regions_stop();
    allocator_stop();
    tensors_stop();
    handles_stop();
    pool_usage_stop();
    own_memory_stop();
    vmm_stop();
    pager_stop();
    store_stop();
    recorder_stop();
    arena_stop(keeps_addresses);
    shim.context = NULL;
    shim.error = CUDA_SUCCESS;
}
