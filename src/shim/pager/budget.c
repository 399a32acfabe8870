#include "shim/pager/budget.h"

#include <inttypes.h>

#include "shim/memory/usage.h"
#include "shim/memory/vmm.h"
#include "shim/mover/mover.h"
#include "shim/pager/residency.h"

static struct {
    uint64_t expected, measured, reserved; /* bytes that never move */
    uint64_t kept;                         /* which are among those that the books hold */
    uint64_t selected;                     /* which are among the measured */
    bool overdrawn;
} account;

bool budget_is_overdrawn(void)
{
    return account.overdrawn;
}

void budget_repay(void)
{
    if (account.overdrawn && residency_make_room(0)) {
        mover_trim(residency.budget);
        account.overdrawn = false;
    }
}

static void set_budget(void)
{
    struct stats *stats = shim.stats;
    uint64_t fixed = account.measured + account.reserved;
    stats->fixed = max_u64(stats->fixed, fixed);
    uint64_t budget = stats->limit - min_u64(max_u64(fixed, account.expected), stats->limit);
    account.overdrawn |= budget < residency.budget;
    residency.budget = budget;
    budget_repay();
}

void budget_start(uint64_t expected)
{
    memset(&account, 0, sizeof account);
    account.expected = expected;
    budget_recount(0);
}

void budget_recount(uint64_t reserved)
{
    account.reserved -= reserved;
    account.measured = usage_fixed();
    set_budget();
}

CUresult budget_reserve(uint64_t bytes)
{
    account.reserved += bytes;
    set_budget();
    if (account.measured + account.reserved + account.kept <= shim.stats->limit)
        return CUDA_SUCCESS;
    SAY_ONCE("the memory that cannot move has grown past the limit of %s",
             size_text(shim.stats->limit).text);
    shim.status->failed |= shim.settings->strict;
    return shim.settings->strict ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static void count(uint64_t *total, int64_t bytes)
{
    *total += (uint64_t)bytes;
    shim.stats->kept = max_u64(shim.stats->kept, account.kept + account.selected);
}

void budget_count_kept(int64_t bytes)
{
    count(&account.kept, bytes);
}

void budget_count_selected(int64_t bytes)
{
    count(&account.selected, bytes);
}

bool budget_allows(uint64_t bytes)
{
    return bytes + account.kept <= residency.budget;
}

CUresult budget_exceed(uint64_t missing, const char *step)
{
    struct stats *stats = shim.stats;
    uint64_t total = account.measured + residency.held + missing;
    /* The room held for what the plan expects is not yet in use. */
    bool within_limit = total <= stats->limit;
    bool card_has_room = residency.held + missing <= handles_bytes() + usage_free();
    bool runs = card_has_room && (within_limit || !shim.settings->strict);
    if (!runs || (!within_limit && !stats->over_limit_steps))
        message("step %" PRIu64 " (%.200s) needs %s at once, and the limit is %s%s",
                stats->steps - (stats->steps > 0), step, size_text_up(total).text,
                size_text(stats->limit).text,
                runs            ? "; the card has room, so it runs all the same"
                : card_has_room ? ""
                                : "; the card has no room for it");
    stats->over_limit_steps += !within_limit;
    shim.status->failed |= !runs && shim.settings->strict;
    account.overdrawn |= runs;
    return runs ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
