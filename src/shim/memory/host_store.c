#include "shim/memory/host_store.h"

#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct slab {
    char *memory;
    size_t pages;
    char *taken; /* a byte a page */
};

static struct {
    struct slab *slabs;
    size_t slab_count, slab_capacity;
    size_t free_pages;
    char *free_run; /* a chunk's worth of zeros, to search `taken` for */
    uint64_t bytes, limit;
    const char *limit_source;
} store;

/* The driver places pages as the calling thread's policy says, which is then put back. */
static CUresult lock_near_device(uint64_t bytes, void **memory)
{
    enum { NODES = 1024, WORD = 64 };
    uint64_t original[NODES / WORD], near[NODES / WORD] = {0};
    int node, mode;
    bool steer = driver.cuDeviceGetAttribute(&node, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID,
                                             shim.device) == CUDA_SUCCESS &&
                 node >= 0 && node < NODES &&
                 syscall(SYS_get_mempolicy, &mode, original, NODES, 0, 0) == 0 &&
                 mode == MPOL_DEFAULT;
    if (steer) {
        near[node / WORD] = (uint64_t)1 << node % WORD;
        syscall(SYS_set_mempolicy, MPOL_PREFERRED, near, NODES);
    }
    CUresult result = driver.cuMemHostAlloc(memory, bytes, 0);
    if (steer)
        syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0);
    return result;
}

static bool add_slab(void *memory, uint64_t bytes)
{
    struct slab slab = {memory, bytes / shim.granularity, calloc(bytes / shim.granularity, 1)};
    if (!slab.taken || !ARRAY_RESERVE(store.slabs, store.slab_capacity, store.slab_count + 1)) {
        free(slab.taken);
        return shim_have_memory(false);
    }
    store.slabs[store.slab_count++] = slab;
    store.free_pages += slab.pages;
    store.bytes += bytes;
    shim.stats->host = max_u64(shim.stats->host, store.bytes);
    return true;
}

bool host_store_start(uint64_t expected)
{
    store.limit = session_host_limit(shim.settings->host_limit, &store.limit_source) /
                  shim.granularity * shim.granularity;
    store.free_run = calloc(shim.chunk / shim.granularity, 1);
    if (!shim_have_memory(store.free_run))
        return false;
    expected = min_u64(round_up(expected, shim.granularity), store.limit);
    if (!expected)
        return true;

    void *memory;
    CUresult result = lock_near_device(expected, &memory);
    if (result == CUDA_SUCCESS)
        return add_slab(memory, expected);
    if (shim_fail(result))
        message("cannot page-lock the %s of host memory that the plan needs: %s",
                size_text(expected).text, driver_error_name(result));
    return false;
}

void host_store_stop(void)
{
    for (size_t i = 0; i < store.slab_count; i++)
        free(store.slabs[i].taken);
    free(store.slabs);
    free(store.free_run);
    memset(&store, 0, sizeof store);
}

uint64_t host_store_limit(const char **source)
{
    *source = store.limit_source;
    return store.limit;
}

bool host_store_grow(void)
{
    uint64_t bytes = round_up(max_u64(4 * shim.chunk, store.bytes / 8), shim.chunk);
    bytes = min_u64(bytes, store.limit - store.bytes);
    for (; bytes; bytes = bytes / 2 / shim.granularity * shim.granularity) {
        void *memory;
        shim_unlock();
        CUresult result = lock_near_device(bytes, &memory);
        shim_lock();
        if (result != CUDA_ERROR_OUT_OF_MEMORY)
            return shim_check(result, "cuMemHostAlloc") && add_slab(memory, bytes);
        store.limit_source = "the system";
    }
    store.limit = store.bytes;
    return false;
}

/* Takes up to WANTED pages in runs of RUN, and returns how many. */
static size_t take_runs(size_t run, size_t wanted, char **pages)
{
    size_t count = 0;
    for (const struct slab *slab = store.slabs; slab < store.slabs + store.slab_count; slab++) {
        char *at = slab->taken, *end = at + slab->pages;
        while (count < wanted && (at = memmem(at, (size_t)(end - at), store.free_run, run))) {
            for (size_t i = 0; i < run; i++, at++) {
                *at = true;
                pages[count++] = slab->memory + (size_t)(at - slab->taken) * shim.granularity;
            }
        }
    }
    return count;
}

char **host_store_take(uint64_t size)
{
    size_t count = size / shim.granularity;
    char **pages = count <= store.free_pages ? malloc(count * sizeof *pages) : NULL;
    if (!pages)
        return NULL;
    if (!take_runs(count, count, pages))
        take_runs(1, count, pages);
    store.free_pages -= count;
    return pages;
}

static const struct slab *slab_of(const char *page, size_t *index)
{
    const struct slab *slab = store.slabs;
    while ((*index = ((uintptr_t)page - (uintptr_t)slab->memory) / shim.granularity) >= slab->pages)
        slab++;
    return slab;
}

/* Two slabs may be neighbours, but the driver refuses a copy that spans them. */
size_t host_store_run(char *const *pages, size_t first, size_t count)
{
    size_t index, run = 1;
    const struct slab *slab = slab_of(pages[first], &index);
    while (first + run < count && index + run < slab->pages &&
           pages[first + run] == pages[first] + run * shim.granularity)
        run++;
    return run;
}

void host_store_give(char **pages, uint64_t size)
{
    size_t count = size / shim.granularity;
    for (size_t first = 0, run; first < count; first += run) {
        size_t index;
        const struct slab *slab = slab_of(pages[first], &index);
        run = host_store_run(pages, first, count);
        memset(slab->taken + index, false, run);
    }
    store.free_pages += count;
    free(pages);
}
