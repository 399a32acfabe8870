/* Programs that keep their data in managed memory. */
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "common.h"

static const cudaMemLocation host = {cudaMemLocationTypeHost, 0};
static const cudaMemLocation device = {cudaMemLocationTypeDevice, 0};

static void change_on_host(Array &array, Change change)
{
    array.expect(change);
    for (size_t i = 0; i < change.count; i++)
        change.apply_at(array.data, i);
}

static Array managed_array(size_t count)
{
    Word *data;
    CUDA(cudaMallocManaged(&data, count * sizeof *data));
    Array array(data, count);
    change_on_host(array, {count, (Word)count, true});
    return array;
}

/* The first plain=N of the arrays are plain, and the last plain_last=N. */
static bool is_plain(long index)
{
    return index < option("plain", 0) || index >= option("arrays", 8) - option("plain_last", 0);
}

static std::vector<Array> new_arrays()
{
    std::vector<Array> arrays;
    size_t blocks = option("blocks", 1);
    for (long i = 0; i < option("arrays", 8); i++)
        arrays.push_back(is_plain(i) ? Array::filled(blocks) : managed_array(blocks * words));
    return arrays;
}

static void check_on_host(const std::vector<Array> &arrays)
{
    CUDA(cudaDeviceSynchronize());
    for (size_t i = 0; i < arrays.size(); i++) {
        const Array &array = arrays[i];
        if (is_plain((long)i))
            array.verify();
        else
            array.compare({array.data, array.data + array.model.size()});
    }
}

/* With says=advice|parts|whole, the program places its memory itself. With waits=1, it goes on
 * until there is a file go-on. With part=N, kernels touch only the first Nth of each array. With
 * syncs=1, it waits for each kernel. */
static void sweep()
{
    std::vector<Array> arrays = new_arrays();
    for (Array &array : arrays) {
        if (option_is("says", "advice"))
            CUDA(cudaMemAdvise(array.data, array.bytes(), cudaMemAdviseSetPreferredLocation, host));
        if (option_is("says", "parts"))
            CUDA(cudaMemPrefetchAsync(array.data, array.bytes() / 2, device, 0, 0));
    }
    Array small = managed_array(1);
    for (int turn = 0; turn < 6; turn++) {
        if (option("waits", 0) && access("go-on", F_OK) != 0) {
            CUDA(cudaDeviceSynchronize());
            usleep(2000);
            turn = 0;
        }
        for (Array &array : arrays) {
            if (option("small", 0))
                small.stir();
            Change change = array.stirring();
            change.count /= option("part", 1);
            CUDA(LAUNCH(update, 0, array.data, array.expect(change)));
            if (option("syncs", 0))
                CUDA(cudaDeviceSynchronize());
            if (option_is("says", "whole"))
                CUDA(cudaMemPrefetchAsync(array.data, array.bytes(), host, 0, 0));
        }
    }
    check_on_host(arrays);
}

/* The arrays are reached through a managed table of table=BYTES, which the host fills. */
static void linked()
{
    std::vector<Array> arrays = new_arrays();
    Word **table;
    size_t bytes = option("table", block), last = bytes / sizeof *table - 1;
    CUDA(cudaMallocManaged(&table, bytes));
    memset(table, 0, bytes);
    arrays[0].stir();
    for (int turn = 0; turn < 2; turn++) {
        for (Array &array : arrays) {
            CUDA(cudaDeviceSynchronize());
            table[last] = array.data;
            CUDA(LAUNCH(follow, 0, table, last, array.expect(array.stirring())));
        }
    }
    check_on_host(arrays);
}

/* What should leave the device is held by work that waits for the calls that need its room. */
static void gated()
{
    std::vector<Array> arrays = new_arrays();
    cudaStream_t held = new_stream(), free = new_stream();
    arrays[0].stir(held);
    Gate gate(held);
    for (size_t i = 0; i < arrays.size(); i++)
        arrays[i].stir(i < room ? held : free);
    CUDA(cudaStreamSynchronize(free));
    gate.open_and_wait();
    check_on_host(arrays);
}

/* Memory that never moves is allocated once managed pages have filled the card. */
static void crowded()
{
    Array array = managed_array(16 * words);
    CUDA(cudaMemAdvise(array.data, array.bytes(), cudaMemAdviseSetPreferredLocation, device));
    array.stir();
    CUDA(cudaDeviceSynchronize());
    for (int i = 0; i < 32; i++)
        allocate<Word>(words / 32);
    crowd_out();
    array.verify();
}

static void reset()
{
    sweep();
    CUDA(cudaDeviceReset());
    sweep();
}

/* Once the second device has used them, the first's work moves nothing. */
static void two_devices()
{
    std::vector<Array> arrays = new_arrays();
    for (int turn = 0; turn < 4; turn++) {
        CUDA(cudaSetDevice(turn == 0));
        for (Array &array : arrays)
            array.stir();
        CUDA(cudaDeviceSynchronize());
    }
    check_on_host(arrays);
}

extern "C" __global__ void await_flag(volatile Word *flag)
{
    while (!*flag)
        continue;
}

/* The first plain allocation is on the second device. With spins=1, a kernel on the first waits for
 * the host meanwhile. */
