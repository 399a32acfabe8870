#include "shim/record/inspect.h"

#include "shim/record/cupti.h"
#include "shim/record/trace.h"
#include "shim/scan/scan.h"
#include "shim/stream/streams.h"

/* A request's flags. */
enum { AFTER = 1, COPIED = 2, LAST_OF_STEP = 4 };

static struct digest *latest; /* by buffer */
static size_t latest_capacity;

static void write_number(enum trace_tag tag, uint32_t number)
{
    trace_write(tag, &(union trace_record){.number = number});
}

static void write_unchanged(uint32_t step, uint32_t buffer)
{
    trace_write(TRACE_UNCHANGED, &(union trace_record){.pair = {step, buffer}});
}

static bool may_be_stored_earlier(struct holder holder, CUdeviceptr address)
{
    return shim.settings->learn && !region_is_written_by_host(holder.region) &&
           !pointer_table_has_placed(holder_table(holder), holder_at(address).start);
}

static void write_scan(const struct scan_request *request, const struct scan_result *result)
{
    const struct contents *contents = result->holder.contents;
    bool rearranged = request->flags & AFTER && !request->bytes && contents && contents->layout &&
                      result->layout && result->layout != contents->layout;
    trace_write(TRACE_SCAN, &(union trace_record){.scan = {.allocation = request->allocation,
                                                           .step = request->step,
                                                           .after = request->flags & AFTER,
                                                           .whole = !request->bytes,
                                                           .copied = request->flags & COPIED,
                                                           .rearranged = rearranged,
                                                           .overflowed = result->overflowed,
                                                           .heap = result->has_unknown}});
    for (const struct scan_hit *hit = result->hits; hit < result->hits + result->hit_count; hit++)
        trace_write(TRACE_HIT,
                    &(union trace_record){
                        .hit = {hit->address, hit->faint, hit->may_be_biased, hit->is_younger,
                                may_be_stored_earlier(result->holder, hit->address)}});
}

static void deliver(const struct scan_request *request, const struct scan_result *result)
{
    struct contents *contents = result->holder.contents;
    bool found = result->hit_count || result->overflowed || result->has_unknown;
    if (found || !contents || contents->holds_addresses)
        write_scan(request, result);
    if (contents && (found || !request->bytes))
        contents->holds_addresses = found;
    if (contents)
        contents->layout = request->bytes ? 0 : result->layout;

    if (request->digests) {
        if (request->flags & AFTER && digest_equal(result->digest, latest[request->buffer]))
            write_unchanged(request->step, request->buffer);
        latest[request->buffer] = result->digest;
    }
    if (request->flags & LAST_OF_STEP)
        write_number(TRACE_CHECKED, request->step);
}

static void add(struct scan_list *list, const struct live_step *step, struct scan_request request)
{
    request.deliver = deliver;
    request.step = step->number;
    if (!request.digests ||
        shim_have_memory(ARRAY_RESERVE(latest, latest_capacity, (size_t)request.buffer + 1)))
        scan_list_add(list, request);
}

static void queue(const struct live_step *step, struct scan_list *list)
{
    if (scan_queue(step->tracked, list, &(struct fence){0}))
        return;
    write_number(TRACE_UNCHECKED, step->number);
    contents_change_all();
    WORKING_SET_EACH (operand, &step->working_set) {
        operand->buffer->digested = false;
    }
}

/* A copy or memset says what it writes, and so do measured footprints. */
static bool needs_digest(const struct live_step *step, const struct operand *operand)
{
    return step_runs_kernels(step) && !operand->writes && operand->reach == REACH_WHOLE &&
           !step->has_footprints && !operand->buffer->non_evictable;
}

/* Whether copies have written it. One that may come after STEP leaves it so for the next. */
static bool take_copies(struct contents *contents, const struct live_step *step)
{
    struct fence copied = contents->copied;
    bool any = contents->copied_to;
    if (copied.tracked)
        copied.sequence = min_u64(copied.sequence, copied.tracked->issued);
    if (any && (copied.tracked == step->tracked || fence_poll(copied)))
        contents->copied_to = 0;
    return any;
}

