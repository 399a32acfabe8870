/* Smooths a stack of fields with a five-point stencil, each drawn towards the one before it. Exits
 * 1 unless the device's answer is the host's. */
#include <stdio.h>
#include <string.h>

enum { FIELDS = 16, SIDE = 128, CELLS = SIDE * SIDE, SWEEPS = 3 };

static float fields[2][FIELDS][CELLS], scratch[CELLS];
static int on_device;

static void smooth(float *field, const float *below, float *next)
{
#pragma acc parallel loop collapse(2)                                                              \
    present(field[:CELLS], below[:CELLS], next[:CELLS]) if (on_device)
    for (int y = 1; y < SIDE - 1; y++) {
        for (int x = 1; x < SIDE - 1; x++) {
            int at = y * SIDE + x;
            float around = field[at - 1] + field[at + 1] + field[at - SIDE] + field[at + SIDE];
            next[at] = (around + field[at] + below[at]) / 6;
        }
    }
#pragma acc parallel loop collapse(2) present(field[:CELLS], next[:CELLS]) if (on_device)
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++)
            field[y * SIDE + x] = next[y * SIDE + x];
}

static int count_warm(const float *field)
{
    int count = 0;
#pragma acc parallel loop reduction(+ : count) present(field[:CELLS]) if (on_device)
    for (int at = 0; at < CELLS; at++)
        count += field[at] > 50;
    return count;
}

static long simulate(float stack[][CELLS])
{
    long warm = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int i = 0; i < FIELDS; i++) {
            smooth(stack[i], stack[(i + FIELDS - 1) % FIELDS], scratch);
            warm += count_warm(stack[i]);
        }
    }
    return warm;
}

int main(void)
{
    for (int i = 0; i < FIELDS; i++)
        for (int at = 0; at < CELLS; at++)
            fields[0][i][at] = fields[1][i][at] = (float)((at * 37 + i * 11) % 101);
    long expected = simulate(fields[0]);

    on_device = 1;
#pragma acc enter data create(scratch)
    for (int i = 0; i < FIELDS; i++) {
#pragma acc enter data copyin(fields [1:1] [i:1][:CELLS])
    }
    long warm = simulate(fields[1]);
    for (int i = 0; i < FIELDS; i++) {
#pragma acc exit data copyout(fields [1:1] [i:1][:CELLS])
    }

    printf("%ld warm cells, %.9g in the middle\n", warm, fields[1][0][CELLS / 2 + SIDE / 2]);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the very bits are to agree. */
    return warm != expected || memcmp(fields[0], fields[1], sizeof fields[0]) != 0;
}
