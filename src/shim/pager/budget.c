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

bool quota_is_overdrawn(void)
{
    return account.overdrawn;
}

void quota_repay(void)
{
    if (account.overdrawn && residency_make_room(0)) {
        mover_trim(residency.budget);
        account.overdrawn = false;
    }
}

static void set_budget(void)
{
    struct ledger *ledger = shim.ledger;
    uint64_t fixed = account.measured + account.reserved;
    ledger->fixed = max_u64(ledger->fixed, fixed);
    uint64_t budget = ledger->limit - min_u64(max_u64(fixed, account.expected), ledger->limit);
    account.overdrawn |= budget < residency.budget;
    residency.budget = budget;
    quota_repay();
}

void quota_start(uint64_t expected)
{
    memset(&account, 0, sizeof account);
    account.expected = expected;
    quota_recount(0);
}

void quota_recount(uint64_t reserved)
{
    account.reserved -= reserved;
    account.measured = census_fixed();
    set_budget();
}

CUresult quota_reserve(uint64_t bytes)
{
    account.reserved += bytes;
    set_budget();
    if (account.measured + account.reserved + account.kept <= shim.ledger->limit)
        return CUDA_SUCCESS;
    SAY_ONCE("the memory that cannot move has grown past the limit of %s",
             size_text(shim.ledger->limit).text);
    shim.ledger->failed |= shim.settings->strict;
    return shim.settings->strict ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

static void count(uint64_t *total, int64_t bytes)
{
    *total += (uint64_t)bytes;
    shim.ledger->kept = max_u64(shim.ledger->kept, account.kept + account.selected);
}

void quota_count_kept(int64_t bytes)
{
    count(&account.kept, bytes);
}

void quota_count_selected(int64_t bytes)
{
    count(&account.selected, bytes);
}

bool quota_allows(uint64_t bytes)
{
    return bytes + account.kept <= residency.budget;
}

CUresult quota_exceed(uint64_t missing, const char *step)
{
    struct ledger *ledger = shim.ledger;
    uint64_t total = account.measured + residency.held + missing;
    /* The room held for what the plan expects is not yet in use. */
    bool within_limit = total <= ledger->limit;
    bool card_has_room = residency.held + missing <= handles_bytes() + census_free();
    bool runs = card_has_room && (within_limit || !shim.settings->strict);
    if (!runs || (!within_limit && !ledger->over_limit_steps))
        message("step %" PRIu64 " (%.200s) needs %s at once, and the limit is %s%s",
                ledger->steps - (ledger->steps > 0), step, size_text_up(total).text,
                size_text(ledger->limit).text,
                runs            ? "; the card has room, so it runs all the same"
                : card_has_room ? ""
                                : "; the card has no room for it");
    ledger->over_limit_steps += !within_limit;
    ledger->failed |= !runs && shim.settings->strict;
    account.overdrawn |= runs;
    return runs ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}
