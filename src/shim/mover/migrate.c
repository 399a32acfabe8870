#include "shim/mover/migrate.h"

#include <utlist.h>

#include "shim/memory/vmm.h"
#include "shim/mover/job.h"
#include "shim/mover/worker.h"

/* The work that an offload waits for may wait in turn for the program, so plain buffers wait for
 * its room only this long. It is less than a call takes to stall. */
#define HELD_UP_MS 1000

struct engine {
    struct chunk *queue, *current;
    struct tracked_stream *tracked;
    bool has_thread;
    pthread_t thread;
};

static struct {
    struct engine engines[2]; /* by enum direction */
    uint64_t on_device, ceiling;
    bool runs, stalled;
    bool is_held_up; /* the first offload has waited long for the program's work */
} migrator;

static pthread_cond_t requested[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static const CUmemLocation host = {CU_MEM_LOCATION_TYPE_HOST, 0};

static CUmemLocation device(void)
{
    return (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, shim.device};
}

/* The driver refuses a range that passes the allocation's end. */
static uint64_t allocated_bytes(const struct chunk *chunk)
{
    return min_u64(chunk_size(chunk), chunk->owner->live.bytes - chunk_offset(chunk));
}

static void note_result(CUresult result)
{
    if (result != CUDA_SUCCESS)
        SAY_ONCE("a move of managed memory failed with %s, so the driver may fault it in",
                 driver_error_name(result));
}

/* With both pieces of advice, kernels use the chunk on the host and do not fault it in. */
static void set_in_place(struct chunk *chunk, bool in_place)
{
    if (chunk->migration.advised == in_place)
        return;
    chunk->migration.advised = in_place;
    CUstreamCaptureMode mode = shim_enter_context();
    note_result(driver.cuMemAdvise(chunk_address(chunk), allocated_bytes(chunk),
                                   in_place ? CU_MEM_ADVISE_SET_PREFERRED_LOCATION
                                            : CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION,
                                   host));
    note_result(driver.cuMemAdvise(
        chunk_address(chunk), allocated_bytes(chunk),
        in_place ? CU_MEM_ADVISE_SET_ACCESSED_BY : CU_MEM_ADVISE_UNSET_ACCESSED_BY, device()));
    shim_leave_context(mode);
}

static void set_on_device(struct chunk *chunk, bool on_device)
{
    migrator.on_device -= chunk->migration.on_device ? chunk_size(chunk) : 0;
    migrator.on_device += on_device ? chunk_size(chunk) : 0;
    chunk->migration.on_device = on_device;
}

static bool is_busy(enum direction direction)
{
    return migrator.engines[direction].queue || migrator.engines[direction].current;
}

static void count_move(struct chunk *chunk, int change)
{
    chunk->migration.moves += (uint8_t)change;
    chunk->owner->jobs += (uint32_t)change;
    if (change < 0) {
        workers_advance();
        shim_wake();
    }
}

static bool has_room(uint64_t bytes)
{
    return vmm_bytes(AT_DEVICE) + migrator.on_device + bytes <= migrator.ceiling;
}

bool migrate_is_making_room(uint64_t bytes)
{
    return is_busy(TO_HOST) && !migrator.is_held_up && !has_room(bytes);
}

/* A fetch into a full device would have the driver evict by its own rule, so it waits for the room
 * that is being made. Plain chunks get theirs first, since they cannot do without. */
static bool may_begin(const struct chunk *chunk, enum direction direction)
{
    fence_watch(chunk->migration.after, NULL);
    if (!fence_passed(chunk->migration.after) || migrator.engines[!direction].current == chunk)
        return false;
    return direction == TO_HOST || chunk->migration.on_device || migrator.stalled ||
           has_room(mover.arriving + chunk_size(chunk)) || (!is_busy(TO_HOST) && !mover.trim_count);
}

/* The call itself may last as long as the copy. */
static void prefetch(struct chunk *chunk, enum direction direction)
{
    CUdeviceptr address = chunk_address(chunk);
    uint64_t bytes = allocated_bytes(chunk);
    CUstream stream = migrator.engines[direction].tracked->stream;
    /* The samples that time the link are not the program's. */
    chunk->migration.has_left |= direction == TO_HOST && chunk->owner->managed;
    shim.stats->moved[direction] += chunk->migration.has_left ? chunk_size(chunk) : 0;
    set_on_device(chunk, true);
    shim_unlock();
    CUresult result = driver.cuMemPrefetchAsync(address, bytes,
                                                direction == TO_HOST ? host : device(), 0, stream);
    note_result(result == CUDA_SUCCESS ? driver.cuStreamSynchronize(stream) : result);
    shim_lock();
    if (direction == TO_HOST)
        set_on_device(chunk, false);
}

static void move_first(struct engine *engine, enum direction direction)
{
    struct chunk *chunk = engine->current = engine->queue;
    DL_DELETE(engine->queue, chunk);
    chunk->prev = NULL;
    migrator.is_held_up &= direction == TO_DEVICE;
    if (direction == TO_DEVICE)
        set_in_place(chunk, false);
    if (chunk->migration.on_device != (direction == TO_DEVICE))
        prefetch(chunk, direction);
    engine->current = NULL;
    count_move(chunk, -1);
}

static void work(void *argument)
{
    struct engine *engine = argument;
    enum direction direction = (enum direction)(engine - migrator.engines);
    while (migrator.runs && !shim.error) {
        if (!engine->queue) {
            shim_sleep(&requested[direction], 0);
        } else if (may_begin(engine->queue, direction)) {
            move_first(engine, direction);
        } else if (!shim_wait_for(HELD_UP_MS) && direction == TO_HOST && !migrator.is_held_up) {
            migrator.is_held_up = true;
            workers_advance();
        }
    }
}

bool migrate_start(void)
{
    if (migrator.runs)
        return !shim.error;
    migrator.runs = true;
    CUstreamCaptureMode mode = shim_enter_context();
    for (struct engine *engine = migrator.engines; engine < migrator.engines + 2; engine++)
        engine->has_thread = (engine->tracked = tracked_stream_create(false)) &&
                             shim_spawn(work, engine, &engine->thread);
    shim_leave_context(mode);
    return !shim.error;
}

void migrate_stop(void)
{
    migrator.runs = false;
    shim_wake();
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        struct engine *engine = &migrator.engines[direction];
        pthread_cond_signal(&requested[direction]);
        if (engine->has_thread)
            shim_join(engine->thread);
        tracked_stream_free(engine->tracked);
    }
    memset(&migrator, 0, sizeof migrator);
}

