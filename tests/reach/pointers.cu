/* Kernels that reach memory which they are not passed. */
#include <cuda.h>

#include "common.h"

struct __attribute__((packed)) Record {
    char tag[3];
    Word *data;
};

struct __attribute__((packed)) Cursor {
    int count;
    Word *next;
};

static const uintptr_t KEY = 0xa5a5a5a5a5a5a5a5;

extern "C" {
/* For one block of threads. */
__global__ void consume(Word **table, size_t at, Change change)
{
    Word *data = table[at];
    __syncthreads();
    table[at] = nullptr;
    change.apply(data);
}

__global__ void store_packed(Record *record, Word *data)
{
    record->data = data;
}

__global__ void follow_packed(const Record *record, Change change)
{
    change.apply(record->data);
}

__global__ void take_packed(Record record, Change change)
{
    change.apply(record.data);
}

__global__ void index_from(Word *biased, ptrdiff_t first, Change change)
{
    change.apply(biased + first);
}

__global__ void follow_biased(Word *const *table, size_t at, Change change)
{
    change.apply(table[at] + change.count);
}

__global__ void follow_cursor(const Cursor *cursor, Change change)
{
    change.apply(cursor->next - 1);
}

__global__ void follow_texture(cudaTextureObject_t texture, int at, Change change)
{
    uint2 halves = tex1Dfetch<uint2>(texture, at);
    change.apply((Word *)((uintptr_t)halves.y << 32 | halves.x));
}

__global__ void skip_bytes(char *base, ptrdiff_t distance, Change change)
{
    change.apply((Word *)(base + distance));
}

__global__ void skip_narrow(char *base, int distance, Change change)
{
    change.apply((Word *)(base + distance));
}

struct Reference {
    char *base;
    ptrdiff_t distance;
};

__global__ void skip_member(Reference reference, Change change)
{
    change.apply((Word *)(reference.base + reference.distance));
}

struct References {
    char *base;
    ptrdiff_t sizes[64], distance;
};

__global__ void skip_last(References references, Change change)
{
    change.apply((Word *)(references.base + references.distance));
}

__global__ void skip_thrice(Reference reference, Change change)
{
    change.apply((Word *)(reference.base + 3 * reference.distance));
}

__global__ void follow_member(Reference reference, size_t at, Change change)
{
    change.apply(((Word **)(reference.base + reference.distance))[at]);
}

__global__ void ignore_member(Reference reference, Change change)
{
    change.apply((Word *)reference.base);
}

__global__ void decode(uintptr_t encoded, Change change)
{
    change.apply((Word *)(encoded ^ KEY));
}
}

static void copy_table(Word **to, Word **from, const Table &table)
{
    CUDA(cudaMemcpyAsync(to, from, (table.last + 1) * sizeof *to, cudaMemcpyDefault));
}

/* A table is written by=kernel|upload|host; or a kernel writes another, and it is copied on by=copy
 * within the device, or by=staging through page-locked memory. */
static void table()
{
    Table table, first;
    Word **staging = option_is("by", "staging") ? allocate_pinned<Word *>(table.last + 1) : nullptr;
    auto link = [&](Word *data) {
        if (option_is("by", "upload")) {
            table.upload(data);
        } else if (option_is("by", "host")) {
            CUDA(cudaDeviceSynchronize());
            table.entries[table.last] = data;
        } else if (option_is("by", "kernel")) {
            CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, data));
        } else {
            CUDA(LAUNCH_ONE(store, 0, first.entries, first.last, data));
            if (staging)
                copy_table(staging, first.entries, table);
            copy_table(table.entries, staging ? staging : first.entries, table);
        }
    };
    take_turns(link,
               [&](Change change) { CUDA(LAUNCH(follow, 0, table.entries, table.last, change)); });
}

/* The kernel is given the end of an uploaded table, or with before=1 the word before its start. */
static void beside()
{
    Table table;
    ptrdiff_t shift = option("before", 0) ? -1 : ptrdiff_t(table.last) + 1;
    take_turns([&](Word *data) { table.upload(data); },
               [&](Change change) {
                   CUDA(LAUNCH(follow, 0, table.entries + shift, table.last - shift, change));
               });
}

