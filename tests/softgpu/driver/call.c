#include "call.h"

#include <pthread.h>

#include "../private.h"
#include "base/message.h"
#include "capture.h"
#include "card.h"
#include "clock.h"
#include "context.h"
#include "memory.h"
#include "policy.h"
#include "schedule.h"
#include "settings.h"
#include "tally.h"

struct driver driver;
_Thread_local struct caller caller;

uint64_t unique_id(void)
{
    static uint64_t last;
    return ++last;
}

static bool configured;

static void configure(void)
{
    configured = settings_read() && tally_plan_failures(settings.fail);
}

bool call_configure(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    return configured;
}

static CUresult check_needs(unsigned needs)
{
    REQUIRE_OR(!caller.in_host_function, CUDA_ERROR_NOT_PERMITTED);
    if (needs & NEEDS_INIT)
        REQUIRE_OR(driver.initialized, CUDA_ERROR_NOT_INITIALIZED);
    if ((needs & NEEDS_NO_FAULT) == NEEDS_NO_FAULT)
        TRY(driver.fault);
    if ((needs & NEEDS_CONTEXT) == NEEDS_CONTEXT)
        TRY(context_find(NULL, &caller.context));
    return needs & NEEDS_NO_CAPTURE ? capture_check_unsafe_call() : CUDA_SUCCESS;
}

CUresult call_enter(struct counter **counter, const char *symbol, unsigned needs, bool per_thread)
{
    clock_lock();
    REQUIRE_OR(!driver.forked, CUDA_ERROR_NOT_INITIALIZED);
    REQUIRE(call_configure());
    if (!*counter)
        *counter = tally_counter(symbol);
    if (!caller.id)
        caller.id = unique_id();
    caller.per_thread = per_thread;
    CUresult injected = tally_call(*counter);
    caller.correlation = (uint32_t)tally.calls;
    if (driver.observer)
        driver.observer->call(caller.correlation, schedule_now());
    return injected ? injected : check_needs(needs);
}

void call_leave(const CUresult *entered)
{
    if (*entered == CUDA_SUCCESS && driver.initialized)
        clock_after_call();
    clock_unlock();
}

static void disown_in_child(void)
{
    driver.forked = true;
    clock_reset_lock();
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    REQUIRE(flags == 0);
    REQUIRE_OR(settings.devices, CUDA_ERROR_NO_DEVICE);
    if (driver.initialized)
        return CUDA_SUCCESS;
    policy_choose(settings.seed);
    REQUIRE_OR(card_join() && memory_start() && clock_start(), CUDA_ERROR_OPERATING_SYSTEM);
    pthread_atfork(NULL, NULL, disown_in_child);
    driver.initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    REQUIRE(version && call_configure());
    *version = (int)settings.version;
    return CUDA_SUCCESS;
}

__attribute__((constructor)) static void name_messages(void)
{
    message_prefix = "softgpu";
}

__attribute__((destructor)) static void report_at_exit(void)
{
    clock_lock();
    if (driver.used && !driver.forked && settings.report)
        tally_write(settings.report, schedule_now());
    clock_unlock();
}
