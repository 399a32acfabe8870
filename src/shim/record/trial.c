#include "shim/record/trial.h"

#include "shim/core/exclusion.h"
#include "shim/memory/store.h"
#include "shim/mover/mover.h"
#include "shim/pager/pager.h"
#include "shim/pager/placement.h"
#include "shim/pager/residency.h"
#include "shim/pager/stall.h"
#include "shim/record/cupti.h"
#include "shim/stream/streams.h"

/* A sample is one chunk in so many. */
#define SAMPLE_STRIDE 8
/* A kernel's first trial samples all its buffers. Then so many of the largest are sampled alone. */
#define MOST_BUFFERS 8
/* Trials may take this long, and a share of the rest of the run. */
#define ALLOWANCE_NS 10000000000
#define ALLOWANCE_SHARE 10
/* The wait for other threads' calls. */
#define OTHERS_MS 16

/* Launches of one signature, on buffers of the same sizes. */
struct like_launches {
    struct entry entry;
    uint32_t seen; /* the first launch, and the trials since */
};

static struct {
    struct entry *kinds;
    uint64_t began, spent;
    bool under_way, stalled;
    struct working_set sample;
} trials;

static _Thread_local bool is_mine;

static struct like_launches *find_kind(const struct live_step *step)
{
    uint64_t key[2] = {step->signature};
    WORKING_SET_EACH (operand, &step->working_set) {
        key[1] = operand->buffer->live.bytes;
        key[0] = table_hash(key, sizeof key);
    }
    struct like_launches *kind = table_find(trials.kinds, key[0]);
    return kind ? kind : table_create(&trials.kinds, key[0], sizeof *kind);
}

/* A sample of a pool says little about the rest of it. */
static bool can_sample(const struct paged_buffer *buffer)
{
    return !buffer->non_evictable && (!buffer->subdivided || buffer->chunk_count == 1);
}

/* The operand that comes after so many larger ones, or NULL. */
static const struct operand *find_by_rank(const struct working_set *set, uint32_t rank)
{
    const struct operand *found = NULL;
    for (uint32_t i = 0; i <= rank && (found || !i); i++) {
        const struct operand *last = found;
        found = NULL;
        WORKING_SET_EACH (operand, set) {
            uint64_t size = operand->buffer->size;
            bool follows = !last || size < last->buffer->size ||
                           (size == last->buffer->size && operand > last);
            if (follows && can_sample(operand->buffer) && (!found || size > found->buffer->size))
                found = operand;
        }
    }
    return found;
}

/* Samples ONLY, or with NULL all of SET. The two take different chunks, so that each checks the
 * other, and avoid the last, which may be mostly padding. */
static void choose_sample(const struct working_set *set, const struct operand *only)
{
    WORKING_SET_EACH (operand, set) {
        struct paged_buffer *buffer = operand->buffer;
        if (only ? operand != only : !can_sample(buffer))
            continue;
        uint64_t end = max_u64(buffer->chunk_count - 1, 1);
        for (uint64_t i = min_u64(end, SAMPLE_STRIDE) * (only ? 1 : 3) / 4; i < end;
             i += SAMPLE_STRIDE)
            working_set_add(&trials.sample, buffer, i * shim.chunk, 1, false);
    }
}

/* The program's work may be waiting for the program. After one such wait there are no trials. */
static bool wait_for_device(void)
{
    trials.stalled = trials.stalled || !stall_wait_for_device("the kernels around a trial");
    return !trials.stalled;
}

static bool is_possible(const struct working_set *set)
{
    uint64_t rest = cupti_clock() - shim.stats->start_ns;
    return shim.card->in_place && !shim.card->store.present && !shim.settings->verify &&
           !trials.under_way && !trials.stalled && !stall_may_wait_for_host() && pager_fits(set) &&
           trials.spent <= ALLOWANCE_NS + rest / ALLOWANCE_SHARE;
}

/* A job that learns is at its plan's limit already, so work in place can spare it only the fetches
 * that it makes. */
static bool may_pay(struct working_set *set)
{
    return !shim.settings->learn || placement_missing(set);
}

/* Small buffers are sampled whole, so a kernel that is passed many could need much of the host.
 * Paging comes first, and a host that is nearly full is left to the program. */
static bool reserve_store(void)
{
    const char *source;
    uint64_t bytes = working_set_bytes(&trials.sample);
    return bytes <= max_u64(residency_live() / SAMPLE_STRIDE, MOST_BUFFERS * shim.chunk) &&
           residency_overflow(residency_live()) + residency_stored() + 2 * bytes <=
               store_limit(&source) &&
           store_reserve(residency_stored() + bytes);
}

/* The store's mapping calls may wait for the device, so it must be idle, and stay so meanwhile.
 * TRACKED may be waiting for an event, which has no fence behind it. */
static bool clear_the_way(struct tracked_stream *tracked)
{
    if (!exclusion_try(OTHERS_MS))
        return false;
    fence_record(tracked);
    bool is_clear = !streams_have_gates() && wait_for_device() && reserve_store();
    exclusion_end();
    return is_clear;
}

void trials_start(void)
{
    table_clear(&trials.kinds, free);
    trials.spent = 0;
}

void trial_begin(struct live_step *step)
{
    struct working_set *set = &step->working_set;
    struct like_launches *kind = stall_note_step(step) ? NULL : find_kind(step);
    if (!kind || kind->seen > 1 + MOST_BUFFERS || !is_possible(set) ||
        (kind->seen && !may_pay(set)) || !kind->seen++)
        return;
    const struct operand *only = find_by_rank(set, kind->seen > 2 ? kind->seen - 3 : 0);
    if (!only) {
        kind->seen = UINT32_MAX;
        return;
    }
    trials.under_way = is_mine = true;
    trials.began = cupti_clock();
    working_set_init(&trials.sample);
    choose_sample(set, kind->seen > 2 ? only : NULL);
    if (!clear_the_way(step->tracked)) {
        working_set_clear(&trials.sample);
        return;
    }
    set->is_trial = true;
    WORKING_SET_EACH_PART (part, &trials.sample) {
        struct chunk *chunk = part_chunk(&trials.sample, part, 0);
        if (chunk->place == ON_DEVICE && !chunk_is_pinned(chunk))
            residency_evict(chunk, CAUSE_TRIAL);
        working_set_use_in_place(set, working_set_find(set, chunk->owner),
                                 (uint32_t)(part->offset / shim.chunk), 1);
    }
}

static void bring_back(const struct working_set *sample)
{
    WORKING_SET_EACH_PART (part, sample) {
        struct chunk *chunk = part_chunk(sample, part, 0);
        if (chunk->place == IN_PLACE && !chunk->owner->freed && !chunk_is_pinned(chunk) &&
            residency_reclaim(chunk_size(chunk)))
            residency_fetch(chunk, CAUSE_TRIAL);
    }
    WORKING_SET_EACH_PART (part, sample) {
        struct chunk *chunk = part_chunk(sample, part, 0);
        for (struct stall stall = {0};
             chunk->jobs && stall.idle < STALLED && stall_wait("a trial's sample", &stall);)
            continue;
        if (chunk->place == ON_DEVICE)
            mover_forget_copy(chunk);
    }
}

uint64_t trial_end(void)
{
    if (!is_mine)
        return 0;
    if (trials.sample.count && wait_for_device())
        bring_back(&trials.sample);
    working_set_clear(&trials.sample);
    trials.under_way = is_mine = false;
    uint64_t ns = cupti_clock() - trials.began;
    trials.spent += ns;
    return ns;
}
