#include "timeline/derive.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "timeline/facts.h"
#include "timeline/simulation.h"

/* What the step being derived does to one extent. */
struct access {
    uint32_t step; /* one more than the step that the rest is about */
    bool in_place, measured;
    double share[2]; /* the bytes read (TO_DEVICE) and written (TO_HOST), over its size */
};

struct deriver {
    struct extents *extents;
    const struct plan *plan;
    struct access *accesses; /* by extent */
    uint32_t *touched;       /* the extents that the step accesses */
    size_t touched_count;
    bool *written; /* by extent: by some step so far */
    bool *on_host; /* by extent: a kernel has had it in place since it was last on the device */
    bool *partial; /* by buffer: it is plain, and some kernel gets only part of it */
    size_t in_place_count, in_place_capacity; /* of the extents' `in_place_uses` */
    uint32_t step;
};

static void touch(struct deriver *deriver, uint32_t extent, bool writes, double share)
{
    struct access *access = &deriver->accesses[extent];
    if (access->step != deriver->step + 1) {
        *access = (struct access){.step = deriver->step + 1};
        deriver->touched[deriver->touched_count++] = extent;
    }
    double *sum = &access->share[writes ? TO_HOST : TO_DEVICE];
    *sum = fmin(*sum + share, 1);
}

/* A kernel that can have moved less than this share of its buffers touches only parts of them. */
#define PARTIAL_BELOW 0.8

/* What is assumed of a step's buffers where there is no footprint. */
struct guess {
    double share; /* of each that it touches */
    bool updates; /* it reads those that it writes, if they have contents */
};

static bool lacks_footprint(const struct deriver *deriver, struct use use)
{
    return !deriver->plan->footprints || !use_measured(&deriver->plan->profile, use);
}

/* Assumes that a kernel reads all of its buffers, unless it was too quick to have done so at the
 * full bandwidth of device memory. */
static struct guess guess_traffic(const struct deriver *deriver)
{
    const struct profile *profile = &deriver->plan->profile;
    const struct step *step = &profile->steps[deriver->step];
    if (step->kind != STEP_KERNEL)
        return (struct guess){1, true};
    double once = 0, again = 0, most = step_most_bytes(profile, step);
    for (uint32_t i = 0; i < step->use_count; i++) {
        struct use use = step_use(profile, deriver->step, i);
        double bytes =
            lacks_footprint(deriver, use) ? (double)profile->buffers[use.buffer].bytes : 0;
        once += bytes;
        again += use.writes && deriver->written[deriver->extents->starts[use.buffer]] ? bytes : 0;
    }
    if (most < PARTIAL_BELOW * once)
        return (struct guess){most / (once + again), true};
    return (struct guess){1, most >= once + again / 2};
}

static void touch_whole(struct deriver *deriver, struct use use, struct guess guess)
{
    const uint32_t *starts = deriver->extents->starts;
    for (uint32_t extent = starts[use.buffer]; extent < starts[use.buffer + 1]; extent++) {
        if (use.writes)
            touch(deriver, extent, true, guess.share);
        if (!use.writes || (guess.updates && deriver->written[extent]))
            touch(deriver, extent, false, guess.share);
        deriver->written[extent] = true;
    }
}

static void touch_range(struct deriver *deriver, uint32_t buffer, const struct byte_range *range)
{
    const struct extents *extents = deriver->extents;
    uint64_t chunk = deriver->plan->chunk;
    double share = range->count > 1 ? (double)range->bytes / fmin((double)range->stride,
                                                                  (double)(range->bytes + chunk))
                                    : 1;
    for (struct chunk_cursor at = {.range = range, .chunk = chunk}; chunk_cursor_next(&at);) {
        for (uint32_t extent = extents_find(extents, buffer, (uint32_t)at.first);
             extent < extents->starts[buffer + 1] && extents->items[extent].first < at.end;
             extent++)
            touch(deriver, extent, range->writes, share);
    }
}

