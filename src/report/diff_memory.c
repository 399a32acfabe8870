/* Why the peak changed. Each byte of the change is put down to one cause. */
#include <math.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/xalloc.h"
#include "report/pair.h"

/* Whether a buffer that is done with is still in the peak, when it used to be freed sooner. */
static bool lingers(const struct side sides[2], uint32_t old, uint32_t new)
{
    const struct analysis *before = sides[OLD].analysis, *after = sides[NEW].analysis;
    const struct buffer_life *was = &before->lives[old], *is = &after->lives[new];
    return after->facts.peak > before->facts.peak && analysis_in_peak(after, new) &&
           !analysis_in_peak(before, old) && is->last < after->peak_place && was->last != NO_STEP &&
           was->freed != NO_STEP && was->freed - was->last < after->peak_place - is->last;
}

/* What happened to one buffer. Those with the same KEY make one cause. */
struct finding {
    uint64_t key;
    struct memory_cause cause;
};

struct findings {
    struct finding *items;
    size_t count, capacity;
};

/* What BUFFER of SIDE adds to a peak. */
static double share(const struct side *side, uint32_t buffer, bool in_peak)
{
    return in_peak ? (double)profile_size(&side->analysis->plan.profile, buffer) : 0;
}

static void add_finding(struct findings *findings, const struct side *side,
                        struct memory_cause cause)
{
    /* One that joins the peak offsets one like it that leaves, whatever their sizes, as when the
     * peak is an iteration later. */
    bool shifts = cause.change == MEMORY_JOINED || cause.change == MEMORY_LEFT;
    uint64_t kind[] = {shifts ? MEMORY_JOINED : cause.change, shifts ? 0 : cause.bytes[OLD],
                       shifts ? 0 : cause.bytes[NEW]};
    uint64_t origin = side->buffers[cause.buffer].traits[SITE] +
                      3 * side->buffers[cause.buffer].traits[FIRST_USER];
    cause.count = 1;
    XRESERVE(findings->items, findings->capacity, findings->count + 1);
    findings->items[findings->count++] = (struct finding){XXH64(kind, sizeof kind, origin), cause};
}

static void find_unpaired(struct findings *findings, const struct side *side, enum version version,
                          uint32_t buffer)
{
    double bytes = share(side, buffer, analysis_in_peak(side->analysis, buffer));
    struct memory_cause cause = {.change = version == NEW ? MEMORY_NEW : MEMORY_GONE,
                                 .version = version,
                                 .buffer = buffer,
                                 .effect = version == NEW ? bytes : -bytes};
    cause.bytes[version] = side->buffers[buffer].traits[BYTES];
    add_finding(findings, side, cause);
}

/* A pair's effect on the peak is that of its growth, plus that of its old size joining or leaving.
 */
static void find_paired(struct findings *findings, const struct side sides[2], uint32_t old,
                        uint32_t new)
{
    bool was_in = analysis_in_peak(sides[OLD].analysis, old);
    bool is_in = analysis_in_peak(sides[NEW].analysis, new);
    struct memory_cause cause = {
        .change = MEMORY_RESIZED,
        .version = NEW,
        .buffer = new,
        .bytes = {sides[OLD].buffers[old].traits[BYTES], sides[NEW].buffers[new].traits[BYTES]},
        .effect = share(&sides[NEW], new, is_in) - share(&sides[OLD], old, is_in)};
    if (cause.bytes[OLD] != cause.bytes[NEW] || cause.effect != 0)
        add_finding(findings, &sides[NEW], cause);
    if (was_in == is_in)
        return;
    cause.change = was_in                     ? MEMORY_LEFT
                   : lingers(sides, old, new) ? MEMORY_FREED_LATER
                                              : MEMORY_JOINED;
    cause.effect = share(&sides[OLD], old, is_in) - share(&sides[OLD], old, was_in);
    add_finding(findings, &sides[NEW], cause);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->cause.buffer > b->cause.buffer) - (a->cause.buffer < b->cause.buffer);
}

static void add_cause(struct diff *diff, struct memory_cause cause)
{
    XRESERVE(diff->memory, diff->memory_capacity, diff->memory_count + 1);
    diff->memory[diff->memory_count++] = cause;
}

/* Makes one cause of the COUNT findings at ALIKE, less the pairs of them that cancel. */
static void merge_findings(struct diff *diff, const struct finding *alike, size_t count)
{
    double effect = 0;
    long balance = 0;
    for (size_t at = 0; at < count; at++) {
        effect += alike[at].cause.effect;
        balance += alike[at].cause.change == MEMORY_LEFT ? -1 : 1;
    }
    bool shifts = alike->cause.change == MEMORY_JOINED || alike->cause.change == MEMORY_LEFT;
    if (shifts && effect == 0)
        return;
    while (shifts && (alike->cause.change == MEMORY_LEFT) != (effect < 0))
        alike++;
    struct memory_cause cause = alike->cause;
    cause.count = balance ? (uint32_t)labs(balance) : 1;
    cause.effect = effect;
    add_cause(diff, cause);
}

static void add_buffer_causes(struct diff *diff, const struct side sides[2])
{
    struct findings findings = {0};
    for (enum version version = OLD; version <= NEW; version++) {
        for (uint32_t buffer = 0; buffer < sides[version].count; buffer++) {
            uint32_t partner = sides[version].buffers[buffer].partner;
            if (partner == NO_BUFFER)
                find_unpaired(&findings, &sides[version], version, buffer);
            else if (version == NEW)
                find_paired(&findings, sides, partner, buffer);
        }
    }
    if (findings.count)
        qsort(findings.items, findings.count, sizeof *findings.items, compare_findings);
    for (size_t first = 0, end = 0; first < findings.count; first = end) {
        while (end < findings.count && findings.items[end].key == findings.items[first].key)
            end++;
        merge_findings(diff, &findings.items[first], end - first);
    }
    free(findings.items);
}

static int compare_causes(const void *left, const void *right)
{
    const struct memory_cause *a = left, *b = right;
    if (fabs(a->effect) != fabs(b->effect))
        return fabs(a->effect) < fabs(b->effect) ? 1 : -1;
    if (a->change != b->change)
        return a->change < b->change ? -1 : 1;
    return (a->buffer > b->buffer) - (a->buffer < b->buffer);
}

void diff_find_memory_causes(struct diff *diff)
{
    struct side sides[2];
    pair_buffers(diff->of, sides);
    add_buffer_causes(diff, sides);
    free(sides[OLD].buffers);
    free(sides[NEW].buffers);

    struct memory_cause fixed = {
        .change = MEMORY_FIXED,
        .count = 1,
        .bytes = {diff->of[OLD]->plan.profile.fixed, diff->of[NEW]->plan.profile.fixed}};
    fixed.effect = (double)fixed.bytes[NEW] - (double)fixed.bytes[OLD];
    if (fixed.effect != 0)
        add_cause(diff, fixed);
    if (diff->memory_count)
        qsort(diff->memory, diff->memory_count, sizeof *diff->memory, compare_causes);
}
