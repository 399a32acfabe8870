#include "match/buffer_map.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/size.h"

/* How many allocations may be added or missing in a row before births stop helping. */
enum { BIRTH_WINDOW = 8 };

bool buffer_map_init(struct buffer_map *map, const struct outline *outline, const struct loop *loop)
{
    const struct profile *profile = outline->profile;
    *map = (struct buffer_map){
        .outline = outline,
        .loop = loop,
        .bindings = calloc(profile->buffer_count + 1, sizeof *map->bindings),
        .bound = calloc(profile->buffer_count + 1, sizeof *map->bound),
    };
    if (!map->bindings || !map->bound)
        return false;
    uint32_t *born = map->bound; /* not in use yet */
    for (size_t buffer = 0; buffer < profile->buffer_count; buffer++)
        born[buffer] = profile->buffers[buffer].born;
    return groups_build(&map->births, profile->step_count + 1, born, NULL, profile->buffer_count);
}

void buffer_map_free(struct buffer_map *map)
{
    free(map->bindings);
    free(map->bound);
    free(map->leftovers);
    groups_free(&map->births);
}

static uint64_t live_size(const struct buffer_map *map, const struct live_buffer *live)
{
    return round_up(live->bytes, map->outline->profile->device.granularity);
}

void buffer_map_release(struct buffer_map *map, struct live_buffer *live)
{
    if (live->bound == NONE)
        return;
    struct binding *binding = &map->bindings[live->bound];
    uint32_t last = map->bound[--map->bound_count];
    map->bound[binding->listed] = last;
    map->bindings[last].listed = binding->listed;
    *binding = (struct binding){0};
    live->bound = NONE;
}

static void attach(struct buffer_map *map, struct live_buffer *live, uint32_t buffer, bool sure)
{
    map->bindings[buffer] = (struct binding){
        .live = live,
        .listed = map->bound_count,
        .sure = sure,
        .resized = live_size(map, live) != profile_size(map->outline->profile, buffer),
    };
    map->bound[map->bound_count++] = buffer;
    live->bound = buffer;
}

/* Whichever was BUFFER before takes over LIVE's old part if SWAP, or is left without one. */
static void rebind(struct buffer_map *map, struct live_buffer *live, uint32_t buffer, bool swap)
{
    uint32_t old = live->bound;
    buffer_map_release(map, live);
    struct live_buffer *holder = map->bindings[buffer].live;
    if (holder) {
        buffer_map_release(map, holder);
        if (swap && old != NONE)
            attach(map, holder, old, false);
    }
    attach(map, live, buffer, false);
}

void buffer_map_carry(struct buffer_map *map, struct live_buffer *live, uint32_t buffer)
{
    bool sure = live->bound != NONE && map->bindings[live->bound].sure;
    rebind(map, live, buffer, false);
    map->bindings[buffer].sure = sure;
}

void buffer_map_doubt(struct buffer_map *map)
{
    for (uint32_t i = 0; i < map->bound_count; i++)
        map->bindings[map->bound[i]].sure = false;
}

static bool same_site(const struct live_buffer *live, const struct buffer *buffer)
{
    return live->site && buffer->site && strcmp(live->site, buffer->site) == 0;
}

/* How good a claim a new buffer has to be the profile's BUFFER: 0 for none. */
static int claim(const struct buffer_map *map, const struct live_buffer *live, uint64_t size,
                 uint32_t buffer)
{
    const struct profile *profile = map->outline->profile;
    const struct binding *binding = &map->bindings[buffer];
    if (profile_size(profile, buffer) != size)
        return 0;
    /* An earlier iteration's buffer may still hold the part. */
    bool vacant = !binding->live || (binding->sure && loop_renews(map->outline, map->loop, buffer));
    if (!same_site(live, &profile->buffers[buffer]))
        return vacant;
    return vacant || (!binding->sure && !same_site(binding->live, &profile->buffers[buffer])) ? 2
                                                                                              : 0;
}

void buffer_map_allocate(struct buffer_map *map, struct live_buffer *live, uint32_t step)
{
    live->bound = NONE;
    live->used = live->written = false;
    live->seen = 0;
    live->serial = map->allocations++;
    if (step != map->birth_step)
        map->birth_cursor = 0;
    map->birth_step = step;

    struct group births = groups_at(&map->births, step);
    uint64_t size = live_size(map, live);
    uint32_t cursor = map->birth_cursor, chosen = 0;
    int best = 0;
    for (uint32_t i = cursor > BIRTH_WINDOW ? cursor - BIRTH_WINDOW : 0;
         i < births.count && i < cursor + BIRTH_WINDOW && best < 2; i++) {
        int strength = claim(map, live, size, births.items[i]);
        if (strength > best) {
            best = strength;
            chosen = i;
        }
    }
    if (best) {
        rebind(map, live, births.items[chosen], false);
        map->birth_cursor = (uint32_t)max_u64(cursor, chosen + 1);
    }
}

