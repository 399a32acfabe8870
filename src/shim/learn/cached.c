#include "shim/learn/cached.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/core/table.h"

/* Under `auto` the limit differs a little from run to run, and a plan adapts to that. */
#define LIMIT_TOLERANCE 32

static char path[PATH_MAX + 64];
static uint64_t first_limit; /* when the job first did not fit */

static uint64_t hash_text(const char *text)
{
    return table_hash(text, strlen(text));
}

static void name_job(void)
{
    uint64_t words[] = {shim.status->command, shim.status->role, hash_text(shim.card->name),
                        shim.card->memory};
    shim.learning->place.job = table_hash(words, sizeof words);
}

static void name_entry(uint32_t phase)
{
    const struct settings *settings = shim.settings;
    bool is_changed = first_limit && shim.stats->limit != first_limit;
    uint64_t words[] = {phase,
                        is_changed ? shim.stats->limit : settings->limit,
                        settings->host_limit,
                        settings->show_free,
                        settings->no_in_place,
                        (uint64_t)settings->store,
                        0};
    for (const char *at = settings->selectors; *at; at += strlen(at) + 1)
        words[ARRAY_COUNT(words) - 1] += hash_text(at);
    shim.learning->place.entry = table_hash(words, sizeof words);
    shim.learning->place.chooses_chunk = !phase && !settings->chunk;
}

static const char *path_of(uint64_t entry)
{
    snprintf(path, sizeof path, CACHE_PLAN, shim.settings->cache, shim.learning->place.job, entry);
    return path;
}

bool cached_bars_plans(void)
{
    static char bar[sizeof path];
    name_job();
    snprintf(bar, sizeof bar, CACHE_FAULTED, shim.settings->cache, shim.learning->place.job);
    shim.bar = *shim.settings->cache ? bar : NULL;
    shim.learning->is_barred = shim.bar && access(bar, F_OK) == 0;
    if (shim.learning->is_barred)
        message("an earlier run faulted under its plan, so this one learns none; to try again, "
                "remove %s",
                bar);
    return shim.learning->is_barred;
}

bool cached_limit_suits(uint64_t planned)
{
    uint64_t limit = shim.stats->limit;
    uint64_t room = limit - min_u64(shim.stats->fixed, limit);
    return max_u64(limit, planned) - min_u64(limit, planned) <= room / LIMIT_TOLERANCE;
}

static bool read_entry(uint32_t phase, struct plan *plan)
{
    struct stat file;
    name_entry(phase);
    if (!*shim.settings->cache || stat(path_of(shim.learning->place.entry), &file) != 0 ||
        !S_ISREG(file.st_mode))
        return false;
    if (plan_read(path, plan))
        return true;
    message("that plan in the cache is damaged, and is ignored");
    unlink(path);
    return false;
}

uint64_t cached_chunk(void)
{
    struct plan plan;
    name_job();
    if (!read_entry(0, &plan))
        return 0;
    /* Under `auto` the limit falls as other ranks arrive. */
    bool suits = plan.chunk % shim.granularity == 0 &&
                 (plan.limit < shim.stats->limit || cached_limit_suits(plan.limit));
    uint64_t chunk = suits ? plan.chunk : 0;
    plan_free(&plan);
    return chunk;
}

bool cached_read(uint32_t phase, struct plan *plan)
{
    first_limit = first_limit ? first_limit : shim.stats->limit;
    if (!read_entry(phase, plan))
        return false;
    if (plan->chunk != shim.chunk || !cached_limit_suits(plan->limit)) {
        plan_free(plan);
        return false;
    }
    /* The least recently used go first. */
    utimensat(AT_FDCWD, path, NULL, 0);
    return true;
}

void cached_drop(void)
{
    unlink(path_of(shim.learning->followed));
}
