#include "shapes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "base/xalloc.h"
#include "planner/core/random.h"

#define BYTES_PER_NS 25.0

struct builder {
    struct profile *profile;
    uint64_t random;
    uint32_t steps;
};

static void must(bool done)
{
    if (!done)
        xalloc_die();
}

/* As likely in one octave as in another. */
static double spread(struct builder *builder, double low, double high)
{
    return low * pow(high / low, random_between(&builder->random, 0, 1));
}

static uint32_t buffer(struct builder *builder, double mebibytes)
{
    struct buffer added = {.id = builder->profile->buffer_count,
                           .bytes = (uint64_t)(mebibytes * (double)MIB),
                           .free = NO_STEP,
                           .born = NO_STEP};
    must(profile_add_buffer(builder->profile, &added));
    return (uint32_t)added.id;
}

static void release(struct builder *builder, uint32_t which)
{
    builder->profile->buffers[which].free = (uint32_t)builder->profile->step_count;
}

/* A step that lasts about as long as the link takes to carry MEBIBYTES. Of its BUFFERS, the
 * first WRITTEN are written. */
#define STEP(builder, name, mebibytes, written, ...)                                               \
    add_step(builder, name, mebibytes, written, (uint32_t[]){__VA_ARGS__},                         \
             ARRAY_COUNT(((uint32_t[]){__VA_ARGS__})))

static void add_step(struct builder *builder, const char *name, double mebibytes, size_t written,
                     const uint32_t *buffers, size_t count)
{
    double ns = mebibytes * (double)MIB / BYTES_PER_NS * spread(builder, 0.9, 1.1);
    must(profile_add_step(builder->profile, &(struct step){.name = name, .ns = round(ns)}));
    for (size_t i = 0; i < count; i++)
        must(profile_add_use(builder->profile, buffers[i], i < written));
}

/* Makes the last step follow only the last earlier users of its buffers that it conflicts with.
 * Sound for shapes in which no buffer is written after another step has only read it. */
static void follow_writers(struct builder *builder, uint32_t *writers)
{
    struct profile *profile = builder->profile;
    const struct step *step = &profile->steps[profile->step_count - 1];
    uint32_t after[4];
    size_t count = 0;
    for (uint32_t i = 0; i < step->use_count; i++) {
        struct use use = profile->uses[step->first_use + i];
        bool known = !writers[use.buffer];
        for (size_t j = 0; j < count; j++)
            known |= after[j] == writers[use.buffer] - 1;
        if (!known)
            after[count++] = writers[use.buffer] - 1;
        if (use.writes)
            writers[use.buffer] = (uint32_t)profile->step_count;
    }
    must(profile_set_after(profile, after, count));
}

struct layer {
    uint32_t weights, moments, input;
    double size, intensity;
};

static void train_once(struct builder *builder, struct layer *layers, uint32_t count)
{
    double batch = spread(builder, 0.5, 1.5);
    uint32_t flowing = buffer(builder, 64 * batch);
    for (struct layer *layer = layers; layer < layers + count; layer++) {
        double size = layer->size * batch;
        layer->input = flowing;
        flowing = buffer(builder, size);
        STEP(builder, "forward", size * layer->intensity, 1, flowing, layer->input, layer->weights);
    }
    for (struct layer *layer = layers + count; layer-- > layers;) {
        double size = layer->size * batch;
        uint32_t gradient = buffer(builder, size), change = buffer(builder, 16);
        STEP(builder, "backward", 2 * size * layer->intensity, 2, gradient, change, flowing,
             layer->input, layer->weights);
        release(builder, flowing);
        release(builder, layer->input);
        STEP(builder, "update", 2, 2, layer->weights, layer->moments, change);
        release(builder, change);
        flowing = gradient;
    }
    release(builder, flowing);
}

static void train(struct builder *builder, uint32_t count)
{
    struct layer *layers = xcalloc(count, sizeof *layers);
    for (uint32_t i = 0; i < count; i++) {
        double weights = spread(builder, 2, 64);
        layers[i].weights = buffer(builder, weights);
        layers[i].moments = buffer(builder, 2 * weights);
        layers[i].size = spread(builder, 16, 512);
        layers[i].intensity = spread(builder, 0.1, 2);
    }
    while (builder->profile->step_count < builder->steps)
        train_once(builder, layers, count);
    free(layers);
}

/* Layers of uneven size and cost, and a different batch each iteration. */
static void training(struct builder *builder)
{
    train(builder, builder->steps < 600 ? builder->steps / 6 + 1 : 100);
}

/* One pass through a network as deep as the profile is long, so intervals span most of it. */
static void deep(struct builder *builder)
{
    train(builder, builder->steps / 3 + 1);
}