static void add_buffer_before(struct scan_list *list, const struct live_step *step,
                              const struct operand *operand)
{
    struct paged_buffer *buffer = operand->buffer;
    struct contents *contents = &buffer->contents;
    struct scan_request request = {.allocation = buffer->address,
                                   .buffer = buffer->id,
                                   .digests = needs_digest(step, operand) && !buffer->digested};
    bool whole =
        request.digests || !contents_are_known(contents) || (contents->copied_to && buffer->table);
    if (!whole) {
        request.offset = contents->copied_from;
        request.bytes = contents->copied_to - contents->copied_from;
    }
    request.flags = take_copies(contents, step) ? COPIED : 0;
    if (whole || request.flags)
        add(list, step, request);
    buffer->digested |= request.digests;
    contents->scanned = contents_tick();
}

/* The host writes all but ordinary device memory without a call. A variable may be managed. */
static void add_regions(struct scan_list *list, const struct live_step *step, uint32_t flags)
{
    for (size_t i = 0; i < step->region_count; i++) {
        struct region *region = region_find(step->regions[i]);
        if (!region || !region_is_scannable(region))
            continue;
        bool copied =
            region->kind != REGION_DEVICE || (!flags && take_copies(&region->contents, step));
        if (flags || copied || !contents_are_known(&region->contents))
            add(list, step,
                (struct scan_request){.allocation = region->start,
                                      .flags = flags | (copied ? COPIED : 0)});
        region->contents.scanned = contents_tick();
    }
}

void inspect_forget(struct holder holder)
{
    struct contents *contents = holder.contents;
    *contents = (struct contents){.born = contents->born,
                                  .changed = contents_tick(),
                                  .textured = contents->textured,
                                  .copied_to = holder.bytes};
    if (holder.buffer)
        holder.buffer->digested = false;
}

void inspect_now(struct holder holder)
{
    struct live_step first = {.tracked = streams_own()};
    struct scan_list list = {0};
    struct fence done = {0};
    add(&list, &first, (struct scan_request){.allocation = holder.start, .flags = COPIED});
    if (first.tracked && scan_queue(first.tracked, &list, &done))
        scan_finish(done);
    free(list.items);
}

bool inspect_before(const struct live_step *step)
{
    if (!step_runs_kernels(step))
        return false;
    struct scan_list list = {0};
    WORKING_SET_EACH (operand, &step->working_set) {
        if (operand_is_whole(operand))
            add_buffer_before(&list, step, operand);
    }
    add_regions(&list, step, 0);
    bool scans = list.count;
    queue(step, &list);
    return scans;
}

/* Whether STEP may have written memory that is not about to be scanned. */
static bool may_reach_further(const struct live_step *step)
{
    bool may = step->doubt;
    WORKING_SET_EACH (operand, &step->working_set) {
        may |= operand->buffer->contents.holds_addresses;
    }
    for (size_t i = 0; i < step->region_count; i++) {
        const struct region *region = region_find(step->regions[i]);
        may |= region && (region->contents.holds_addresses || !region_is_scannable(region));
    }
    return may && !step->has_footprints;
}

static void add_buffers_after(struct scan_list *list, const struct live_step *step)
{
    const struct working_set *set = &step->working_set;
    WORKING_SET_EACH (operand, set) {
        struct paged_buffer *buffer = operand->buffer;
        if (operand->reach != REACH_WHOLE)
            continue;
        add(list, step,
            (struct scan_request){.allocation = buffer->address,
                                  .buffer = buffer->id,
                                  .digests = needs_digest(step, operand) && buffer->digested,
                                  .flags = AFTER});
        buffer->contents.scanned = contents_tick();
    }
    WORKING_SET_EACH_PART (part, set) {
        const struct operand *operand = part_operand(set, part);
        if (operand->reach == REACH_NARROWED && part->kind == PART_WRITTEN)
            add(list, step,
                (struct scan_request){operand->buffer->address, part->offset, part->bytes,
                                      .flags = AFTER});
    }
}

void inspect_after(const struct live_step *step)
{
    WORKING_SET_EACH (operand, &step->working_set) {
        if (operand->writes || step->has_footprints)
            operand->buffer->digested = false;
        else if (!needs_digest(step, operand) && !step->continued)
            write_unchanged(step->number, operand->buffer->id);
    }
    if (!step_runs_kernels(step))
        return;
    if (may_reach_further(step))
        contents_change_all();
    struct scan_list list = {0};
    add_buffers_after(&list, step);
    add_regions(&list, step, AFTER);
    if (list.count)
        list.items[list.count - 1].flags |= LAST_OF_STEP;
    else
        write_number(TRACE_CHECKED, step->number);
    cupti_enter(step->number);
    queue(step, &list);
    cupti_leave();
}