/* One comparison of a naming with a step. */
struct comparison {
    struct agreement agreement;
    struct leftover *missing, *spare; /* the step's alone, and the naming's */
    size_t missing_count, spare_count;
    /* The guesses among the same: those that earlier steps used, and those that are new. */
    struct doubt {
        uint32_t count, last;
    } doubts[2];
};

static void add_doubt(const struct buffer_map *map, struct comparison *comparison, uint32_t step,
                      uint32_t buffer)
{
    struct doubt *doubt = &comparison->doubts[map->outline->first_use[buffer] == step];
    doubt->count++;
    doubt->last = buffer;
}

static uint32_t shifted(const struct buffer_map *map, uint32_t buffer, int64_t shift)
{
    if (!shift || buffer == NONE)
        return buffer;
    uint32_t twin = loop_twin(map->outline, map->loop, buffer, shift);
    return twin == NONE ? buffer : twin;
}

/* Guesses come before certainties, so that they are the ones to be paired and corrected. */
static int by_size(const void *left, const void *right)
{
    const struct leftover *a = left, *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    if (a->sure != b->sure)
        return a->sure ? 1 : -1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Lists the named buffers that the step does not use. Those that it does are seen at NOW + 1. */
static void list_spare(struct buffer_map *map, struct naming naming, int64_t shift, uint64_t now,
                       struct comparison *comparison)
{
    for (size_t i = 0; i < naming.count; i++) {
        struct live_buffer *live = naming.buffers[i];
        uint32_t buffer = shifted(map, live->bound, shift);
        if (live->seen == now || (buffer != NONE && map->bindings[buffer].seen == now + 1))
            continue;
        live->seen = now;
        bool sure = buffer != NONE && map->bindings[live->bound].sure &&
                    !loop_renews(map->outline, map->loop, buffer);
        comparison->spare[comparison->spare_count++] =
            (struct leftover){live_size(map, live), live->serial, live, NONE, sure};
    }
}

static struct comparison compare(struct buffer_map *map, uint32_t number, struct naming naming,
                                 int64_t shift)
{
    const struct profile *profile = map->outline->profile;
    const struct step *step = &profile->steps[number];
    struct comparison result = {0};
    if (!ARRAY_RESERVE(map->leftovers, map->leftover_capacity, step->use_count + naming.count + 1))
        return result;
    result.missing = map->leftovers;
    result.spare = map->leftovers + step->use_count;

    uint64_t now = map->comparisons += 2;
    for (size_t i = 0; i < naming.count; i++)
        if (naming.buffers[i]->bound != NONE)
            map->bindings[shifted(map, naming.buffers[i]->bound, shift)].seen = now;
    for (uint32_t i = 0; i < step->use_count; i++) {
        uint32_t buffer = profile->uses[step->first_use + i].buffer;
        struct binding *binding = &map->bindings[buffer];
        if (binding->seen == now) {
            binding->seen = now + 1;
            result.agreement.same++;
            result.agreement.resized |= binding->resized;
            if (!binding->sure)
                add_doubt(map, &result, number, buffer);
        } else {
            bool sure = binding->sure && map->outline->first_use[buffer] != number;
            result.missing[result.missing_count++] =
                (struct leftover){profile_size(profile, buffer), buffer, NULL, buffer, sure};
        }
    }
    if (result.missing_count)
        list_spare(map, naming, shift, now, &result);
    if (result.spare_count) {
        qsort(result.missing, result.missing_count, sizeof *result.missing, by_size);
        qsort(result.spare, result.spare_count, sizeof *result.spare, by_size);
    }
    return result;
}

/* Gives each missing buffer a spare one of its size, as far as they go. */
static void pair_by_size(struct comparison *comparison)
{
    for (size_t m = 0, s = 0; m < comparison->missing_count && s < comparison->spare_count;) {
        struct leftover *missing = &comparison->missing[m], *spare = &comparison->spare[s];
        m += missing->size <= spare->size;
        s += spare->size <= missing->size;
        if (missing->size == spare->size) {
            missing->live = spare->live;
            missing->sure |= spare->sure;
            spare->buffer = missing->buffer;
            comparison->agreement.conflicts += missing->sure;
        }
    }
}

struct agreement buffer_map_compare(struct buffer_map *map, uint32_t step, struct naming naming,
                                    int64_t shift)
{
    struct comparison comparison = compare(map, step, naming, shift);
    pair_by_size(&comparison);
    return comparison.agreement;
}

/* The program runs at another size: pairs what is left, smallest with smallest. */
static void pair_resized(const struct buffer_map *map, struct comparison *comparison)
{
    size_t s = 0;
    for (size_t m = 0; m < comparison->missing_count; m++) {
        struct leftover *missing = &comparison->missing[m];
        if (missing->live || missing->sure)
            continue;
        for (; s < comparison->spare_count && !missing->live; s++) {
            const struct leftover *spare = &comparison->spare[s];
            uint32_t bound = spare->live->bound;
            if (spare->buffer == NONE && (bound == NONE || !map->bindings[bound].sure)) {
                missing->live = spare->live;
                comparison->agreement.resized = true;
            }
        }
    }
}

struct agreement buffer_map_learn(struct buffer_map *map, uint32_t step, struct naming naming)
{
    struct comparison comparison = compare(map, step, naming, 0);
    pair_by_size(&comparison);
    pair_resized(map, &comparison);
    bool corrected = false;
    for (size_t i = 0; i < comparison.missing_count; i++) {
        const struct leftover *pair = &comparison.missing[i];
        if (pair->live && pair->sure) {
            /* It may be a stray argument, so it has to happen twice. */
            map->bindings[pair->buffer].sure = false;
            if (pair->live->bound != NONE)
                map->bindings[pair->live->bound].sure = false;
        } else if (pair->live) {
            /* A correction is itself a guess, since the step may be the one that is wrong. */
            corrected |= pair->live->bound != NONE || pair->live->used;
            rebind(map, pair->live, pair->buffer, !map->bindings[pair->buffer].sure);
            add_doubt(map, &comparison, step, pair->buffer);
        }
    }
    /* Two guesses that one step names could still be each other. */
    for (size_t i = 0; i < 2; i++)
        if (comparison.doubts[i].count == 1 && !corrected)
            map->bindings[comparison.doubts[i].last].sure = true;
    map->birth_cursor = 0;
    return comparison.agreement;
}

void buffer_map_guess(struct buffer_map *map, uint32_t step, struct naming naming)
{
    struct comparison comparison = compare(map, step, naming, 0);
    pair_by_size(&comparison);
    for (size_t i = 0; i < comparison.missing_count; i++) {
        const struct leftover *pair = &comparison.missing[i];
        if (pair->live && !pair->live->used && !map->bindings[pair->buffer].sure)
            rebind(map, pair->live, pair->buffer, false);
    }
}

/* Notes in the leftovers, which list the bound buffers, which one each is at step TO, going by
 * its place among the uses of the steps that led there. */
static void rotate(struct buffer_map *map, uint32_t from, uint32_t to)
{
    const struct profile *profile = map->outline->profile;
    uint64_t steps = min_u64(map->loop->period, min_u64(from, to) - map->loop->kernels.start);
    for (uint64_t back = steps; back > 0; back--) {
        const struct step *here = &profile->steps[from - back], *there = &profile->steps[to - back];
        for (uint32_t i = 0; here->use_count == there->use_count && i < here->use_count; i++) {
            uint32_t old = profile->uses[here->first_use + i].buffer;
            uint32_t new = profile->uses[there->first_use + i].buffer;
            if (old != new && map->bindings[old].live &&
                !loop_renews(map->outline, map->loop, old) &&
                profile_size(profile, old) == profile_size(profile, new))
                map->leftovers[map->bindings[old].listed].buffer = new;
        }
    }
}

void buffer_map_shift(struct buffer_map *map, uint32_t from, uint32_t to)
{
    uint32_t count = map->bound_count;
    int64_t shift = (int64_t)to - from;
    if (!shift || !ARRAY_RESERVE(map->leftovers, map->leftover_capacity, count))
        return;
    for (uint32_t i = 0; i < count; i++)
        map->leftovers[i] = (struct leftover){
            .live = map->bindings[map->bound[i]].live,
            .buffer = shifted(map, map->bound[i], shift),
        };
    if (shift % map->loop->period)
        rotate(map, from, to);

    /* All are noted before any is rebound, since one may take the part that another leaves. */
    uint32_t changed = 0;
    for (uint32_t i = 0; i < count; i++)
        if (map->leftovers[i].buffer != map->leftovers[i].live->bound)
            map->leftovers[changed++] = map->leftovers[i];
    for (uint32_t i = 0; i < changed; i++)
        buffer_map_carry(map, map->leftovers[i].live, map->leftovers[i].buffer);
}
