/* usage: random-profile SEED
 * Prints a small random profile that mixes all that the format can say. It begins with comments
 * of the form "# try OPTION...", each a request to make of frugal-plan. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/size.h"
#include "planner/core/random.h"

enum { UNIT = 64, MOST_SLOTS = 10, MOST_PERIOD = 12, MOST_TURNS = 6, MOST_USES = 4, REQUESTS = 3 };
enum { MOST_STEPS = (MOST_TURNS + 2) * MOST_PERIOD, MOST_BUFFERS = MOST_STEPS + MOST_SLOTS };
enum { NONE = -1 };

/* A variable of the program: it holds one buffer at a time. */
struct slot {
    int buffer;
    uint32_t bytes;
};

struct allocation {
    uint32_t bytes, slot, born, free;
};

struct program {
    uint64_t random; /* for what differs between the iterations of a loop */
    bool ranges, hidden, doubts, graphs, unordered, varying, uneven, frees;
    uint32_t slot_count, buffer_count, step_count;
    struct slot slots[MOST_SLOTS];
    struct allocation buffers[MOST_BUFFERS];
};

static bool one_in(uint64_t *random, uint32_t count)
{
    return !random_below(random, count);
}

static uint32_t random_size(uint64_t *random)
{
    return 1 + random_below(random, (one_in(random, 4) ? 40 : 8) * UNIT);
}

static void allocate(struct program *program, uint32_t index)
{
    struct slot *slot = &program->slots[index];
    if (program->varying && one_in(&program->random, 2))
        slot->bytes = random_size(&program->random);
    slot->buffer = (int)program->buffer_count++;
    program->buffers[slot->buffer] =
        (struct allocation){slot->bytes, index, program->step_count, 0};
}

static void print_range(uint64_t *random, const char *key, uint32_t size)
{
    uint32_t start = random_below(random, size), bytes = 1 + random_below(random, size - start);
    printf(", %s: [[%" PRIu32, key, start);
    if (one_in(random, 3)) {
        bytes = 1 + bytes / 8;
        uint32_t stride = bytes + random_below(random, 4 * UNIT);
        printf(", %" PRIu32 ", %" PRIu32 ", %" PRIu32 "]]", bytes, stride,
               (size - start - bytes) / stride + 1);
    } else {
        printf(", %" PRIu32 "]]", bytes);
    }
}

static void print_touch(const struct program *program, uint64_t random, int buffer, bool writes,
                        bool kernel)
{
    uint32_t size = program->buffers[buffer].bytes;
    if (kernel && writes && program->hidden && one_in(&random, 4)) {
        printf("{buffer: %d, writes: [[0, %" PRIu32 "]], hidden: true}, ", buffer, size);
    } else if ((program->ranges || !kernel) && !one_in(&random, 5)) {
        printf("{buffer: %d", buffer);
        if (!one_in(&random, writes ? 2 : 10))
            print_range(&random, "reads", size);
        if (writes)
            print_range(&random, "writes", size);
        fputs(writes && one_in(&random, 8) ? ", varies: true}, " : "}, ", stdout);
    }
}

static void print_uses(struct program *program, uint64_t *random, bool kernel)
{
    uint32_t count = random_below(random, (uint32_t)min_u64(MOST_USES, program->slot_count) + 1);
    uint32_t first = random_below(random, program->slot_count);
    uint32_t reads = random_below(random, count + 1);
    int buffers[MOST_USES] = {0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t slot = (first + i) % program->slot_count;
        if (program->slots[slot].buffer == NONE)
            allocate(program, slot);
        buffers[i] = program->slots[slot].buffer;
    }
    fputs(", reads: [", stdout);
    for (uint32_t i = 0; i < reads; i++)
        printf("%d, ", buffers[i]);
    fputs("], writes: [", stdout);
    for (uint32_t i = reads; i < count; i++)
        printf("%d, ", buffers[i]);
    fputs("], touches: [", stdout);
    for (uint32_t i = 0; i < count; i++)
        print_touch(program, random_next(random), buffers[i], i >= reads, kernel);
    fputs("], traffic: [", stdout);
    for (uint32_t i = 0; i < count; i++)
        if (kernel && one_in(random, 3))
            printf("{buffer: %d, read: %" PRIu32 ", written: %" PRIu32 "}, ", buffers[i],
                   random_below(random, 20 * UNIT), i < reads ? 0 : random_below(random, 4 * UNIT));
    putchar(']');
}

/* Frees a buffer, or swaps two variables as ping-pong does. */
static void change_slots(struct program *program, uint64_t *random)
{
    struct slot *a = &program->slots[random_below(random, program->slot_count)];
    struct slot *b = &program->slots[random_below(random, program->slot_count)], saved = *a;
    if (one_in(random, 10)) {
        a->buffer = b->buffer;
        b->buffer = saved.buffer;
    } else if (program->frees && one_in(random, 2) && a->buffer != NONE) {
        program->buffers[a->buffer].free = program->step_count;
        a->buffer = NONE;
    }
}

/* The same RANDOM gives the same step, on whatever buffers the variables now hold. */
static void print_step(struct program *program, uint64_t random)
{
    static const char *const transfers[] = {"to-device", "to-host", "copy", "memset"};
    bool kernel = !one_in(&random, 4);
    printf("- {name: k%" PRIu32, random_below(&random, 20));
    printf(", ns: %" PRIu32, one_in(&random, 10) ? 0 : random_below(&random, 1000));
    if (one_in(&random, 5))
        printf(", idle-ns: %" PRIu32, random_below(&random, 300));
    if (!kernel)
        printf(", kind: %s", transfers[random_below(&random, ARRAY_COUNT(transfers))]);
    else if (program->doubts && one_in(&random, 4))
        fputs(", unvouched: stored-pointer", stdout);
    uint32_t back = 1 + random_below(&random, 5);
    if (program->unordered && back <= program->step_count && one_in(&program->random, 2))
        printf(", after: [%" PRIu32 "]", program->step_count - back);
    print_uses(program, &random, kernel);
    if (one_in(&random, 5))
        fputs(", synchronized: true", stdout);
    puts("}");
    program->step_count++;
    change_slots(program, &random);
}