/* Two grids in slabs; each sweep computes one from the other's neighbouring slabs. */
static void stencil(struct builder *builder)
{
    enum { SLABS = 48, SLAB = 200 };
    for (uint32_t i = 0; i < 2 * SLABS; i++)
        buffer(builder, SLAB);
    for (uint32_t step = 0; step < builder->steps; step++) {
        uint32_t slab = step % SLABS, from = step / SLABS % 2 * SLABS, to = SLABS - from;
        STEP(builder, "relax", 1.3 * SLAB, 1, to + slab, from + slab, from + (slab + 1) % SLABS,
             from + (slab + SLABS - 1) % SLABS);
    }
}

/* Tiled QR, with its dependencies as `after`. */
static void qr(struct builder *builder)
{
    enum { TILE = 128 };
    uint32_t side = (uint32_t)cbrt(3.0 * builder->steps);
    /* Each tile, then the reflector that eliminating it leaves. */
    for (uint32_t i = 0; i < 2 * side * side; i++)
        buffer(builder, i < side * side ? TILE : TILE / 8);
    uint32_t *writers = xcalloc(builder->profile->buffer_count, sizeof *writers);
    for (uint32_t k = 0; k < side; k++) {
        for (uint32_t row = k; row < side; row++) {
            uint32_t panel = row * side + k, reflector = side * side + panel;
            STEP(builder, "factor", TILE, 3, reflector, panel, k * side + k);
            follow_writers(builder, writers);
            for (uint32_t column = k + 1; column < side; column++) {
                STEP(builder, "apply", 0.7 * TILE, 2, row * side + column, k * side + column,
                     reflector, row == k ? reflector : panel);
                follow_writers(builder, writers);
            }
        }
    }
    free(writers);
}

/* A language model's tokens: weights that are only read, and a cache that each token writes. */
static void decode(struct builder *builder)
{
    enum { LAYERS = 24, ATTENTION = 96, FEED = 260, CACHE = 70 };
    uint32_t hidden = buffer(builder, 2);
    for (uint32_t layer = 0; layer < LAYERS; layer++) {
        buffer(builder, ATTENTION);
        buffer(builder, CACHE);
        buffer(builder, FEED);
    }
    for (uint32_t step = 0; step < builder->steps; step += 3) {
        uint32_t first = hidden + 1 + step % (3 * LAYERS);
        STEP(builder, "project", 0.5 * ATTENTION, 1, hidden, first);
        STEP(builder, "attend", CACHE * (0.2 + (double)step / builder->steps), 2, hidden,
             first + 1);
        STEP(builder, "feed", 0.5 * FEED, 1, hidden, first + 2);
    }
}

/* Five passes over very many weights that are only read, so that all intervals are long and alike.
 */
static void passes(struct builder *builder)
{
    uint32_t count = builder->steps / 5 + 1;
    for (uint32_t i = 0; i <= count; i++)
        buffer(builder, spread(builder, 32, 256));
    for (int pass = 0; pass < 5; pass++)
        for (uint32_t i = 0; i < count && builder->profile->step_count < builder->steps; i++)
            STEP(builder, "apply", spread(builder, 4, 128), 1, count, i);
}

/* No pattern: each step uses buffers of any age and size, and some replace an old one. */
static void scatter(struct builder *builder)
{
    enum { LIVE = 400 };
    uint32_t live[LIVE];
    for (uint32_t i = 0; i < LIVE; i++)
        live[i] = buffer(builder, spread(builder, 4, 512));
    for (uint32_t step = 0; step < builder->steps; step++) {
        uint32_t slots[3];
        for (size_t i = 0; i < ARRAY_COUNT(slots); i++)
            slots[i] = (step / 8 + LIVE - (uint32_t)spread(builder, 1, LIVE)) % LIVE;
        STEP(builder, "mix", spread(builder, 4, 160), 1, live[slots[0]], live[slots[1]],
             live[slots[2]]);
        if (!random_below(&builder->random, 4)) {
            release(builder, live[slots[2]]);
            live[slots[2]] = buffer(builder, spread(builder, 4, 512));
        }
    }
}

const char *const shape_names[] = {"training", "deep",    "stencil", "qr",
                                   "decode",   "scatter", "passes",  NULL};
static void (*const makers[])(struct builder *) = {training, deep,    stencil, qr,
                                                   decode,   scatter, passes};

bool shape_generate(const char *name, uint32_t steps, uint64_t seed, struct profile *profile)
{
    for (size_t i = 0; i < ARRAY_COUNT(makers); i++) {
        if (strcmp(name, shape_names[i]) != 0)
            continue;
        struct link link = {.bytes_per_second = BYTES_PER_NS * 1e9, .latency_ns = 10000};
        *profile = (struct profile){.device = {.memory = 80 * GIB, .granularity = 2 * MIB},
                                    .link = {link, link},
                                    .fixed = 300 * MIB};
        must(profile_add_string(profile, &profile->command, name));
        makers[i](&(struct builder){profile, seed, steps});
        return true;
    }
    return false;
}
