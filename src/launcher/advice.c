#include "launcher/advice.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/size.h"
#include "base/xalloc.h"
#include "launcher/quote.h"
#include "launcher/source_line.h"

/* The plan served badly if it was set aside for more than one step in this many. */
#define SET_ASIDE_SHARE 10

/* Ends a message with the command that profiles this program, with OPTIONS. */
static void suggest_profile(const struct run *run, const char *reason, const char *options)
{
    bool again = run->settings->record;
    char *rest = quote_words((const char *const *)(again ? run->argv + 1 : run->command), SIZE_MAX);
    message("%s: frugal-profile %s%s%s", reason, options, again ? "" : "-- ", rest);
    free(rest);
}

static void name_buffers(const struct oversized_step *step)
{
    uint32_t named = 0;
    for (; named < OVERSIZED_BUFFERS && step->largest[named].bytes; named++)
        message("  %s from %s", size_text(step->largest[named].bytes).text,
                step->largest[named].site);
    if (step->buffer_count > named)
        message("  and %" PRIu32 " more", step->buffer_count - named);
}

/* Whether a few buffers make up most of the step, which may then touch only part of them. */
static bool has_few_buffers(const struct oversized_step *step, uint64_t fixed)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < OVERSIZED_BUFFERS; i++)
        largest += step->largest[i].bytes;
    return 2 * largest > step->bytes - min_u64(fixed, step->bytes);
}

static void explain_oversized(const struct stats *stats)
{
    const struct oversized_step *step = &stats->oversized;
    if (stats->in_place_steps)
        message("%" PRIu64 " of %" PRIu64 " steps did not fit the limit and ran in place, with up "
                "to %s in host memory, at the speed of the link",
                stats->in_place_steps, stats->steps, size_text(stats->in_place_bytes).text);
    if (stats->over_limit_steps)
        message("%" PRIu64 " of %" PRIu64 " steps needed more than the limit",
                stats->over_limit_steps, stats->steps);
    if (!step->bytes)
        return;
    message("the largest, step %" PRIu64 " (%s), uses:", step->step,
            function_name(step->name).text);
    name_buffers(step);

    struct figure limit = size_text_up(step->bytes);
    char *space = strchr(limit.text, ' ');
    if (space)
        memmove(space, space + 1, strlen(space));
    message("it fits with --limit %s", limit.text);
    if (strstr(step->name, "multi_tensor_apply"))
        message("or give the optimizer foreach=False, so that it updates one tensor at a time");
}

/* Keeps STEP's largest buffers in descending order. */
static void add_buffer(struct oversized_step *step, uint64_t bytes, const char *site)
{
    step->bytes += bytes;
    step->buffer_count++;
    size_t place = OVERSIZED_BUFFERS;
    while (place && step->largest[place - 1].bytes < bytes)
        place--;
    if (place == OVERSIZED_BUFFERS)
        return;
    memmove(&step->largest[place + 1], &step->largest[place],
            (OVERSIZED_BUFFERS - 1 - place) * sizeof *step->largest);
    step->largest[place].bytes = bytes;
    snprintf(step->largest[place].site, sizeof step->largest->site, "%s", site ? site : "unknown");
}

/* The most bytes that are live at once, each buffer from its first use. */
static uint64_t live_peak(const struct profile *profile)
{
    bool *used = xcalloc(profile->buffer_count, sizeof *used);
    uint64_t *freed = xcalloc(profile->step_count + 1, sizeof *freed), live = 0, peak = 0;
    for (size_t i = 0; i < profile->step_count; i++) {
        const struct step *step = &profile->steps[i];
        live -= freed[i];
        for (uint32_t k = 0; k < step->use_count; k++) {
            uint32_t buffer = profile->uses[step->first_use + k].buffer;
            uint64_t size = used[buffer] ? 0 : profile_size(profile, buffer);
            used[buffer] = true;
            live += size;
            freed[min_u64(profile->buffers[buffer].free, profile->step_count)] += size;
        }
        peak = max_u64(peak, live);
    }
    free(used);
    free(freed);
    return peak;
}

static void find_largest_kernel(const struct profile *profile, struct oversized_step *largest)
{
    const struct step *found = NULL;
    uint64_t most = 0;
    for (const struct step *step = profile->steps; step < profile->steps + profile->step_count;
         step++) {
        uint64_t bytes = 0;
        for (uint32_t k = 0; k < step->use_count && !step_is_transfer(step); k++)
            bytes += profile_size(profile, profile->uses[step->first_use + k].buffer);
        if (bytes > most) {
            most = bytes;
            found = step;
        }
    }
    for (uint32_t k = 0; found && k < found->use_count; k++) {
        uint32_t buffer = profile->uses[found->first_use + k].buffer;
        add_buffer(largest, profile_size(profile, buffer), profile->buffers[buffer].site);
    }
}

/* Returns whether a few allocations keep any plan from halving the peak without work in place. */
static bool explain_large_buffers(const struct profile *profile)
{
    struct oversized_step largest = {0};
    find_largest_kernel(profile, &largest);
    uint64_t peak = live_peak(profile);
    if (2 * largest.bytes <= peak || !has_few_buffers(&largest, 0))
        return false;
    message("a few allocations set the smallest limit: one kernel is passed %s of the %s that can "
            "move:",
            size_text(largest.bytes).text, size_text(peak).text);
    name_buffers(&largest);
    return true;
}

void advice_give(const struct run *run, const struct process *process,
                 const struct profile *profile)
{
    const struct stats *stats = &process->stats;
    explain_oversized(stats);
    bool parts_may_help = !run->settings->ranges && !process->status.has_footprints;
    if (parts_may_help && (has_few_buffers(&stats->oversized, stats->fixed) ||
                           (profile && explain_large_buffers(profile))))
        suggest_profile(run, "if kernels touch only parts of these, measure which", "--ranges ");
    else if (process->status.planned && stats->unadvised_steps > stats->steps / SET_ASIDE_SHARE)
        suggest_profile(run, "for a plan that fits this run", "");
}