/* Where every write was measured, an extent that none has reached has no contents to read. */
static void skip_unwritten(struct deriver *deriver, size_t from)
{
    size_t kept = from;
    for (size_t at = from; at < deriver->touched_count; at++) {
        uint32_t extent = deriver->touched[at];
        deriver->written[extent] |=
            deriver->accesses[extent].share[TO_HOST] > 0 || !deriver->plan->profile.ranges;
        if (deriver->written[extent])
            deriver->touched[kept++] = extent;
        else
            deriver->accesses[extent].step = 0;
    }
    deriver->touched_count = kept;
}

static void touch_footprint(struct deriver *deriver, struct use use)
{
    const uint32_t *starts = deriver->extents->starts;
    size_t from = deriver->touched_count;
    for (size_t i = 0; i < use.footprint->range_count; i++)
        touch_range(deriver, use.buffer, &use.footprint->ranges[i]);
    skip_unwritten(deriver, from);
    bool whole = deriver->touched_count - from == starts[use.buffer + 1] - starts[use.buffer];
    const struct profile *profile = &deriver->plan->profile;
    if (!step_is_transfer(&profile->steps[deriver->step]) && !profile->buffers[use.buffer].managed)
        deriver->partial[use.buffer] |= !whole;
}

/* Spreads USE's measured traffic over the extents that it touches, which are those from FROM on. */
static void apply_traffic(struct deriver *deriver, struct use use, size_t from)
{
    const struct buffer *extents = deriver->extents->derived.profile.buffers;
    for (size_t at = from; at < deriver->touched_count; at++)
        deriver->accesses[deriver->touched[at]].measured = true;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
        double once = 0;
        for (const uint32_t *at = deriver->touched + from;
             at < deriver->touched + deriver->touched_count; at++)
            once += deriver->accesses[*at].share[direction] * (double)extents[*at].bytes;
        for (size_t at = from; once > 0 && at < deriver->touched_count; at++)
            deriver->accesses[deriver->touched[at]].share[direction] *=
                fmax(use.traffic.bytes[direction], 1) / once;
    }
}

static bool mark_in_place(struct deriver *deriver, struct timeline_fault *fault)
{
    const struct extents *extents = deriver->extents;
    const struct plan *plan = deriver->plan;
    const char *name = plan->profile.steps[deriver->step].name;
    struct moves entries = plan_in_place_at(plan, deriver->step);
    if (entries.count && !step_may_exceed(&plan->profile, deriver->step, true))
        return timeline_refuse(fault,
                               "step %" PRIu32 " (%.200s) works in place, but the profile does "
                               "not say that the device can",
                               deriver->step, name);
    for (const struct move *entry = entries.items; entries.count--; entry++) {
        uint32_t last = extents_find(extents, entry->buffer, entry->first + entry->count - 1);
        for (uint32_t extent = extents_find(extents, entry->buffer, entry->first); extent <= last;
             extent++) {
            if (deriver->accesses[extent].step != deriver->step + 1)
                return timeline_refuse(fault,
                                       "step %" PRIu32 " (%.200s) has chunk %" PRIu32
                                       " of buffer %" PRIu64 " in place, but does not use it",
                                       deriver->step, name, extents->items[extent].first,
                                       plan->profile.buffers[entry->buffer].id);
            deriver->accesses[extent].in_place = true;
        }
    }
    return true;
}

/* A copy or memset that is cut to fit takes its chunks in place through the device one at a time,
 * with no overlap: each is fetched if it has contents, and copied out if it is written. A
 * download's first fetch finds the device full, so a chunk leaves for it and returns. */
static double cut_to_fit_ns(const struct deriver *deriver)
{
    const struct profile *profile = &deriver->plan->profile;
    double ns = profile->steps[deriver->step].ns;
    bool displaces = false;
    for (size_t at = 0; at < deriver->touched_count; at++) {
        uint32_t index = deriver->touched[at];
        const struct extent *extent = &deriver->extents->items[index];
        const struct access *access = &deriver->accesses[index];
        if (!access->in_place)
            continue;
        bool crosses[2] = {extent->first_touch<deriver->step, access->share[TO_HOST]> 0};
        uint64_t size = deriver->extents->derived.profile.buffers[index].bytes;
        for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++) {
            ns +=
                crosses[direction] * link_chunks_ns(&profile->link[direction], size, extent->count);
            deriver->extents->passing[direction] += crosses[direction] * size;
        }
        ns += extent->count * (profile->map_ns + profile->unmap_ns);
        displaces = profile->steps[deriver->step].kind == STEP_TO_HOST;
    }
    for (enum direction direction = TO_DEVICE; displaces && direction <= TO_HOST; direction++) {
        ns += link_copy_ns(&profile->link[direction], deriver->plan->chunk);
        deriver->extents->passing[direction] += deriver->plan->chunk;
    }
    return ns;
}

