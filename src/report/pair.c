#include "report/pair.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/xalloc.h"

#define BY(trait) (1U << (trait))

static const unsigned rounds[] = {
    BY(BYTES) | BY(SITE) | BY(USERS) | BY(ID),
    BY(BYTES) | BY(SITE) | BY(USERS),
    BY(BYTES) | BY(SITE) | BY(FIRST_USER),
    BY(BYTES) | BY(CALLERS) | BY(USERS),
    BY(BYTES) | BY(CALLERS) | BY(FIRST_USER),
    BY(BYTES) | BY(CALLERS) | BY(LAST_USER),
    BY(BYTES) | BY(SITE),
    BY(SITE) | BY(USERS),
    BY(SITE) | BY(FIRST_USER),
    BY(CALLERS) | BY(USERS),
    BY(SITE),
    BY(CALLERS) | BY(FIRST_USER),
};

struct keyed {
    uint64_t key;
    uint32_t index;
};

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static uint64_t hash_text(const char *text)
{
    return XXH64(text, strlen(text), 0);
}

/* A site without its offsets and line numbers: "solver:main" for "solver:main+0x1a2b". */
static uint64_t hash_callers(const char *site)
{
    uint64_t hash = 0;
    while (*site) {
        size_t length = strcspn(site, "+:");
        hash = XXH64(site, length, hash);
        site += length;
        if (*site == '+')
            site += 1 + strspn(site + 1, "0123456789abcdefx");
        else if (*site == ':')
            site += 1 + strspn(site + 1, "0123456789");
    }
    return hash;
}

static struct side side_of(const struct analysis *analysis)
{
    const struct profile *profile = &analysis->plan.profile;
    struct likeness *buffers = xcalloc(profile->buffer_count, sizeof *buffers);
    for (size_t index = 0; index < profile->buffer_count; index++) {
        const struct buffer *buffer = &profile->buffers[index];
        uint64_t *traits = buffers[index].traits;
        buffers[index].partner = NO_BUFFER;
        traits[ID] = buffer->id;
        traits[BYTES] = buffer->bytes;
        traits[SITE] = buffer->site ? hash_text(buffer->site) : 0;
        traits[CALLERS] = buffer->site ? hash_callers(buffer->site) : 0;
    }
    /* In the recorded order, which does not depend on the plan. */
    for (size_t step = 0; step < profile->step_count; step++) {
        uint64_t name = hash_text(profile->steps[step].name);
        for (size_t use = 0; use < profile->steps[step].use_count; use++) {
            uint64_t *traits = buffers[step_use(profile, step, use).buffer].traits;
            traits[USERS] = XXH64(&name, sizeof name, traits[USERS]);
            traits[FIRST_USER] = traits[FIRST_USER] ? traits[FIRST_USER] : name;
            traits[LAST_USER] = name;
        }
    }
    return (struct side){analysis, buffers, profile->buffer_count};
}

static uint64_t key_of(const struct likeness *buffer, unsigned round)
{
    uint64_t traits[TRAIT_COUNT];
    for (size_t trait = 0; trait < TRAIT_COUNT; trait++)
        traits[trait] = round & BY(trait) ? buffer->traits[trait] : 0;
    return XXH64(traits, sizeof traits, 0);
}

/* The unpaired buffers that ROUND can tell something about, sorted; malloc'd. */
static struct keyed *candidates(const struct side *side, unsigned round, size_t *count)
{
    bool needs_site = !(round & (BY(USERS) | BY(FIRST_USER) | BY(LAST_USER)));
    struct keyed *keyed = xcalloc(side->count, sizeof *keyed);
    *count = 0;
    for (uint32_t index = 0; index < side->count; index++) {
        const struct likeness *buffer = &side->buffers[index];
        if (buffer->partner == NO_BUFFER && (buffer->traits[SITE] || !needs_site))
            keyed[(*count)++] = (struct keyed){key_of(buffer, round), index};
    }
    qsort(keyed, *count, sizeof *keyed, compare_keyed);
    return keyed;
}

static void pair_round(struct side sides[2], unsigned round)
{
    size_t old_count, new_count;
    struct keyed *old = candidates(&sides[OLD], round, &old_count);
    struct keyed *new = candidates(&sides[NEW], round, &new_count);
    for (size_t i = 0, j = 0; i < old_count && j < new_count;) {
        uint64_t old_key = old[i].key, new_key = new[j].key;
        if (old_key == new_key) {
            sides[OLD].buffers[old[i].index].partner = new[j].index;
            sides[NEW].buffers[new[j].index].partner = old[i].index;
        }
        i += old_key <= new_key;
        j += new_key <= old_key;
    }
    free(old);
    free(new);
}

void pair_buffers(const struct analysis *const versions[2], struct side sides[2])
{
    sides[OLD] = side_of(versions[OLD]);
    sides[NEW] = side_of(versions[NEW]);
    for (size_t round = 0; round < ARRAY_COUNT(rounds); round++)
        pair_round(sides, rounds[round]);
}
