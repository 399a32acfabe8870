#include "shim/record/measure.h"

#include <utlist.h>

#include "shim/memory/arena.h"
#include "shim/memory/pointer_scan.h"
#include "shim/pager/budget.h"
#include "shim/pager/pager.h"
#include "shim/record/access_decode.h"
#include "shim/record/sanitizer.h"
#include "shim/record/trace.h"

/* How many kernels may be queued before a launch waits for the oldest. */
#define MOST_PENDING 64

/* A buffer that a kernel is passed. A suspect is in what may be a tensor map that no hook saw. */
struct passed {
    CUdeviceptr pointer; /* in the map, or 0 */
    uint64_t size;
    uint32_t id;
    enum passing { PASSED_PLAINLY, PASSED_IN_MAP, PASSED_SUSPECT } kind;
};

/* A table's memory, on the device or the host. */
struct space {
    CUdeviceptr device;
    struct access_table *host;
    uint64_t bytes;
    bool open;             /* a thread is launching with it */
    struct fence used;     /* behind its last kernel and that one's copy */
    uint32_t step;         /* on the host: whose marks it has, or NO_STEP once they are decoded */
    struct passed *passed; /* on the host: of that step */
    size_t passed_count, passed_capacity;
    struct space *next;
};

static struct {
    struct space *on_device, *on_host;
    unsigned pending;
    CUdeviceptr lowest, highest; /* of all the plain buffers so far */
} tables;

/* What the calling thread took for its latest step. */
static _Thread_local struct space *my_device, *my_host;
static _Thread_local uint32_t my_step = NO_STEP;

void measure_allocate(const struct paged_buffer *buffer)
{
    if (buffer->managed)
        return;
    tables.lowest = tables.highest ? min_u64(tables.lowest, buffer->address) : buffer->address;
    tables.highest = max_u64(tables.highest, buffer->address + buffer->size);
}

void measure_free(const struct paged_buffer *buffer)
{
    if (tables.pending && !buffer->managed)
        access_decode_remember(buffer, (uint32_t)shim.stats->steps);
}

/* A suspect is a plain pointer after all if the kernel worked there, and not through a map. A
 * kernel that loads through maps of its own making may store through such maps to any buffer that
 * it is passed. */
static void trace_tensor_maps(const struct space *space)
{
    for (const struct passed *each = space->passed; each < space->passed + space->passed_count;
         each++) {
        bool loaded = access_decode_take_map(space->host, each->pointer);
        if (each->kind == PASSED_SUSPECT &&
            (loaded || !access_decode_touched(space->host, each->pointer)))
            access_decode_mapped(space->step, each->id, 0, each->size);
    }
    if (!access_decode_other_maps(space->host, space->step))
        return;
    for (size_t i = 0; i < space->passed_count; i++)
        access_decode_mapped(space->step, space->passed[i].id, 0, space->passed[i].size);
}

void measure_collect(void)
{
    uint32_t oldest = NO_STEP;
    for (struct space *space = tables.on_host; space; space = space->next) {
        if (space->step == NO_STEP)
            continue;
        if (space->open || !fence_poll(space->used)) {
            oldest = (uint32_t)min_u64(oldest, space->step);
            continue;
        }
        trace_tensor_maps(space);
        access_decode(space->host, space->step);
        space->step = NO_STEP;
        tables.pending--;
    }
    access_decode_forget(oldest);
}

static bool allocate_memory(struct space *space, bool on_host)
{
    bool reserved = on_host || pager_reserve(space->bytes, false) == CUDA_SUCCESS;
    CUstreamCaptureMode mode = shim_enter_context();
    bool allocated =
        reserved && (on_host ? MUST(cuMemHostAlloc, (void **)&space->host, space->bytes, 0)
                             : MUST(cuMemAlloc, &space->device, space->bytes));
    shim_leave_context(mode);
    if (!on_host)
        budget_recount(space->bytes);
    return allocated;
}

/* Freeing a table that has become too small would wait for the device. Sizes double instead, so
 * those left behind add up to less than the latest. */
static struct space *add_space(struct space **list, uint64_t bytes)
{
    struct space *space = calloc(1, sizeof *space);
    if (!space) {
        shim_have_memory(false);
        return NULL;
    }
    *space = (struct space){.bytes = shim.granularity / 4, .step = NO_STEP};
    while (space->bytes < bytes)
        space->bytes *= 2;
    if (!allocate_memory(space, list == &tables.on_host)) {
        free(space);
        return NULL;
    }
    LL_PREPEND(*list, space);
    return space;
}

/* One stream can use a table again at once, since its copies and kernels run in order. */
static struct space *take_on_device(const struct tracked_stream *tracked, uint64_t bytes)
{
    for (struct space *space = tables.on_device; space; space = space->next)
        if (!space->open && space->bytes >= bytes &&
            (space->used.tracked == tracked || fence_poll(space->used)))
            return space;
    return add_space(&tables.on_device, bytes);
}