static double extent_host_map_ns(const struct extents *extents, uint32_t index)
{
    const struct profile *derived = &extents->derived.profile;
    return host_map_chunks_ns(derived, derived->buffers[index].bytes, extents->items[index].count);
}

void derive_in_place_time(const struct extents *extents, uint32_t number,
                          const struct simulation *sim)
{
    const struct profile *profile = &extents->plan->profile, *derived = &extents->derived.profile;
    const struct step_load *load = &extents->loads[number];
    double crossing[2] = {0};
    for (uint32_t i = 0; i < load->in_place_count; i++) {
        const struct in_place_use *use = &extents->in_place_uses[load->first_in_place + i];
        uint64_t bytes =
            sim ? simulation_evicted_bytes(sim, use->extent) : derived->buffers[use->extent].bytes;
        for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
            crossing[direction] += use->share[direction] * (double)bytes;
    }
    struct step *step = &derived->steps[number];
    step->derived.link_ns =
        1e9 * fmax(crossing[TO_DEVICE] / profile->link[TO_DEVICE].bytes_per_second,
                   crossing[TO_HOST] / profile->link[TO_HOST].bytes_per_second);
    step->ns = fmax(profile->steps[number].ns, step->derived.link_ns);
}

/* A kernel's accesses cross the link while it runs. What is new in place is mapped first. */
static void work_in_place(struct deriver *deriver, struct step *step)
{
    struct extents *extents = deriver->extents;
    struct step_load *load = &extents->loads[deriver->step];
    load->first_in_place = (uint32_t)deriver->in_place_count;
    for (size_t at = 0; at < deriver->touched_count; at++) {
        uint32_t index = deriver->touched[at];
        const struct access *access = &deriver->accesses[index];
        if (!access->in_place)
            continue;
        XRESERVE(extents->in_place_uses, deriver->in_place_capacity, deriver->in_place_count + 1);
        extents->in_place_uses[deriver->in_place_count++] =
            (struct in_place_use){index, {access->share[TO_DEVICE], access->share[TO_HOST]}};
        load->in_place_count++;
        if (!deriver->on_host[index])
            step->derived.mapping_ns += extent_host_map_ns(extents, index);
        deriver->on_host[index] = true;
    }
    derive_in_place_time(extents, deriver->step, NULL);
}

static void add_use(struct deriver *deriver, uint32_t index)
{
    struct profile *derived = &deriver->extents->derived.profile;
    struct step_load *load = &deriver->extents->loads[deriver->step];
    struct extent *extent = &deriver->extents->items[index];
    const struct access *access = &deriver->accesses[index];
    uint64_t size = derived->buffers[index].bytes;
    load->bytes += size;
    if (extent->first_touch == NO_STEP)
        extent->first_touch = deriver->step;
    if (access->in_place) {
        load->in_place += size;
        return;
    }
    if (extent->first_use == NO_STEP)
        extent->first_use = deriver->step;
    XRESERVE(derived->uses, derived->use_capacity, derived->use_count + 1);
    derived->uses[derived->use_count++] =
        (struct use){index, access->share[TO_HOST] > 0,
                     .traffic = {access->measured,
                                 {(float)(access->share[TO_DEVICE] * (double)size),
                                  (float)(access->share[TO_HOST] * (double)size)}}};
    deriver->on_host[index] = false;
}