static void turns_away()
{
    Array array = managed_array(6 * words), flag = managed_array(1);
    array.stir();
    CUDA(cudaDeviceSynchronize());
    *flag.data = 0;
    if (option("spins", 0))
        CUDA(LAUNCH_ONE(await_flag, new_stream(), flag.data));
    CUDA(cudaSetDevice(1));
    allocate<Word>(words);
    *(volatile Word *)flag.data = 1;
    CUDA(cudaSetDevice(0));
    CUDA(cudaDeviceSynchronize());
    array.stir();
    array.verify();
}

/* One thread's random program. Its arrays come from program=N, and its steps from input=N too. */
class Shuffle
{
    struct Item {
        Array array;
        bool managed;
        cudaStream_t stream;
    } items[8];
    std::mt19937 random;
    cudaStream_t streams[2] = {new_stream(), new_stream()};
    Word **table;

    size_t below(size_t count)
    {
        return random() % count;
    }

    Change any_change(const Item &item, bool overwrites = false)
    {
        return {item.array.model.size(), (Word)random(), overwrites};
    }

    void create(Item &item)
    {
        size_t count = (1 + below(2)) * words - below(2) * below(words / 2);
        item.managed = below(3);
        item.stream = streams[0];
        item.array = item.managed ? managed_array(count) : Array(allocate<Word>(count), count);
        if (!item.managed)
            CUDA(LAUNCH(update, item.stream, item.array.data,
                        item.array.expect(any_change(item, true))));
    }

    /* Its next work is in STREAM. */
    Array &take(Item &item, cudaStream_t stream)
    {
        if (item.stream != stream)
            CUDA(cudaStreamSynchronize(item.stream));
        item.stream = stream;
        return item.array;
    }

    void copy(Array &to, const Array &from, cudaStream_t stream)
    {
        size_t most = std::min(to.model.size(), from.model.size());
        size_t count = 1 + below(most), at = below(most - count + 1);
        CUDA(cudaMemcpyAsync(to.data + at, from.data, count * sizeof(Word), cudaMemcpyDefault,
                             stream));
        std::copy_n(from.model.begin(), count, to.model.begin() + at);
    }

    void act_on_managed(Item &item, cudaStream_t stream)
    {
        Array &array = item.array;
        size_t kind = below(12);
        if (kind == 0) {
            CUDA(cudaMemAdvise(array.data, array.bytes(), cudaMemAdviseSetAccessedBy, device));
        } else if (kind < 4) {
            CUDA(cudaMemPrefetchAsync(array.data, array.bytes() / (kind == 1 ? 2 : 1),
                                      below(2) ? host : device, 0, stream));
        } else {
            CUDA(cudaStreamSynchronize(stream));
            array.compare({array.data, array.data + array.model.size()});
            change_on_host(array, any_change(item));
        }
    }

    void step()
    {
        Item &item = items[below(8)], &other = items[below(8)];
        cudaStream_t stream = streams[below(4) == 0];
        Array &array = take(item, stream);
        size_t kind = below(16);
        if (kind == 0) {
            array.verify(stream);
            CUDA(cudaFree(array.data));
            create(item);
        } else if (kind == 1) {
            size_t count = 1 + below(array.model.size());
            CUDA(cudaMemsetAsync(array.data, 0, count * sizeof(Word), stream));
            std::fill_n(array.model.begin(), count, 0);
        } else if (kind < 4 && &item != &other) {
            copy(array, take(other, stream), stream);
        } else if (kind < 6) {
            table[0] = array.data;
            CUDA(LAUNCH(follow, stream, table, 0, array.expect(any_change(item))));
            CUDA(cudaStreamSynchronize(stream));
        } else if (kind < 10 && item.managed) {
            act_on_managed(item, stream);
        } else if (kind == 10 && option("threads", 1) == 1) {
            cudaGraphExec_t graph = instantiate(capture([&](cudaStream_t captured) {
                CUDA(LAUNCH(update, captured, array.data, array.expect(any_change(item))));
            }));
            CUDA(cudaGraphLaunch(graph, stream));
            CUDA(cudaGraphExecDestroy(graph));
        } else {
            CUDA(LAUNCH(update, stream, array.data, array.expect(any_change(item))));
        }
    }

  public:
    void run(long thread)
    {
        random.seed(100 * option("program", 1) + thread);
        CUDA(cudaMallocManaged(&table, block));
        memset(table, 0, block);
        for (Item &item : items)
            create(item);
        random.seed(random() + option("input", 1));
        for (int i = 0; i < 150; i++)
            step();
        for (Item &item : items)
            item.array.verify(item.stream);
    }
};

static void shuffle()
{
    std::vector<std::thread> threads;
    for (long i = 0; i < option("threads", 1); i++)
        threads.emplace_back([i] { Shuffle().run(i); });
    for (std::thread &thread : threads)
        thread.join();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"sweep", sweep},
                         {"linked", linked},
                         {"gated", gated},
                         {"crowded", crowded},
                         {"reset", reset},
                         {"two-devices", two_devices},
                         {"turns-away", turns_away},
                         {"shuffle", shuffle}});
}
