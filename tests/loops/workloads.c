/* Programs with the loops that real ones have. Usage: workloads NAME [KEY=VALUE...]
 *
 * Each prints a checksum, and its time on the device's clock to standard error. */
#include <stdbool.h>
#include <string.h>

#include "../softgpu/kit/program.h"
#include "operands.h"

enum { MOST_PARTS = 64 };

struct array {
    CUdeviceptr address;
    unsigned pages;
};

static const struct array none;
static CUmodule module;
static CUstream stream;
static CUdeviceptr stale;
static uint64_t checksum;

static unsigned parts = 8;      /* systems, layers or tiles */
static unsigned iterations = 4; /* of the outer loop */
static unsigned pages = 16;     /* in a usual array */
static unsigned speed = 60;     /* kernel time for each page, in microseconds */
static unsigned seed;           /* 0 for no variation */
static unsigned growth;         /* pages in each iteration */
static unsigned stride = 1;     /* between the parts that are visited in turn */
static unsigned strays;         /* one launch in so many has a stale argument */
static unsigned slab;           /* `decode` keeps all in one allocation */

static unsigned random_below(unsigned bound)
{
    static uint64_t calls;
    calls++;
    return (unsigned)(XXH64(&calls, sizeof calls, seed) % bound);
}

static struct array allocate(unsigned count)
{
    struct array array = {.pages = count};
    CU(cuMemAllocAsync(&array.address, (size_t)count * PAGE_BYTES, stream));
    return array;
}

static void release(struct array array)
{
    CU(cuMemFreeAsync(array.address, stream));
}

static struct array slice(struct array array, unsigned first, unsigned count)
{
    return (struct array){array.address + (size_t)first * PAGE_BYTES, count};
}

static void run(const char *kernel, bool accumulates, struct array out, struct array a,
                struct array b)
{
    const struct array arrays[] = {out, a, b};
    struct operands operands = {.accumulates = accumulates};
    for (size_t i = 0; i < 3; i++) {
        memcpy(&operands.words[i], &arrays[i].address, sizeof arrays[i].address);
        operands.pages[i] = arrays[i].pages;
        operands.ns += 1000 * speed * arrays[i].pages;
    }
    if (strays && !random_below(strays))
        memcpy(&operands.unused, &stale, sizeof stale);
    if (strays && !random_below(2))
        stale = b.address ? b.address : out.address;
    CU(cuLaunchKernel(kit_function(module, kernel), (out.pages + 31) / 32, 1, 1, 32, 1, 1, 0,
                      stream, ARGUMENTS(&operands), NULL));
}

static struct array make(const char *kernel, unsigned count, struct array a, struct array b)
{
    struct array array = allocate(count);
    run(kernel, false, array, a, b);
    return array;
}

/* Reads ARRAY's first word back, as a program does to test for convergence or print a loss. */
static void read_back(struct array array)
{
    unsigned word;
    CU(cuMemcpyDtoHAsync(&word, array.address, sizeof word, stream));
    CU(cuStreamSynchronize(stream));
    checksum = kit_checksum(checksum, &word, sizeof word);
}

/* Time steps that each solve several systems, with a number of sweeps that depends on the data. */
static void solve(void)
{
    struct array matrices[MOST_PARTS], solutions[MOST_PARTS];
    struct array residual = make("fill", pages / 4, none, none);
    for (unsigned i = 0; i < parts; i++) {
        matrices[i] = make("fill", 3 * pages, none, none);
        solutions[i] = make("fill", pages / 4, none, none);
    }
    for (unsigned turn = 0; turn < iterations * parts; turn++) {
        unsigned i = turn * stride % parts;
        run("copy", true, residual, solutions[i], none);
        for (unsigned sweeps = 2 + (seed ? random_below(8) : 3); sweeps; sweeps--) {
            struct array product = make("forward", pages / 4, matrices[i], residual);
            run("update", true, solutions[i], product, none);
            run("update", true, residual, product, none);
            release(product);
            read_back(residual);
        }
    }
}