/* An uploaded array descriptor, whose origin lies a block before its array. */
static void described()
{
    Table table;
    take_turns(
        [&](Word *data) { table.upload((Word *)((uintptr_t)data - block)); },
        [&](Change change) { CUDA(LAUNCH(follow_biased, 0, table.entries, table.last, change)); });
}

/* An uploaded pointer that is neither aligned nor to its array's start. */
static void cursor()
{
    Cursor *stored = (Cursor *)allocate<Word>(words);
    take_turns(
        [&](Word *data) {
            Cursor cursor = {1, data + 1};
            CUDA(cudaMemcpy(stored, &cursor, sizeof cursor, cudaMemcpyHostToDevice));
        },
        [&](Change change) { CUDA(LAUNCH(follow_cursor, 0, stored, change)); });
}

/* A texture reads a table that is written by=upload|kernel. */
static void textured()
{
    Table table;
    cudaTextureObject_t texture = table.texture();
    take_turns(
        [&](Word *data) {
            if (option_is("by", "upload"))
                table.upload(data);
            else
                CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, data));
        },
        [&](Change change) { CUDA(LAUNCH(follow_texture, 0, texture, table.last, change)); });
}

/* A host function posts the pointer in page-locked memory. With staged=1 that is then uploaded. */
static void posted()
{
    static Word **mailbox = allocate_pinned<Word *>(1);
    Word **table = option("staged", 0) ? allocate<Word *>(1) : mailbox, *next;
    take_turns([&](Word *data) { next = data; },
               [&](Change change) {
                   CUDA(cudaLaunchHostFunc(
                       0, [](void *data) { *mailbox = (Word *)data; }, next));
                   if (table != mailbox)
                       CUDA(cudaMemcpyAsync(table, mailbox, sizeof next, cudaMemcpyDefault));
                   CUDA(LAUNCH(follow, 0, table, 0, change));
               });
}

/* No pointer is left to find once its reader has run. */
static void consumed()
{
    Table table;
    take_turns([&](Word *data) { CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, data)); },
               [&](Change change) {
                   consume<<<1, 128>>>(table.entries, table.last, change);
                   CUDA(cudaGetLastError());
               });
}

/* A pointer at an odd offset gets to the kernel by=argument|upload|kernel. */
static void packed()
{
    Record record = {}, *stored = allocate<Record>(1);
    auto link = [&](Word *data) {
        record.data = data;
        if (option_is("by", "upload"))
            CUDA(cudaMemcpy(stored, &record, sizeof record, cudaMemcpyHostToDevice));
        else if (option_is("by", "kernel"))
            CUDA(LAUNCH_ONE(store_packed, 0, stored, data));
    };
    take_turns(link, [&](Change change) {
        CUDA(option_is("by", "argument") ? LAUNCH(take_packed, 0, record, change)
                                         : LAUNCH(follow_packed, 0, stored, change));
    });
}

/* An array's indices start at so many blocks= and words=, as a rank's share of a global one does.
 */
static void biased()
{
    ptrdiff_t first = option("blocks", 0) * words + option("words", 0);
    Word *pointer;
    take_turns([&](Word *data) { pointer = (Word *)((uintptr_t)data - first * sizeof(Word)); },
               [&](Change change) { CUDA(LAUNCH(index_from, 0, pointer, first, change)); });
}

static References after_sizes(char *base, ptrdiff_t distance)
{
    References references = {base, {}, distance};
    for (ptrdiff_t &size : references.sizes)
        size = block;
    return references;
}

/* The kernel gets a pointer so many words= into one array, and how far another is from that
 * in=bytes|words, in bytes as a member of a structure or the last of many, or in a narrow integer.
 * With self=1 the distance is 0.
 */
static void distance()
{
    Array base = Array::filled();
    Word *from = base.data + option("words", 0);
    ptrdiff_t bytes;
    take_turns(
        [&](Word *data) {
            from = option("self", 0) ? data : from;
            bytes = (uintptr_t)data - (uintptr_t)from;
        },
        [&](Change change) {
            if (option_is("in", "member"))
                CUDA(LAUNCH(skip_member, 0, (Reference{(char *)from, bytes}), change));
            else if (option_is("in", "last"))
                CUDA(LAUNCH(skip_last, 0, after_sizes((char *)from, bytes), change));
            else if (option_is("in", "narrow"))
                CUDA(LAUNCH(skip_narrow, 0, (char *)from, (int)bytes, change));
            else if (option_is("in", "bytes"))
                CUDA(LAUNCH(skip_bytes, 0, (char *)from, bytes, change));
            else
                CUDA(LAUNCH(index_from, 0, from, bytes / (int)sizeof(Word), change));
        });
    base.verify();
}

