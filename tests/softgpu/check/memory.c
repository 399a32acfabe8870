/* Poison, faults, capacity and what the memory calls refuse. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

static size_t available(void)
{
    size_t bytes, total;
    CU(cuMemGetInfo(&bytes, &total));
    return bytes;
}

START_TEST(fresh_memory_is_poison)
{
    start(0);
    CUdeviceptr address = new_word(7);
    CU(cuMemFree(address));
    CU(cuMemAlloc(&address, GRANULE));
    ck_assert_uint_eq(read_word(address), POISON_WORD);
    ck_assert_uint_eq(read_word(new_mapping(READ_WRITE) + GRANULE - 4), POISON_WORD);
    ck_assert_uint_eq(*new_pinned(), POISON_WORD);
}

static CUdeviceptr unwritable(int kind)
{
    if (kind == 0)
        return reserve(GRANULE);
    if (kind <= 2)
        return new_mapping(kind == 1 ? CU_MEM_ACCESS_FLAGS_PROT_NONE : READ_ONLY);
    CUdeviceptr address = new_word(0);
    CU(cuMemFree(address));
    return address;
}

START_TEST(a_kernels_bad_write_is_a_lasting_fault)
{
    start(0);
    CUdeviceptr source = new_word(0);
    add(NULL, unwritable(_i), source, 1);
    expect_lasting_fault();
}

START_TEST(read_only_memory_can_be_read_but_not_copied_to)
{
    start(0);
    CUdeviceptr guarded = new_mapping(READ_ONLY), word = new_word(0);
    add(NULL, word, guarded, 1);
    ck_assert_uint_eq(read_word(word), POISON_WORD + 1);
    CU(cuMemcpyDtoD(guarded, word, 4));
    expect_lasting_fault();
}

START_TEST(unmap_waits_only_if_mapping_blocks)
{
    set_number("SOFTGPU_MAPPING_BLOCKS", _i / 2);
    start(_i % 2);
    CUdeviceptr address = new_mapping(READ_WRITE);
    add(NULL, address, address, 1);
    add(NULL, address, address, 1);
    CU(cuMemUnmap(address, GRANULE));
    if (_i / 2)
        CU(cuCtxSynchronize());
    else
        expect_lasting_fault();
}

START_TEST(an_unmap_under_a_running_kernel_is_a_fault)
{
    start(0);
    CUdeviceptr address = new_mapping(READ_WRITE), bystander = new_mapping(READ_WRITE);
    add(NULL, address, address, 1);
    CU(cuMemUnmap(bystander, GRANULE));
    EXPECT(NOT_READY, cuStreamQuery(NULL));
    CU(cuMemUnmap(address, GRANULE));
    expect_lasting_fault();
}

START_TEST(free_waits_for_users_and_perhaps_for_all)
{
    set_number("SOFTGPU_SYNC_ALL", _i);
    start(1);
    CUdeviceptr doomed = new_word(4), other = new_word(0), result = new_word(0);
    CUstream copies = new_stream();
    CU(cuMemcpyHtoDAsync(other, new_pinned(), GRANULE, copies));
    add(new_stream(), result, doomed, 1);
    CU(cuMemFree(doomed));
    ck_assert_int_eq(cuStreamQuery(copies), _i ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY);
    ck_assert_uint_eq(read_word(result), 5);
}

START_TEST(the_mapping_calls_refuse_misuse)
{
    start(0);
    CUdeviceptr range = reserve(4 * GRANULE);
    CUmemGenericAllocationHandle handle = new_handle(2 * GRANULE);
    EXPECT(NOT_SUPPORTED, cuMemMap(range, GRANULE, GRANULE, handle, 0));
    EXPECT(INVALID_VALUE, cuMemMap(range + 4096, 2 * GRANULE, 0, handle, 0));
    EXPECT(INVALID_VALUE, cuMemMap(range + 3 * GRANULE, 2 * GRANULE, 0, handle, 0));
    EXPECT(INVALID_VALUE, set_access(range, READ_WRITE));
    CU(cuMemMap(range, 2 * GRANULE, 0, handle, 0));
    EXPECT(INVALID_VALUE, cuMemMap(range + GRANULE, 2 * GRANULE, 0, handle, 0));
    EXPECT(INVALID_VALUE, cuMemUnmap(range, GRANULE));
    EXPECT(INVALID_VALUE, cuMemAddressFree(range, 4 * GRANULE));
    EXPECT(INVALID_VALUE, cuMemFree(range));
    EXPECT(INVALID_VALUE, cuIpcGetMemHandle(&(CUipcMemHandle){0}, range));
    EXPECT(INVALID_VALUE, cuMemsetD8(range, 0, 2 * GRANULE + 1));
    EXPECT(INVALID_VALUE, cuMemcpy(range, range + 2 * GRANULE, 4));
    EXPECT(NOT_FOUND, cuMemGetAddressRange(NULL, NULL, range + 2 * GRANULE));
}

START_TEST(aliases_share_a_handle_until_it_is_released_and_unmapped)
{
    start(0);
    size_t before = available();
    CUdeviceptr range = reserve(2 * GRANULE);
    CUmemGenericAllocationHandle handle = new_handle(GRANULE);
    for (size_t i = 0; i < 2; i++) {
        CU(cuMemMap(range + i * GRANULE, GRANULE, 0, handle, 0));
        CU(set_access(range + i * GRANULE, READ_WRITE));
    }
    CU(cuMemRelease(handle));
    EXPECT(INVALID_VALUE, cuMemRelease(handle));
    CU(cuMemsetD32(range, 9, 1));
    ck_assert_uint_eq(read_word(range + GRANULE), 9);
    ck_assert_uint_eq(available(), before - GRANULE);
    CU(cuMemUnmap(range, 2 * GRANULE));
    ck_assert_uint_eq(available(), before);
}

START_TEST(capacity_holds_and_a_reset_frees_all)
{
    set_number("SOFTGPU_CAPACITY", 5 * GRANULE);
    set_number("SOFTGPU_CONTEXT", GRANULE);
    set_number("SOFTGPU_HOST_CAPACITY", GRANULE);
    start(0);
    CUdeviceptr address;
    CU(cuMemAlloc(&address, 100));
    CU(cuMemAlloc(&address, 2 * GRANULE + 1));
    ck_assert_uint_eq(available(), 0);
    EXPECT(OUT_OF_MEMORY, cuMemAlloc(&address, GRANULE));
    new_pinned();
    EXPECT(OUT_OF_MEMORY, cuMemAllocHost(&(void *){0}, 1));
    CUstream stream = new_stream();
    CU(cuDevicePrimaryCtxReset(0));
    EXPECT(CONTEXT_IS_DESTROYED, cuMemAlloc(&address, 1));
    EXPECT(INVALID_HANDLE, cuStreamQuery(stream));
    CU(cuDevicePrimaryCtxRetain(&(CUcontext){0}, 0));
    ck_assert_uint_eq(available(), 4 * GRANULE);
}

START_TEST(pooled_memory_is_freed_in_stream_order)
{
    start(1);
    CUstream stream = new_stream();
    CUdeviceptr address, result = new_word(0);
    CU(cuMemAllocAsync(&address, GRANULE, stream));
    CU(cuMemsetD32Async(address, 3, 1, stream));
    add(stream, result, address, 1);
    CU(cuMemFreeAsync(address, stream));
    CU(cuStreamSynchronize(stream));
    ck_assert_uint_eq(read_word(result), 4);
    add(stream, result, address, 1);
    expect_lasting_fault();
}

START_TEST(a_pool_counts_its_memory_and_its_high_mark)
{
    start(0);
    CUmemoryPool pool;
    CUdeviceptr first, second;
    cuuint64_t used, high, zero = 0;
    CU(cuDeviceGetDefaultMemPool(&pool, 0));
    CU(cuMemAllocAsync(&first, 3 * GRANULE, NULL));
    CU(cuMemAllocAsync(&second, GRANULE, NULL));
    CU(cuMemFreeAsync(first, NULL));
    CU(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used));
    CU(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &high));
    ck_assert(used == GRANULE && high == 4 * GRANULE);
    EXPECT(INVALID_VALUE, cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &used));
    CU(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &zero));
    CU(cuMemPoolGetAttribute(pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &high));
    ck_assert_uint_eq(high, GRANULE);
}

START_TEST(a_reservation_lands_low_unless_its_hint_is_honoured)
{
    const CUdeviceptr hint = 0x7e8000000000, low = 0x302000000;
    set_number("SOFTGPU_HINTS", _i);
    start(0);
    CUdeviceptr first = reserve(GRANULE), hinted;
    CU(cuMemAddressReserve(&hinted, GRANULE, 0, hint, 0));
    ck_assert_int_eq(hinted == hint, _i);
#ifndef __SANITIZE_ADDRESS__
    ck_assert_uint_eq(first, low);
    ck_assert_uint_eq(hinted, _i ? hint : low + GRANULE);
#else
    ck_assert_uint_ge(first, low);
#endif
}

START_TEST(a_large_card_touches_only_written_pages)
{
    const size_t bytes = (size_t)8 << 30;
    setenv("SOFTGPU_CAPACITY", "80GiB", true);
    start(0);
    CUdeviceptr from, to;
    void *store;
    struct rusage usage;
    CU(cuMemAlloc(&from, bytes));
    CU(cuMemAlloc(&to, bytes));
    CU(cuMemAllocHost(&store, bytes));
    CU(cuMemsetD8(from, 0, bytes));
    CU(cuMemsetD32(from + bytes / 2 - 4, 7, 2));
    CU(cuMemsetD32(to + 100, 9, 1));
    CU(cuMemcpyDtoH(store, from, bytes));
    CU(cuMemcpyHtoD(to + 4, store, bytes - 4));
    ck_assert_uint_eq(read_word(to + 100), 0);
    ck_assert(read_word(to + bytes / 2) == 7 && read_word(to + bytes / 2 + 4) == 7);
    getrusage(RUSAGE_SELF, &usage);
    ck_assert_int_lt(usage.ru_maxrss, 512 * 1024L);
}

START_TEST(a_peer_needs_access)
{
    set_number("SOFTGPU_DEVICES", 2);
    start(0);
    CUdeviceptr word = new_word(1), mapping = new_mapping(READ_WRITE);
    CUcontext first, second;
    CU(cuCtxGetCurrent(&first));
    CU(cuCtxCreate(&second, NULL, 0, 1));
    CU(cuModuleLoadData(&module, kit_image()));
    add_function = kit_function(module, "add");
    if (_i) {
        CU(cuCtxEnablePeerAccess(first, 0));
        add(NULL, word, word, 1);
        ck_assert_uint_eq(read_word(word), 2);
    }
    add(NULL, word, _i ? mapping : word, 1);
    expect_lasting_fault();
}

static void borrow_and_add(int from_parent)
{
    CUipcMemHandle handle;
    CUdeviceptr shared, address;
    ck_assert_int_eq(read(from_parent, &handle, sizeof handle), sizeof handle);
    start(0);
    CU(cuIpcOpenMemHandle(&shared, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    add(NULL, shared, shared, 1);
    CU(cuIpcCloseMemHandle(shared));
    _exit(cuMemAlloc(&address, 2 * GRANULE) != CUDA_ERROR_OUT_OF_MEMORY);
}

START_TEST(processes_share_a_card_and_an_allocation)
{
    char card[] = "/tmp/softgpu-card-XXXXXX";
    int channel[2], status;
    ck_assert(mkstemp(card) >= 0 && pipe(channel) == 0);
    setenv("SOFTGPU_CARD", card, true);
    set_number("SOFTGPU_CAPACITY", 4 * GRANULE);
    set_number("SOFTGPU_CONTEXT", 0);
    if (fork() == 0)
        borrow_and_add(channel[0]);
    start(0);
    CUipcMemHandle handle;
    CUdeviceptr word = new_word(1);
    CU(cuIpcGetMemHandle(&handle, word));
    ck_assert_int_eq(write(channel[1], &handle, sizeof handle), sizeof handle);
    wait(&status);
    unlink(card);
    ck_assert_int_eq(status, 0);
    ck_assert_uint_eq(read_word(word), 2);
    ck_assert_uint_eq(available(), 2 * GRANULE);
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, void **device);
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *processes);

START_TEST(nvml_names_the_process_and_its_memory)
{
    set_number("SOFTGPU_CONTEXT", GRANULE);
    start(0);
    new_word(0);
    char bus_id[16];
    void *device;
    unsigned count = 1;
    struct {
        unsigned id;
        unsigned long long bytes, instances;
    } process;
    CU(cuDeviceGetPCIBusId(bus_id, sizeof bus_id, 0));
    ck_assert_int_eq(nvmlDeviceGetHandleByPciBusId_v2(bus_id, &device), 0);
    ck_assert_int_eq(nvmlDeviceGetComputeRunningProcesses_v3(device, &count, &process), 0);
    ck_assert_int_eq(process.id, getpid());
    /* The context, the word, and a granule for the module's variable. */
    ck_assert_uint_eq(process.bytes, 3 * GRANULE);
}