void migrate_request(struct chunk *chunk, const struct move_request *request)
{
    struct migration *migration = &chunk->migration;
    migrator.stalled = migrate_is_stalled();
    migrator.ceiling = request->ceiling;
    if (chunk->prev) {
        DL_DELETE(migrator.engines[migration->direction].queue, chunk);
        chunk->prev = NULL;
        count_move(chunk, -1);
    }
    if (request->to == NOWHERE) {
        set_in_place(chunk, false);
        set_on_device(chunk, false);
        return;
    }
    if (request->to == IN_PLACE && shim.card->in_place)
        set_in_place(chunk, true);
    if (request->to != ON_DEVICE && !migration->on_device)
        return;
    migration->direction = request->to == ON_DEVICE ? TO_DEVICE : TO_HOST;
    migration->after =
        fence_passed(migration->last_work) ? chunk->owner->last_work : migration->last_work;
    DL_APPEND(migrator.engines[migration->direction].queue, chunk);
    count_move(chunk, +1);
    pthread_cond_signal(&requested[migration->direction]);
}

void migrate_note_stall(void)
{
    migrator.stalled = true;
    shim_wake();
}

bool migrate_is_stalled(void)
{
    return migrator.stalled && !migrate_is_idle();
}

bool migrate_is_idle(void)
{
    return !is_busy(TO_DEVICE) && !is_busy(TO_HOST);
}