/* A member is the stride of arrays that are evenly spaced; or with self=1, is 0. */
static void strided()
{
    Array arrays[4] = {Array::filled(), Array::filled(), Array::filled(), Array::filled()};
    ptrdiff_t stride = (char *)arrays[1].data - (char *)arrays[0].data;
    bool steps =
        !option("self", 0) && (char *)arrays[0].data + 3 * stride == (char *)arrays[3].data;
    Reference reference = {(char *)arrays[steps ? 0 : 3].data, steps ? stride : 0};
    for (int turn = 0; turn < 3; turn++) {
        crowd_out();
        CUDA(LAUNCH(skip_thrice, 0, reference, arrays[3].expect(arrays[3].stirring())));
    }
    for (const Array &array : arrays)
        array.verify();
}

/* A member leads from an array to an uploaded table; or with self=1, is 0. */
static void to_table()
{
    Array base = Array::filled();
    Table table;
    char *from = option("self", 0) ? (char *)table.entries : (char *)base.data;
    Reference reference = {from, (char *)table.entries - from};
    take_turns(
        [&](Word *data) { table.upload(data); },
        [&](Change change) { CUDA(LAUNCH(follow_member, 0, reference, table.last, change)); });
    base.verify();
}

/* A member that the kernel makes no use of once leads to another array, and otherwise nowhere. */
static void coincidence()
{
    Array other = Array::filled();
    int turn = 0;
    Word *target;
    take_turns([&](Word *data) { target = data; },
               [&](Change change) {
                   ptrdiff_t bytes = turn++ == option("turn", 0)
                                         ? (char *)other.data - (char *)target
                                         : 5 * block;
                   CUDA(LAUNCH(ignore_member, 0, (Reference{(char *)target, bytes}), change));
               });
    other.verify();
}

static void encoded()
{
    uintptr_t value;
    take_turns([&](Word *data) { value = (uintptr_t)data ^ KEY; },
               [&](Change change) { CUDA(LAUNCH(decode, 0, value, change)); });
}

/* The pointer is written by=host|upload after its reader was queued. With late=1 its array is
 * allocated only then, and with late=2 uploaded too. With pool=1 that is in stream order. */
static void gated()
{
    Table table;
    cudaStream_t stream = new_stream(), other = new_stream();
    long late = option("late", 0);
    /* Loading a kernel may wait for the device, and so for the gate. */
    cudaFuncAttributes attributes;
    CUDA(cudaFuncGetAttributes(&attributes, follow));

    std::vector<Array> arrays(option("turns", 2));
    for (Array &array : arrays) {
        if (!late)
            array = Array::filled();
        crowd_out();
        CUDA(cudaDeviceSynchronize());
        Change change = {words, 7, late == 1};
        Gate gate(stream);
        CUDA(LAUNCH(follow, stream, table.entries, table.last, change));
        if (option("pool", 0)) {
            array = Array(nullptr, words);
            CUDA(cudaMallocAsync(&array.data, block, other));
        } else if (late) {
            array = Array::unwritten();
        }
        if (late == 2) {
            array.expect(array.filling());
            array.upload(other);
        }
        if (option_is("by", "upload"))
            table.upload(array.data, other);
        else
            table.entries[table.last] = array.data;
        CUDA(cudaStreamSynchronize(other));
        gate.open_and_wait();
        array.expect(change);
    }
    crowd_out();
    for (const Array &array : arrays)
        array.verify();
}