void add_memory_tests(TCase *cases)
{
    tcase_add_test(cases, fresh_memory_is_poison);
    tcase_add_loop_test(cases, a_kernels_bad_write_is_a_lasting_fault, 0, 4);
    tcase_add_test(cases, read_only_memory_can_be_read_but_not_copied_to);
    tcase_add_loop_test(cases, unmap_waits_only_if_mapping_blocks, 0, 4);
    tcase_add_test(cases, an_unmap_under_a_running_kernel_is_a_fault);
    tcase_add_loop_test(cases, free_waits_for_users_and_perhaps_for_all, 0, 2);
    tcase_add_test(cases, the_mapping_calls_refuse_misuse);
    tcase_add_test(cases, aliases_share_a_handle_until_it_is_released_and_unmapped);
    tcase_add_test(cases, capacity_holds_and_a_reset_frees_all);
    tcase_add_test(cases, pooled_memory_is_freed_in_stream_order);
    tcase_add_test(cases, a_pool_counts_its_memory_and_its_high_mark);
    tcase_add_loop_test(cases, a_reservation_lands_low_unless_its_hint_is_honoured, 0, 2);
    tcase_add_test(cases, a_large_card_touches_only_written_pages);
    tcase_add_loop_test(cases, a_peer_needs_access, 0, 2);
    tcase_add_test(cases, processes_share_a_card_and_an_allocation);
    tcase_add_test(cases, nvml_names_the_process_and_its_memory);
}
