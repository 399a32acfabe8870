#include "shim/record/first_run.h"

#include <inttypes.h>
#include <math.h>

#include "match/follower.h"
#include "shim/core/session.h"
#include "shim/record/trace.h"

static struct plan first;         /* only its profile */
static struct follower *follower; /* NULL once the runs differ */
static struct live_buffer **arguments;
static size_t argument_capacity;

void first_run_load(void)
{
    char path[PATH_MAX];
    if (!session_claim_first_run(path) || !profile_read(path, &first.profile)) {
        message("--ranges: process %d was not in the first run, so its profile has whole buffers",
                shim.status->pid);
        return;
    }
    follower = follower_new(&first);
    shim_have_memory(follower);
    shim.status->first_run_steps = first.profile.step_count;
}

/* Follows the message that says where the runs differ. */
static void stop_following(void)
{
    message("--ranges: from there on the profile has whole buffers; give both runs the same seed "
            "and input, and remove any file that the first leaves for the second");
    shim.status->runs_differ = true;
    follower_free(follower);
    follower = NULL;
}

#define DIFFER_AT "--ranges: the two runs differ at step %" PRIu64 ": "
#define REPORT_DIFFERENCE(step, how, ...)                                                          \
    (message(DIFFER_AT how, (uint64_t)(step), __VA_ARGS__), stop_following())

/* Both runs number their allocations alike, so nothing is left to the follower's guess. The profile
 * lacks those that the first run kept resident. */
void first_run_allocate(struct paged_buffer *buffer)
{
    static uint32_t next;
    if (!follower)
        return;
    follower_allocate(follower, &buffer->live);
    while (next < first.profile.buffer_count && first.profile.buffers[next].id < buffer->id)
        next++;
    if (next == first.profile.buffer_count || first.profile.buffers[next].id != buffer->id)
        return;
    const struct buffer *earlier = &first.profile.buffers[next];
    buffer_map_bind(&follower->map, &buffer->live, next, false);
    if (earlier->bytes != buffer->live.bytes)
        REPORT_DIFFERENCE(shim.stats->steps,
                          "the first allocated %" PRIu64 " bytes at %.500s, and the second %" PRIu64
                          " at %.500s",
                          earlier->bytes, earlier->site, buffer->live.bytes, buffer->live.site);
}

void first_run_free(struct paged_buffer *buffer)
{
    if (follower)
        follower_release(follower, &buffer->live);
}

/* Whether STEP is EARLIER again, which may be NULL. Stale arguments come and go, so buffers count
 * only for a kernel that was MEASURED. */
static bool follow(struct live_step *step, const struct step *earlier, bool measured)
{
    const char *name = step->name->text;
    size_t count = 0;
    STEP_EACH_OPERAND (operand, set, step) {
        if (!shim_have_memory(ARRAY_RESERVE(arguments, argument_capacity, count + 1)))
            return false;
        if (measured)
            arguments[count++] = &operand->buffer->live;
    }
    bool on_plan = follower_step(
        follower, &(struct launch_view){step->signature, name, {arguments, count}, 0});
    /* The pager would give up the stored copies of all of a buffer that is said to be written. */
    STEP_EACH_OPERAND (operand, set, step) {
        operand->buffer->live.written = false;
    }
    if (!earlier)
        REPORT_DIFFERENCE(step->number, "the first had ended, and the second runs %.500s", name);
    else if (strcmp(earlier->name, name) != 0)
        REPORT_DIFFERENCE(step->number, "the first ran %.500s, and the second %.500s",
                          earlier->name, name);
    else if (!on_plan || follower_taken(follower) != earlier ||
             (measured && follower->last.fit.agreement.missing))
        REPORT_DIFFERENCE(step->number, "%.500s has another shape, or other buffers", name);
    return follower;
}

static void apply_footprint(struct live_step *step, struct paged_buffer *buffer,
                            const struct use *use)
{
    const struct footprint *footprint = use->footprint;
    struct working_set *set = step_set_for(step, buffer);
    if (!set)
        return;
    struct operand *operand = working_set_find(set, buffer);
    bool moved = operand && !footprint->hidden && !operand_has_offsets(operand, footprint);
    if (moved)
        SAY_ONCE("--ranges: the two runs differ at step %" PRIu32 ": %.500s is passed other places "
                 "in the buffer from %.500s, so the profile may not suit later runs",
                 step->number, step->name->text, buffer->live.site);
    if (!operand)
        working_set_add_whole(set, buffer);
    working_set_narrow(set, working_set_find(set, buffer), footprint, false);
    /* Writes that were measured at other offsets cannot be relied on. */
    bool varies = footprint->varies || moved;
    for (size_t i = 0; i < footprint->range_count; i++) {
        union trace_record record = {
            .range = {footprint->ranges[i], step->number, buffer->id, varies}};
        for (int way = 0; !i && way < 2; way++)
            record.range.traffic[way] = use->traffic.measured ? use->traffic.bytes[way] : NAN;
        trace_write(TRACE_RANGE, &record);
    }
}

bool first_run_step(struct live_step *step)
{
    if (!follower)
        return false;
    const struct step *earlier = follower_expected(follower);
    const struct use *uses =
        earlier && earlier->use_count ? &first.profile.uses[earlier->first_use] : NULL;
    bool measured = step->kind == STEP_KERNEL && uses && uses->footprint;
    if (!follow(step, earlier, measured) || !measured)
        return false;
    for (const struct use *use = uses; use < uses + earlier->use_count; use++) {
        if (use->footprint->range_count && !follower_live(follower, use->buffer)) {
            REPORT_DIFFERENCE(step->number, "the buffer from %.500s is gone",
                              first.profile.buffers[use->buffer].site);
            return false;
        }
    }

    STEP_EACH_OPERAND (operand, set, step) {
        working_set_narrow(set, operand, NULL, false);
    }
    for (const struct use *use = uses; use < uses + earlier->use_count; use++)
        if (use->footprint->range_count)
            apply_footprint(step, (struct paged_buffer *)follower_live(follower, use->buffer), use);
    trace_write(TRACE_MEASURED, &(union trace_record){.number = step->number});
    return true;
}

bool first_run_was_stopped(uint64_t *steps)
{
    *steps = first.profile.step_count;
    return first.profile.cut_short;
}