static void add_step(struct deriver *deriver)
{
    struct profile *derived = &deriver->extents->derived.profile;
    struct step *step = &derived->steps[derived->step_count++];
    *step = deriver->plan->profile.steps[deriver->step];
    step->first_use = (uint32_t)derived->use_count;
    for (size_t at = 0; at < deriver->touched_count; at++)
        add_use(deriver, deriver->touched[at]);
    step->use_count = (uint32_t)derived->use_count - step->first_use;
    step->derived.in_place = deriver->extents->loads[deriver->step].in_place;
    if (step->derived.in_place && step_is_transfer(step))
        step->ns = cut_to_fit_ns(deriver);
    else if (step->derived.in_place)
        work_in_place(deriver, step);
}

/* Numbers the guarded buffers. Returns a bit for each guard that is given out. */
static uint64_t assign_guards(const struct deriver *deriver)
{
    const struct extents *extents = deriver->extents;
    uint64_t all = 0;
    for (size_t buffer = 0, guarded = 0; buffer < deriver->plan->profile.buffer_count; buffer++) {
        uint8_t guard = deriver->partial[buffer] ? (uint8_t)(guarded++ % GUARD_COUNT + 1) : 0;
        all |= guard_bit(guard);
        for (uint32_t index = extents->starts[buffer]; index < extents->starts[buffer + 1];
             index++) {
            struct buffer *extent = &extents->derived.profile.buffers[index];
            extent->guard = guard;
            extent->speculative = guard && deriver->plan->speculate;
            extent->backed = guard || extent_starts_on_host(&extents->items[index]);
        }
    }
    return all;
}

static uint64_t guard_bit_of(const struct extents *extents, uint32_t buffer)
{
    return guard_bit(extents->derived.profile.buffers[extents->starts[buffer]].guard);
}

/* Tells each kernel which guarded buffers it can reach, of ALL, and whose moves it waits for. */
static void list_reaches(const struct extents *extents, uint64_t all)
{
    const struct plan *plan = extents->plan;
    const struct profile *profile = &plan->profile;
    uint64_t *live = facts_live_bytes(profile, NULL);
    for (size_t number = 0; number < profile->step_count; number++) {
        struct step *step = &extents->derived.profile.steps[number];
        if (step_needs_net(profile, step))
            step->derived.reaches = step->derived.drains = all;
        if (step_is_transfer(step))
            continue;
        for (uint32_t i = 0; i < profile->steps[number].use_count; i++) {
            struct use use = step_use(profile, number, i);
            uint64_t bit = guard_bit_of(extents, use.buffer);
            bool varies = use.writes && use.footprint && use.footprint->varies;
            step->derived.reaches |= bit;
            step->derived.drains |= varies || !plan->speculate ? bit : 0;
        }
        step->derived.drains_all = !plan->speculate && step->derived.reaches &&
                                   facts_step_bytes(profile, number) == live[number];
    }
    free(live);
}

/* Charges the first kernel that can reach a guarded buffer for mapping what is still untouched. */
static void charge_blanks(const struct extents *extents)
{
    const struct profile *profile = &extents->plan->profile, *derived = &extents->derived.profile;
    struct blanks blanks = blanks_of(derived, NULL, extents->plan->limit);
    uint32_t *first = xcalloc(profile->buffer_count, sizeof *first);
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++)
        first[buffer] = blanks.from ? blanks.from[extents->starts[buffer]] : NO_STEP;
    for (uint32_t number = 0; number < profile->step_count; number++) {
        for (uint32_t i = 0; i < profile->steps[number].use_count; i++) {
            uint32_t *step = &first[step_use(profile, number, i).buffer];
            if (number < *step && !step_is_transfer(&profile->steps[number]))
                *step = number;
        }
    }
    for (uint32_t index = 0; index < derived->buffer_count; index++) {
        uint32_t step = first[extents->items[index].buffer];
        if (derived->buffers[index].guard && extents->items[index].first_touch > step)
            derived->steps[step].derived.blanks_ns += extent_host_map_ns(extents, index);
    }
    free(first);
    blanks_free(&blanks);
}