/* Training, with a sequence length that varies or grows. */
static void train(void)
{
    struct array weights[MOST_PARTS], moments[MOST_PARTS], outputs[MOST_PARTS + 1];
    for (unsigned i = 0; i < parts; i++) {
        weights[i] = make("fill", pages, none, none);
        moments[i] = make("fill", pages, none, none);
    }
    for (unsigned iteration = 0; iteration < iterations; iteration++) {
        unsigned length =
            (seed && !strays ? pages / 2 + random_below(2 * pages) : pages) + growth * iteration;
        outputs[0] = make("fill", length, none, none);
        for (unsigned i = 0; i < parts; i++)
            outputs[i + 1] = make("forward", length, outputs[i], weights[i]);
        for (unsigned i = parts; i-- > 0;) {
            struct array gradient = make("backward", pages, outputs[i], outputs[i + 1]);
            run("backward", true, outputs[i], outputs[i + 1], weights[i]);
            release(outputs[i + 1]);
            run("update", true, moments[i], gradient, none);
            release(gradient);
            run("update", true, weights[i], moments[i], none);
        }
        read_back(outputs[0]);
        release(outputs[0]);
    }
}

/* Generation, with a cache that grows: copied to a new allocation for each token or, with `slab`,
 * written at an advancing offset of the allocation that has the weights too. */
static void decode(void)
{
    enum { MOST_TOKENS = 40 };
    unsigned room = 2 * pages + MOST_TOKENS;
    struct array weights[MOST_PARTS], caches[MOST_PARTS], state = make("fill", 1, none, none);
    struct array all = slab ? allocate(parts * room) : none;
    for (unsigned i = 0; i < parts; i++) {
        weights[i] = slab ? slice(all, i * room, 2 * pages) : allocate(2 * pages);
        run("fill", false, weights[i], none, none);
        caches[i] =
            slab ? slice(all, i * room + 2 * pages, 0) : make("fill", pages / 4, none, none);
    }
    for (unsigned token = 0; token < iterations && (!slab || token < MOST_TOKENS); token++) {
        for (unsigned i = 0; i < parts; i++) {
            struct array old = caches[i];
            run("forward", true, state, weights[i], none);
            if (slab) {
                run("copy", false, slice(old, caches[i].pages++, 1), state, none);
            } else {
                caches[i] = make("copy", old.pages + growth, old, state);
                release(old);
            }
            run("attend", true, state, caches[i], none);
        }
        read_back(state);
    }
}

/* Tiles that are visited in turn or, with a seed, at random. The host never waits. */
static void visit(void)
{
    struct array tiles[MOST_PARTS], total = make("fill", 1, none, none);
    for (unsigned i = 0; i < parts; i++)
        tiles[i] = make("fill", pages, none, none);
    for (unsigned turn = 0; turn < iterations * parts; turn++) {
        struct array tile = tiles[seed ? random_below(parts) : turn * stride % parts];
        run("update", true, tile, total, none);
        run("attend", true, total, tile, none);
    }
    read_back(total);
}

static bool set_option(const char *argument)
{
    static const struct {
        const char *key;
        unsigned *value;
    } options[] = {{"parts=", &parts},   {"iterations=", &iterations},
                   {"pages=", &pages},   {"speed=", &speed},
                   {"seed=", &seed},     {"growth=", &growth},
                   {"stride=", &stride}, {"strays=", &strays},
                   {"slab=", &slab}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        size_t length = strlen(options[i].key);
        if (strncmp(argument, options[i].key, length) == 0) {
            *options[i].value = (unsigned)strtoul(argument + length, NULL, 10);
            return parts && parts <= MOST_PARTS && pages >= 4;
        }
    }
    return false;
}

static void time_workload(void (*workload)(void))
{
    CUevent start, end;
    float ms;
    module = kit_start();
    CU(cuStreamCreate(&stream, 0));
    CU(cuEventCreate(&start, 0));
    CU(cuEventCreate(&end, 0));
    /* frugal starts up at the first allocation, which is not to be timed. */
    read_back(make("fill", 1, none, none));
    CU(cuEventRecord(start, stream));
    workload();
    CU(cuEventRecord(end, stream));
    CU(cuEventSynchronize(end));
    CU(cuEventElapsedTime(&ms, start, end));
    printf("checksum %016" PRIx64 "\n", checksum);
    fprintf(stderr, "elapsed-us: %.0f\n", 1e3 * ms);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } workloads[] = {{"solve", solve}, {"train", train}, {"decode", decode}, {"visit", visit}};
    bool valid = argc > 1;
    for (int i = 2; valid && i < argc; i++)
        valid = set_option(argv[i]);
    for (size_t i = 0; valid && i < sizeof workloads / sizeof *workloads; i++) {
        if (strcmp(argv[1], workloads[i].name) == 0) {
            time_workload(workloads[i].run);
            return 0;
        }
    }
    fputs("usage: workloads solve|train|decode|visit [KEY=VALUE...]\n", stderr);
    return 2;
}
