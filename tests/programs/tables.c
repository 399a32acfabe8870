/* Pointer tables as offloading compilers and libraries use them, and data that only looks like one.
 */
#include "observers.h"

#define RING_BYTES (1 << 20)

static CUdeviceptr buffers[MANY], source;

static void prepare(void)
{
    for (uint32_t i = 0; i < MANY; i++)
        buffers[i] = new_block(i);
    source = new_block(MANY);
}

static void print_all(void)
{
    CU(cuCtxSynchronize());
    for (uint32_t i = 0; i < MANY; i++)
        print_device("buffer", buffers[i], block);
}

/* Each launch is given two of the buffers through a table: a new one with fresh=1, and one that
 * kernels write with by=kernel. */
static void table_per_launch(void)
{
    prepare();
    CUdeviceptr table = ALLOCATE(TABLE_ENTRIES * sizeof *buffers);
    for (uint32_t turn = 0; turn < 2 * MANY; turn++) {
        CUdeviceptr targets[TABLE_ENTRIES] = {buffers[turn % MANY], buffers[(turn + 1) % MANY]};
        if (option("fresh", 0)) {
            CU(cuMemFree(table));
            table = ALLOCATE(sizeof targets);
        }
        if (!option_is("by", "kernel"))
            CU(cuMemcpyHtoD(table, targets, sizeof targets));
        for (size_t i = 0; option_is("by", "kernel") && i < TABLE_ENTRIES; i++)
            launch("store_pointer", NULL,
                   ARGUMENTS(&(CUdeviceptr){table + i * sizeof *targets}, &targets[i]));
        launch("through_table", NULL, ARGUMENTS(&table, &source, &words));
    }
    print_all();
}

/* A kernel copies words many times before the words that it copies are pointers. */
static void late_store(void)
{
    prepare();
    size_t size = option("large", 0) ? block : TABLE_ENTRIES * sizeof *buffers;
    CUdeviceptr table = ALLOCATE(size), small = ALLOCATE(sizeof small);
    for (int turn = 0; turn < 20; turn++) {
        launch("store_pointer", NULL, ARGUMENTS(&buffers[turn % MANY], &(CUdeviceptr){0}));
        launch("store_pointer", NULL, ARGUMENTS(&table, &small));
    }
    CU(cuCtxSynchronize());
    for (size_t i = 0; i < TABLE_ENTRIES; i++)
        launch("store_pointer", NULL,
               ARGUMENTS(&(CUdeviceptr){table + i * sizeof *buffers}, &buffers[i]));
    for (int turn = 0; turn < 2; turn++) {
        launch("through_table", NULL, ARGUMENTS(&table, &source, &words));
        crowd_out(NULL);
    }
    print_all();
}

/* The kernel is passed the start of a page-locked ring, and the table lies at its far end. */
static void ring(void)
{
    prepare();
    CUdeviceptr *ring = new_pinned(RING_BYTES);
    size_t first = RING_BYTES / sizeof *ring - TABLE_ENTRIES;
    memcpy(ring + first, buffers, TABLE_ENTRIES * sizeof *ring);
    crowd_out(NULL);
    launch("through_ring", NULL, ARGUMENTS(&ring, &first, &source, &words));
    print_all();
}

/* The table is written, in another stream, after the launch of the kernel that reads it. */
static void mailbox(void)
{
    prepare();
    CUstream reader = new_stream(CU_STREAM_NON_BLOCKING),
             writer = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr table = ALLOCATE(TABLE_ENTRIES * sizeof *buffers);
    gate_close(reader);
    launch("through_table", reader, ARGUMENTS(&table, &source, &words));
    CU(cuMemcpyHtoDAsync(table, buffers, TABLE_ENTRIES * sizeof *buffers, writer));
    CU(cuStreamSynchronize(writer));
    gate_open();
    crowd_out(writer);
    print_all();
}

/* Token ids, ignored labels and an iota, beside untouched buffers that span many gigabytes. */
static void integers(void)
{
    static int32_t data[3][1 << 16];
    uint32_t state = 1;
    for (uint64_t i = option("buffers", 40); i > 0; i--)
        (void)ALLOCATE(option("megabytes", 300) << 20);
    for (size_t i = 0; i < COUNT(*data); i++) {
        data[0][i] = (int32_t)draw(&state, 50257);
        data[1][i] = i % 2 ? (int32_t)(i / 2) : -100;
        data[2][i] = (int32_t)i;
    }
    size_t count = COUNT(*data);
    for (size_t kind = 0; kind < COUNT(data); kind++) {
        CUdeviceptr batch = ALLOCATE(sizeof *data);
        CU(cuMemcpyHtoD(batch, data[kind], sizeof *data));
        launch("mix", NULL, ARGUMENTS(&batch, &batch, &count, &state, &kernel_ns));
        print_device("batch", batch, sizeof *data);
    }
}

const struct scenario table_scenarios[] = {{"table-per-launch", table_per_launch, false},
                                           {"late-store", late_store, false},
                                           {"ring", ring, false},
                                           {"mailbox", mailbox, false},
                                           {"integers", integers, false},
                                           {0}};