static struct space *take_on_host(uint64_t bytes)
{
    for (;;) {
        measure_collect();
        const struct space *oldest = NULL;
        for (struct space *space = tables.on_host; space; space = space->next) {
            if (space->step == NO_STEP && space->bytes >= bytes)
                return space;
            if (space->step != NO_STEP && !space->open && (!oldest || space->step < oldest->step))
                oldest = space;
        }
        if (tables.pending < MOST_PENDING || !oldest)
            return add_space(&tables.on_host, bytes);
        if (!fence_wait(oldest->used, "a kernel's footprint"))
            return NULL;
    }
}

static void close_tables(struct fence used)
{
    my_device->used = my_host->used = used;
    my_device->open = my_host->open = false;
    my_step = NO_STEP;
}

static void add_passed(struct space *space, const struct paged_buffer *buffer, enum passing kind,
                       CUdeviceptr pointer)
{
    if (shim_have_memory(
            ARRAY_RESERVE(space->passed, space->passed_capacity, space->passed_count + 1)))
        space->passed[space->passed_count++] =
            (struct passed){pointer, buffer->size, buffer->id, kind};
}

static void note_operands(struct live_step *step, struct space *space)
{
    space->passed_count = 0;
    STEP_EACH_OPERAND (operand, set, step) {
        const struct paged_buffer *buffer = operand->buffer;
        add_passed(space, buffer, operand->unseen_map ? PASSED_SUSPECT : PASSED_PLAINLY,
                   operand->unseen_map);
        for (uint32_t i = 0; buffer->tensor_maps && i < operand->offset_count; i++) {
            uint64_t extent = pointer_scan_extent_at(buffer, operand->offsets[i]);
            access_decode_mapped(step->number, buffer->id, operand->offsets[i], extent);
            if (extent)
                add_passed(space, buffer, PASSED_IN_MAP, buffer->address + operand->offsets[i]);
        }
    }
}

static int by_address(const void *left, const void *right)
{
    return compare_u64(((const struct access_span *)left)->address,
                       ((const struct access_span *)right)->address);
}

/* Managed buffers lie anywhere, so each has a span. Returns the spans, malloc'd, and their number
 * and size in HEADER; or fails the shim. */
static struct access_span *list_spans(struct access_table *header)
{
    const struct paged_buffer *first = arena.managed ? arena.all : NULL, *buffer;
    size_t count = 1;
    for (buffer = first; buffer; buffer = buffer->all_next)
        count += buffer->managed;
    struct access_span *spans = calloc(count, sizeof *spans);
    if (!spans) {
        shim_have_memory(false);
        return NULL;
    }
    *header = (struct access_table){.spans = 1, .shift = arena.shift};
    spans[0] = (struct access_span){tables.lowest, tables.highest - tables.lowest, 0, SPAN_PLAIN};
    for (buffer = first; buffer; buffer = buffer->all_next)
        if (buffer->managed)
            spans[header->spans++] =
                (struct access_span){buffer->address, buffer->live.bytes, 0, buffer->id};
    qsort(spans, count, sizeof *spans, by_address);
    for (struct access_span *span = spans; span < spans + count; span++) {
        span->offset = header->granules * shim.granularity;
        header->granules += (uint32_t)(round_up(span->bytes, shim.granularity) >> arena.shift);
    }
    return spans;
}

static bool take_tables(const struct live_step *step, uint64_t bytes)
{
    if (!(my_device = take_on_device(step->tracked, bytes)))
        return false;
    my_device->open = true;
    if (!(my_host = take_on_host(bytes)))
        return false;
    my_host->open = true;
    my_host->step = my_step = step->number;
    tables.pending++;
    return true;
}

void measure_prepare(struct live_step *step)
{
    /* The thread's last step failed before it reached the driver. */
    if (my_step != NO_STEP)
        close_tables(my_device->used);
    struct access_table header;
    struct access_span *spans = list_spans(&header);
    if (spans && take_tables(step, access_table_bytes(&header))) {
        note_operands(step, my_host);
        memset(my_host->host, 0, access_table_bytes(&header));
        *my_host->host = header;
        memcpy(access_spans(my_host->host), spans, header.spans * sizeof *spans);
    }
    free(spans);
}

void measure_before(const struct live_step *step)
{
    if (my_step == step->number && MUST(cuMemcpyHtoDAsync, my_device->device, my_host->host,
                                        access_table_bytes(my_host->host), step->tracked->stream))
        sanitizer_direct(my_device->device);
}

void measure_after(const struct live_step *step)
{
    sanitizer_direct(0);
    if (my_step != step->number)
        return;
    MUST(cuMemcpyDtoHAsync, my_host->host, my_device->device, access_table_bytes(my_host->host),
         step->tracked->stream);
    close_tables(fence_record(step->tracked));
}

void measure_stop(void)
{
    struct space *space, *next;
    LL_CONCAT(tables.on_host, tables.on_device);
    LL_FOREACH_SAFE (tables.on_host, space, next) {
        free(space->passed);
        free(space);
    }
    memset(&tables, 0, sizeof tables);
    my_step = NO_STEP;
    access_decode_forget(NO_STEP);
}
