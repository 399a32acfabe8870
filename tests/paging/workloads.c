/* Computations whose steps use most of their memory, or that keep it in a few pools. */
#include "program.h"

/* As kernels.cu has it. */
struct matrix {
    CUdeviceptr at;
    unsigned row, column;
};

static struct matrix by_columns(CUdeviceptr at, unsigned leading)
{
    return (struct matrix){at, 1, leading};
}

static struct matrix transposed(CUdeviceptr at, unsigned leading)
{
    return (struct matrix){at, leading, 1};
}

static void gemm(struct matrix c, struct matrix a, struct matrix b, const unsigned mnk[3],
                 float keep, float factor)
{
    RUN("gemm", (size_t)mnk[0] * mnk[1], &c, &a, &b, UNSIGNED(mnk[0]), UNSIGNED(mnk[1]),
        UNSIGNED(mnk[2]), &keep, &factor);
}

void run_triad(void)
{
    unsigned count = 1 << 17;
    begin_pool(3UL * count);
    CUdeviceptr a = new_noise(count, 1, 1), b = new_noise(count, 2, 1), c = new_noise(count, 3, 1);
    begin_timing();
    for (unsigned turn = 0; turn < option("turns", 8); turn++)
        RUN("triad", count, &a, &b, &c, FLOAT((float)turn), &count);
    end_timing();
    print_checksum(a, count);
}

/* Time levels that take turns: each is written from the two before it. */
void run_leapfrog(void)
{
    unsigned count = 1 << 17;
    CUdeviceptr levels[3];
    for (unsigned i = 0; i < 3; i++)
        levels[i] = new_noise(count, i, 1);
    begin_timing();
    for (unsigned turn = 0; turn < option("turns", 8); turn++)
        RUN("triad", count, &levels[turn % 3], &levels[(turn + 1) % 3], &levels[(turn + 2) % 3],
            FLOAT(0.5F), &count);
    end_timing();
    print_checksum(levels[0], count);
}

void run_gates(void)
{
    unsigned bits = 18, count = 1U << bits;
    CUdeviceptr state = new_noise(count, 1, 1);
    begin_timing();
    for (unsigned bit = bits - option("turns", 8); bit < bits; bit++)
        RUN("gate", count / 2, &state, &bit, UNSIGNED(count / 2));
    end_timing();
    print_checksum(state, count);
}

/* Token by token through layers of weights, each with a cache that grows by a row. A pool has the
 * weights, and another the caches. `first` picks the rows that are gathered. */
void run_generate(void)
{
    enum { LAYERS = 8, WIDTH = 128, VOCABULARY = 256 };
    unsigned width = WIDTH, context = option("context", 64);
    CUdeviceptr x = new_array(WIDTH), y = new_array(WIDTH), numbers = new_array(2);
    CUdeviceptr weights[LAYERS], caches[LAYERS], place = numbers + sizeof(unsigned);
    begin_pool((size_t)(LAYERS * WIDTH + VOCABULARY) * WIDTH);
    CUdeviceptr table = new_noise(VOCABULARY * WIDTH, 1, 1);
    for (unsigned layer = 0; layer < LAYERS; layer++)
        weights[layer] = new_noise(WIDTH * WIDTH, 2 + layer, 0.2F);
    begin_pool((size_t)LAYERS * context * WIDTH);
    for (unsigned layer = 0; layer < LAYERS; layer++)
        caches[layer] = new_array((size_t)context * WIDTH);

    begin_timing();
    for (unsigned token = 0; token < option("tokens", 6); token++) {
        unsigned values[] = {(option("first", 0) + token) % VOCABULARY, token};
        CU(cuMemcpyHtoD(numbers, values, sizeof values));
        RUN("gather", WIDTH, &x, &table, &numbers, &width);
        for (unsigned layer = 0; layer < LAYERS; layer++) {
            gemm(by_columns(y, WIDTH), by_columns(weights[layer], WIDTH), by_columns(x, WIDTH),
                 (unsigned[]){WIDTH, 1, WIDTH}, 0, 1);
            RUN("scatter", WIDTH, &caches[layer], &y, &place, &width);
            RUN("attend", WIDTH, &x, &caches[layer], &place, &width);
        }
        print_checksum(x, WIDTH);
    }
    end_timing();
}

