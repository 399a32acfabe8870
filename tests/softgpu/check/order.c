/* The order of work, and the virtual clock. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "fixture.h"

#define ROUNDS 20

/* Uploads 1 in one stream and adds 1 to it in another. */
static uint32_t upload_and_add(bool ordered)
{
    CUstream copies = new_stream(), kernels = new_stream();
    CUdeviceptr input = new_word(0), output = new_word(0);
    uint32_t *host = new_pinned();
    CUevent arrived = new_event();
    *host = 1;
    /* A wait before the record waits for nothing. */
    CU(cuStreamWaitEvent(kernels, arrived, 0));
    CU(cuMemcpyHtoDAsync(input, host, GRANULE, copies));
    CU(cuEventRecord(arrived, copies));
    if (ordered)
        CU(cuStreamWaitEvent(kernels, arrived, 0));
    add(kernels, output, input, 1);
    CU(cuStreamSynchronize(kernels));
    return read_word(output);
}

START_TEST(a_missing_wait_gives_wrong_bytes)
{
    start(_i);
    ck_assert_uint_eq(upload_and_add(false), 1);
}

START_TEST(a_wait_gives_right_bytes_with_every_seed)
{
    start(_i);
    for (int round = 0; round < 4; round++)
        ck_assert_uint_eq(upload_and_add(true), 2);
}

START_TEST(the_legacy_stream_orders_blocking_streams_alone)
{
    start(1);
    CUdeviceptr word = new_word(0), stray = new_word(0);
    CUstream blocking;
    CU(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    add(new_stream(), stray, stray, 1);
    add(blocking, word, word, 1);
    CU(cuStreamDestroy(blocking));
    add(NULL, word, word, 10);
    add(CU_STREAM_PER_THREAD, word, word, 100);
    ck_assert_uint_eq(read_word(word), 111);
    ck_assert_uint_eq(read_word(stray), 0);
}

START_TEST(a_pageable_upload_returns_before_it_lands)
{
    start(1);
    CUdeviceptr input = new_word(0), output = new_word(0);
    CUstream unrelated = new_stream();
    uint32_t host = 5;
    CU(cuMemcpyHtoD(input, &host, sizeof host));
    host = 6;
    add(unrelated, output, input, 1);
    CU(cuStreamSynchronize(unrelated));
    ck_assert_uint_eq(read_word(output), 1);
    ck_assert_uint_eq(read_word(input), host - 1);
}

static sem_t signal_to_main, signal_to_helper;
static atomic_int result_in_host_function;

static void call_back(void *unused)
{
    (void)unused;
    result_in_host_function = (int)cuCtxSynchronize();
    sem_post(&signal_to_main);
}

START_TEST(work_goes_on_however_the_program_waits)
{
    start(1);
    CUdeviceptr word = new_word(0);
    sem_init(&signal_to_main, 0, 0);
    add(NULL, word, word, 1);
    CU(cuLaunchHostFunc(NULL, call_back, NULL));
    CUevent done = mark(NULL);
    if (_i == 0)
        sem_wait(&signal_to_main);
    while (_i == 1 && cuEventQuery(done) == CUDA_ERROR_NOT_READY)
        continue;
    while (_i == 2 && !result_in_host_function)
        continue;
    EXPECT(NOT_PERMITTED, result_in_host_function);
}

START_TEST(a_stream_waits_for_a_value)
{
    start(_i);
    CUstream waiter = new_stream(), writer = new_stream();
    CUdeviceptr flag = new_word(0), word = new_word(0);
    CU(cuStreamWaitValue32(waiter, flag, 3, CU_STREAM_WAIT_VALUE_GEQ));
    add(waiter, word, flag, 1);
    CU(cuStreamWriteValue32(writer, flag, 2, 0));
    add(writer, word, word, 50);
    CU(cuStreamWriteValue32(writer, flag, 7, 0));
    CU(cuStreamSynchronize(waiter));
    ck_assert_uint_eq(read_word(word), 8);
}

START_TEST(three_engines_overlap_and_each_takes_turns)
{
    start(0);
    CUdeviceptr word = new_word(0), in = new_word(0), out = new_word(0);
    uint32_t *source = new_pinned(), *target = new_pinned();
    float milliseconds;
    CUevent begun = mark(NULL);
    for (int turn = 0; turn < 3; turn++) {
        add(new_stream(), word, word, 1);
        CU(cuMemcpyHtoDAsync(in, source, GRANULE, new_stream()));
        CU(cuMemcpyDtoHAsync(target, out, GRANULE, new_stream()));
    }
    CU(cuCtxSynchronize());
    CU(cuEventElapsedTime(&milliseconds, begun, mark(NULL)));
    ck_assert_float_eq(milliseconds, 3);
}

START_TEST(with_one_connection_a_record_queues_behind_other_streams_kernels)
{
    set_number("CUDA_DEVICE_MAX_CONNECTIONS", _i ? 1 : 8);
    start(0);
    CUdeviceptr word = new_word(0);
    uint64_t begun = virtual_ns();
    add(new_stream(), word, word, 1);
    CU(cuEventSynchronize(mark(new_stream())));
    ck_assert_int_eq(virtual_ns() > begun, _i);
}

static void *change_access_on_request(void *address)
{
    for (int round = 0; round < ROUNDS; round++) {
        sem_wait(&signal_to_helper);
        for (volatile int work = 0; work < 100000; work++)
            continue;
        CU(set_access(*(CUdeviceptr *)address, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
        sem_post(&signal_to_main);
    }
    return NULL;
}

/* The threads hand over outside the driver while it has a long kernel that it could jump to. */
START_TEST(host_work_and_hand_overs_take_no_time)
{
    setenv("SOFTGPU_ACCESS", "10us", true);
    start(0);
    CUdeviceptr address = new_mapping(CU_MEM_ACCESS_FLAGS_PROT_READ), word = new_word(0);
    pthread_t helper;
    sem_init(&signal_to_main, 0, 0);
    sem_init(&signal_to_helper, 0, 0);
    ck_assert_int_eq(pthread_create(&helper, NULL, change_access_on_request, &address), 0);
    uint64_t begun = virtual_ns();
    add(NULL, word, word, 1);
    for (int round = 0; round < ROUNDS; round++) {
        sem_post(&signal_to_helper);
        sem_wait(&signal_to_main);
    }
    ck_assert_uint_eq(virtual_ns() - begun, ROUNDS * 10000UL);
    pthread_join(helper, NULL);
}

void add_order_tests(TCase *cases)
{
    tcase_add_loop_test(cases, a_missing_wait_gives_wrong_bytes, 0, 2);
    tcase_add_loop_test(cases, a_wait_gives_right_bytes_with_every_seed, 0, 12);
    tcase_add_test(cases, the_legacy_stream_orders_blocking_streams_alone);
    tcase_add_test(cases, a_pageable_upload_returns_before_it_lands);
    tcase_add_loop_test(cases, work_goes_on_however_the_program_waits, 0, 3);
    tcase_add_loop_test(cases, a_stream_waits_for_a_value, 0, 3);
    tcase_add_test(cases, three_engines_overlap_and_each_takes_turns);
    tcase_add_loop_test(cases, with_one_connection_a_record_queues_behind_other_streams_kernels, 0,
                        2);
    tcase_add_test(cases, host_work_and_hand_overs_take_no_time);
}