static bool derive_step(struct deriver *deriver, struct timeline_fault *fault)
{
    const struct plan *plan = deriver->plan;
    struct guess guess = guess_traffic(deriver);
    deriver->touched_count = 0;
    for (uint32_t i = 0; i < plan->profile.steps[deriver->step].use_count; i++) {
        struct use use = step_use(&plan->profile, deriver->step, i);
        size_t from = deriver->touched_count;
        if (!lacks_footprint(deriver, use))
            touch_footprint(deriver, use);
        else if (use.traffic.measured)
            touch_whole(deriver, use, (struct guess){1, use.traffic.bytes[TO_DEVICE] > 0});
        else
            touch_whole(deriver, use, guess);
        if (use.traffic.measured)
            apply_traffic(deriver, use, from);
    }
    if (!mark_in_place(deriver, fault))
        return false;
    add_step(deriver);
    return true;
}

/* Past MOST_USES it returns false and leaves FAULT alone. */
static bool derive_steps(struct extents *extents, size_t most_uses, struct timeline_fault *fault)
{
    const struct profile *profile = &extents->plan->profile;
    struct profile *derived = &extents->derived.profile;
    struct deriver deriver = {
        .extents = extents,
        .plan = extents->plan,
        .accesses = xcalloc(derived->buffer_count, sizeof *deriver.accesses),
        .touched = xcalloc(derived->buffer_count, sizeof *deriver.touched),
        .written = xcalloc(derived->buffer_count, sizeof *deriver.written),
        .on_host = xcalloc(derived->buffer_count, sizeof *deriver.on_host),
        .partial = xcalloc(profile->buffer_count, sizeof *deriver.partial),
    };
    derived->steps = xcalloc(profile->step_count, sizeof *derived->steps);
    derived->afters = xcalloc(profile->after_count, sizeof *derived->afters);
    if ((derived->after_count = profile->after_count))
        memcpy(derived->afters, profile->afters, profile->after_count * sizeof *derived->afters);

    bool valid = true;
    for (; valid && deriver.step < profile->step_count; deriver.step++)
        valid = derive_step(&deriver, fault) &&
                derived->use_count + deriver.in_place_count <= most_uses;
    uint64_t guards = valid ? assign_guards(&deriver) : 0;
    if (guards) {
        list_reaches(extents, guards);
        charge_blanks(extents);
    }
    free(deriver.accesses);
    free(deriver.touched);
    free(deriver.written);
    free(deriver.on_host);
    free(deriver.partial);
    return valid;
}

/* The link that moves take: the store's for the share of the evicted bytes that it can hold, and
 * the host's for the rest. */
static struct link moving_link(const struct plan *plan, enum direction direction, double share)
{
    const struct link *host = &plan->profile.link[direction],
                      *store = &plan->profile.store.link[direction];
    return (struct link){
        1 / (share / store->bytes_per_second + (1 - share) / host->bytes_per_second),
        share * store->latency_ns + (1 - share) * host->latency_ns,
        share * store->duplex_penalty + (1 - share) * host->duplex_penalty};
}

static void route_through_store(struct extents *extents)
{
    const struct plan *plan = extents->plan;
    struct profile *derived = &extents->derived.profile;
    uint64_t peak = facts_of(derived, NULL).peak, evicted = peak - min_u64(peak, plan->limit);
    uint64_t capacity = plan->profile.store.capacity;
    double share = evicted > capacity ? (double)capacity / (double)evicted : 1;
    for (enum direction direction = TO_DEVICE; direction <= TO_HOST; direction++)
        derived->link[direction] = moving_link(plan, direction, share);
    derived->lock_byte_ns *= 1 - share;
    /* The program's own copies to and from the host then have that link to themselves. */
    for (size_t step = 0; evicted <= capacity && step < derived->step_count; step++)
        if (step_is_transfer(&derived->steps[step]))
            derived->steps[step].kind = STEP_COPY;
}

bool derive_extents(struct extents *extents, const struct plan *plan, size_t most_uses,
                    struct timeline_fault *fault)
{
    timeline_refuse(fault,
                    "the footprints cut the buffers too finely to follow; use larger chunks");
    if (!extents_cut(extents, plan, most_uses) || !derive_steps(extents, most_uses, fault)) {
        extents_free(extents);
        return false;
    }
    if (plan->profile.store.present)
        route_through_store(extents);
    return true;
}