static void print_stretch(struct program *program, uint64_t random, uint32_t steps)
{
    if (program->uneven && steps > 1 && one_in(&program->random, 2))
        steps--;
    for (bool launched = false; steps--;) {
        if (program->graphs && !launched && steps && one_in(&random, 3)) {
            printf("- {name: graph, kind: graph, ns: 0, nodes: %" PRIu32 "}\n",
                   1 + random_below(&random, steps));
            program->step_count++;
            launched = true;
        } else {
            print_step(program, random_next(&random));
        }
    }
}

static void print_steps(struct program *program)
{
    uint64_t *random = &program->random, body = random_next(random);
    uint32_t period = 1 + random_below(random, MOST_PERIOD);
    uint32_t turns = 1 + random_below(random, MOST_TURNS);
    uint32_t before = random_below(random, MOST_PERIOD), after = random_below(random, 4);
    puts("steps:");
    print_stretch(program, random_next(random), before);
    while (turns--)
        print_stretch(program, body, period);
    print_stretch(program, random_next(random), after);
}

static void print_buffers(struct program *program)
{
    fputs("buffers: [", stdout);
    bool early = one_in(&program->random, 2);
    for (uint32_t id = 0; id < program->buffer_count; id++) {
        const struct allocation *buffer = &program->buffers[id];
        printf("\n  {id: %" PRIu32 ", bytes: %" PRIu32 ", site: s%" PRIu32 ", born: %" PRIu32, id,
               buffer->bytes, buffer->slot % 3,
               early ? random_below(&program->random, buffer->born + 1) : buffer->born);
        if (buffer->free)
            printf(", free: %" PRIu32, buffer->free);
        fputs("},", stdout);
    }
    puts("]");
}

static void print_link(uint64_t *random, const char *before, const char *after)
{
    fputs(before, stdout);
    for (int direction = 0; direction < 2; direction++) {
        printf("%s: {bytes-per-second: %" PRIu32 "e8", direction ? ", to-host" : "link: {to-device",
               1 + random_below(random, 30));
        printf(", latency-ns: %" PRIu32, random_below(random, 3) * 20);
        printf(", duplex-penalty: %g}", (double[]){0, 0.25, 0.5, 1, 1, 2}[random_below(random, 6)]);
    }
    printf("}%s\n", after);
}

static void print_machine(struct program *program)
{
    uint64_t *random = &program->random;
    printf("frugal-profile: 3\nfixed: %" PRIu32 "\n", random_below(random, 3) * 50);
    printf("device: {granularity: %d, bandwidth: %" PRIu32 "000000000", UNIT,
           random_below(random, 3));
    fputs(one_in(random, 4) ? "" : ", in-place: true", stdout);
    puts(one_in(random, 4) ? "}" : ", maps-host: true}");
    print_link(random, "", "");
    if (one_in(random, 5)) {
        printf("store: {device: 'gpu:1', capacity: %" PRIu32, random_below(random, 60 * UNIT));
        print_link(random, ", ", "}");
    }
    if (one_in(random, 2))
        printf("mapping: {map-ns: 30, unmap-ns: 15, host-map-ns: 40, host-map-byte-ns: 0.01, "
               "lock-byte-ns: %" PRIu32 "}\n",
               random_below(&(uint64_t){*random}, 4));
    if (one_in(random, 4))
        puts("cut-short: true");
}

static void print_request(uint64_t *random)
{
    static const char *const rare[] = {"--speculate",   "--no-in-place",        "--keep-order",
                                       "--solver glpk", "--solver first-order", "--effort 1"};
    fputs("# try --effort 0", stdout);
    if (one_in(random, 8)) {
        printf(" --slowdown %" PRIu32, random_below(random, 200));
        fputs(one_in(random, 2) ? " --per-iteration" : "", stdout);
    } else {
        printf(" --limit %" PRIu32 "%%", 1 + random_below(random, 105));
    }
    if (one_in(random, 4))
        printf(" --host-limit %" PRIu32, random_below(random, 60 * UNIT));
    if (one_in(random, 6))
        printf(" --chunk %" PRIu32, (1 + random_below(random, 5)) * UNIT);
    for (size_t i = 0; i < ARRAY_COUNT(rare); i++)
        if (one_in(random, 6))
            printf(" %s", rare[i]);
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct program program = {.random = argc > 1 ? strtoull(argv[1], NULL, 10) : 0};
    bool *features[] = {&program.ranges,    &program.hidden,  &program.doubts, &program.graphs,
                        &program.unordered, &program.varying, &program.uneven};
    for (size_t i = 0; i < ARRAY_COUNT(features); i++)
        *features[i] = one_in(&program.random, i ? 3 : 2);
    program.frees = !one_in(&program.random, 4);
    program.slot_count = 1 + random_below(&program.random, MOST_SLOTS);
    for (uint32_t slot = 0; slot < program.slot_count; slot++)
        program.slots[slot] = (struct slot){NONE, random_size(&program.random)};

    for (int i = 0; i < REQUESTS; i++)
        print_request(&program.random);
    print_machine(&program);
    print_steps(&program);
    print_buffers(&program);
    return EXIT_SUCCESS;
}