/* Allocates while a kernel, and the free of its array, wait behind a gate. */
static void allocated()
{
    cudaStream_t stream = new_stream();
    Array first(nullptr, words);
    CUDA(cudaMallocAsync(&first.data, block, stream));
    first.fill(stream);
    CUDA(cudaStreamSynchronize(stream));
    Gate gate(stream);
    first.stir(stream);
    CUDA(cudaFreeAsync(first.data, stream));
    Array second(allocate<Word>(words + 100), words + 100);
    gate.open_and_wait();
    second.fill();
    crowd_out();
    second.verify();
}

/* Many small allocations while the device is full, and a kernel waits behind a gate. */
static void crowded()
{
    cudaStream_t stream = new_stream();
    Array waiting = Array::filled();
    crowd_out();
    CUDA(cudaDeviceSynchronize());
    Gate gate(stream);
    crowd_out(stream);
    std::vector<Array> small;
    for (size_t bytes = 0; bytes < 2 * block; bytes += block / 8)
        small.emplace_back(allocate<Word>(words / 8), words / 8);
    gate.open_and_wait();
    for (Array &array : small) {
        array.fill();
        array.verify();
    }
    waiting.verify();
}

static CUcontext other_context()
{
    CUcontext context;
    if (option_is("kind", "green")) {
        CUdevResource resource;
        CUdevResourceDesc description;
        CUgreenCtx green;
        CUDA(cuDeviceGetDevResource(0, &resource, CU_DEV_RESOURCE_TYPE_SM));
        CUDA(cuDevResourceGenerateDesc(&description, &resource, 1));
        CUDA(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
        CUDA(cuCtxFromGreenCtx(&context, green));
    } else {
        CUDA(cuCtxCreate(&context, nullptr, 0, 0));
        CUDA(cuCtxPopCurrent(nullptr));
    }
    return context;
}

/* The reader runs in a context of kind=second|green. */
static void context()
{
    Table table;
    CUcontext other = other_context();
    take_turns([&](Word *data) { CUDA(LAUNCH_ONE(store, 0, table.entries, table.last, data)); },
               [&](Change change) {
                   CUDA(cudaDeviceSynchronize());
                   CUDA(cuCtxPushCurrent(other));
                   CUDA(LAUNCH(follow, 0, table.entries, table.last, change));
                   CUDA(cudaStreamSynchronize(0));
                   CUDA(cuCtxPopCurrent(nullptr));
               });
}

/* Another context is the first to write a small allocation that has been used before. */
static void recycled()
{
    Array array(allocate<Word>(25), 25);
    array.fill();
    CUDA(cudaFree(array.data));
    array = Array(allocate<Word>(25), 25);
    CUDA(cuCtxPushCurrent(other_context()));
    CUDA(cuMemsetD32((CUdeviceptr)array.data, 42, 25));
    CUDA(cuStreamSynchronize(0));
    CUDA(cuCtxPopCurrent(nullptr));
    array.model.assign(25, 42);
    array.verify();
    crowd_out();
}

struct Link {
    Link *next;
    Word *data;
};

extern "C" __global__ void follow_links(const Link *link, Change change)
{
    while (link->next)
        link = link->next;
    change.apply(link->data);
}

/* The host builds a list of so many small links=, and the last leads to the array. */
static void linked()
{
    Link *last = allocate<Link>(1), *first = last;
    for (long count = 1; count < option("links", 2); count++) {
        Link link = {first, nullptr};
        first = allocate<Link>(1);
        CUDA(cudaMemcpy(first, &link, sizeof link, cudaMemcpyHostToDevice));
    }
    take_turns(
        [&](Word *data) {
            Link link = {nullptr, data};
            CUDA(cudaMemcpy(last, &link, sizeof link, cudaMemcpyHostToDevice));
        },
        [&](Change change) { CUDA(LAUNCH(follow_links, 0, first, change)); });
}

int main(int argc, char **argv)
{
    return run_scenario(
        argc, argv, {{"table", table},       {"beside", beside},       {"described", described},
                     {"cursor", cursor},     {"textured", textured},   {"posted", posted},
                     {"linked", linked},     {"allocated", allocated}, {"crowded", crowded},
                     {"recycled", recycled}, {"consumed", consumed},   {"packed", packed},
                     {"biased", biased},     {"distance", distance},   {"coincidence", coincidence},
                     {"strided", strided},   {"to-table", to_table},   {"encoded", encoded},
                     {"gated", gated},       {"context", context}});
}
