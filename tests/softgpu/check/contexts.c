/* Green contexts, destroyed streams, and the end of a context. */
#define CUDA_ENABLE_DEPRECATED
#include "fixture.h"

static CUgreenCtx new_green(void)
{
    CUdevResource whole, half;
    CUdevResourceDesc descriptor;
    CUgreenCtx green;
    unsigned count = 1;
    CU(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    CU(cuDevSmResourceSplitByCount(&half, &count, &whole, NULL, 0, whole.sm.smCount / 2));
    CU(cuDevResourceGenerateDesc(&descriptor, &half, 1));
    CU(cuGreenCtxCreate(&green, descriptor, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    return green;
}

static CUstream new_green_stream(CUgreenCtx green)
{
    CUstream stream;
    CU(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

START_TEST(a_synchronize_or_a_free_waits_for_destroyed_and_green_streams)
{
    start(1);
    CUdeviceptr word = new_word(1), doomed = new_word(0);
    CUstream stream = _i / 2 ? new_green_stream(new_green()) : new_stream();
    add(stream, word, word, 1);
    CU(cuStreamDestroy(stream));
    ck_assert_uint_eq(read_word(word), 1);
    CU(_i % 2 ? cuCtxSynchronize() : cuMemFree(doomed));
    ck_assert_uint_eq(read_word(word), 2);
}

START_TEST(a_green_context_shares_memory_and_waits_for_its_own_work_alone)
{
    start(1);
    CUgreenCtx green = new_green();
    CUcontext context, found;
    CUdeviceptr outer = new_word(0), inner = new_word(0);
    CUstream outside = new_stream();
    add(outside, outer, outer, 1);
    CU(cuCtxFromGreenCtx(&context, green));
    CU(cuCtxPushCurrent(context));
    CUstream inside = new_stream();
    CU(cuStreamGetCtx(inside, &found));
    ck_assert_ptr_eq(found, context);
    add(inside, inner, inner, 5);
    CU(cuCtxSynchronize());
    ck_assert_uint_eq(read_word(inner), 5);
    EXPECT(NOT_READY, cuStreamQuery(outside));
    CU(cuGreenCtxDestroy(green));
    EXPECT(CONTEXT_IS_DESTROYED, cuCtxSynchronize());
}

START_TEST(an_event_orders_a_whole_green_context)
{
    start(_i);
    CUgreenCtx first = new_green(), second = new_green();
    CUstream producer = new_green_stream(first), consumer = new_green_stream(second);
    CUdeviceptr input = new_word(0), output = new_word(0);
    CUevent produced = new_event();
    add(producer, input, input, 1);
    CU(cuGreenCtxRecordEvent(first, produced));
    CU(cuGreenCtxWaitEvent(second, produced));
    add(consumer, output, input, 1);
    CU(cuStreamSynchronize(consumer));
    ck_assert_uint_eq(read_word(output), 2);
}

START_TEST(the_last_detach_destroys_a_context)
{
    start(0);
    CUcontext context, again;
    size_t before, after;
    CU(cuMemGetInfo(&before, NULL));
    CU(cuCtxCreate(&context, NULL, 0, 0));
    CU(cuCtxAttach(&again, 0));
    CUdeviceptr word = new_word(4);
    CU(cuCtxDetach(again));
    ck_assert_uint_eq(read_word(word), 4);
    CU(cuCtxDetach(context));
    CU(cuMemGetInfo(&after, NULL));
    ck_assert_uint_eq(after, before);
}

void add_context_tests(TCase *cases)
{
    tcase_add_loop_test(cases, a_synchronize_or_a_free_waits_for_destroyed_and_green_streams, 0, 4);
    tcase_add_test(cases, a_green_context_shares_memory_and_waits_for_its_own_work_alone);
    tcase_add_loop_test(cases, an_event_orders_a_whole_green_context, 0, 3);
    tcase_add_test(cases, the_last_detach_destroys_a_context);
}