/* A simulation that saves its field now and then, and reads the snapshots back in reverse. */
void run_snapshots(void)
{
    enum { SNAPSHOTS = 16, COUNT = 12000, EVERY = 24 };
    CUdeviceptr field = new_noise(COUNT, 1, 1), force = new_noise(COUNT, 2, 1);
    CUdeviceptr image = new_noise(COUNT, 3, 1), saved[SNAPSHOTS];
    begin_pool((size_t)SNAPSHOTS * COUNT);
    for (unsigned i = 0; i < SNAPSHOTS; i++)
        saved[i] = new_array(COUNT);
    begin_timing();
    for (unsigned i = 0; i < 2 * SNAPSHOTS; i++) {
        for (unsigned step = 0; step < EVERY; step++)
            RUN("triad", COUNT, &field, &field, &force, FLOAT(0.01F), UNSIGNED(COUNT));
        if (i < SNAPSHOTS)
            RUN("triad", COUNT, &saved[i], &field, &force, FLOAT(0), UNSIGNED(COUNT));
        else
            RUN("triad", COUNT, &image, &image, &saved[2 * SNAPSHOTS - 1 - i], FLOAT(1),
                UNSIGNED(COUNT));
    }
    end_timing();
    print_checksum(image, COUNT);
}

/* A blocked Cholesky factorisation. As a pool it is one matrix with a leading dimension. */
void run_factor(void)
{
    enum { PANELS = 12 };
    unsigned width = option("width", 48), side = PANELS * width, leading = side + 8;
    CUdeviceptr panels[PANELS];
    begin_pool((size_t)leading * side);
    for (unsigned j = 0; j < PANELS; j++) {
        panels[j] = new_noise(leading * width, j, 1);
        CUdeviceptr diagonal = panels[j] + sizeof(float) * j * width;
        RUN("add_diagonal", width, &diagonal, &width, &leading, FLOAT((float)side));
    }
    begin_timing();
    for (unsigned j = 0; j < PANELS; j++) {
        unsigned rows = side - j * width;
        size_t down = sizeof(float) * j * width;
        CUdeviceptr diagonal = panels[j] + down;
        for (unsigned k = 0; k < j; k++)
            gemm(by_columns(diagonal, leading), by_columns(panels[k] + down, leading),
                 transposed(panels[k] + down, leading), (unsigned[]){rows, width, width}, 1, -1);
        RUN("factor_panel", 1, &diagonal, &rows, &width, &leading);
    }
    end_timing();
    print_checksum(panels[PANELS - 1], (size_t)leading * width);
}

/* Gradient descent on a stack of linear layers, which keeps each activation for the way back. */
void run_train(void)
{
    enum { LAYERS = 12, WIDTH = 64, BATCH = 64, FLOATS = WIDTH * BATCH };
    const unsigned forward[] = {WIDTH, BATCH, WIDTH}, update[] = {WIDTH, WIDTH, BATCH};
    CUdeviceptr weights[LAYERS], values[LAYERS + 1], gradients[2];
    begin_pool((size_t)LAYERS * WIDTH * WIDTH + (size_t)(LAYERS + 3) * FLOATS);
    for (unsigned layer = 0; layer < LAYERS; layer++)
        weights[layer] = new_noise(WIDTH * WIDTH, layer, 0.1F);
    values[0] = new_noise(FLOATS, LAYERS, 1);
    for (unsigned layer = 1; layer <= LAYERS; layer++)
        values[layer] = new_array(FLOATS);
    gradients[0] = new_array(FLOATS);
    gradients[1] = new_array(FLOATS);

    begin_timing();
    for (unsigned turn = 0; turn < option("turns", 3); turn++) {
        for (unsigned layer = 0; layer < LAYERS; layer++)
            gemm(by_columns(values[layer + 1], WIDTH), by_columns(weights[layer], WIDTH),
                 by_columns(values[layer], WIDTH), forward, 0, 1);
        CUdeviceptr gradient = values[LAYERS];
        for (unsigned layer = LAYERS; layer-- > 0; gradient = gradients[layer % 2]) {
            gemm(by_columns(gradients[layer % 2], WIDTH), transposed(weights[layer], WIDTH),
                 by_columns(gradient, WIDTH), forward, 0, 1);
            gemm(by_columns(weights[layer], WIDTH), by_columns(gradient, WIDTH),
                 transposed(values[layer], WIDTH), update, 1, -1e-4F);
        }
    }
    end_timing();
    print_checksum(weights[0], (size_t)WIDTH * WIDTH);
}
