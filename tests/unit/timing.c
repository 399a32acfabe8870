#include "launcher/attribute.h"
#include "unit.h"

static void add(struct attribution *attribution, uint32_t call, uint64_t start, uint64_t end,
                enum trace_work work)
{
    attribution_add_activity(attribution, &(struct trace_activity){start, end, call, work});
}

START_TEST(a_step_spans_all_its_records_but_the_shims)
{
    struct attribution attribution = {0};
    struct timing timings[1] = {0};
    attribution_add_call(&attribution, 9, 0);
    attribution_add_call(&attribution, 7, 0);
    attribution_add_call(&attribution, 7, 0);
    add(&attribution, 9, 30, 40, WORK_TRANSFER);
    add(&attribution, 7, 40, 45, WORK_OF_SHIM);
    add(&attribution, 7, 10, 20, WORK_TRANSFER);
    add(&attribution, 8, 50, 60, WORK_KERNEL);
    ck_assert_uint_eq(attribution_finish(&attribution, timings), 1);
    ck_assert_uint_eq(timings[0].start, 10);
    ck_assert_uint_eq(timings[0].end, 40);
    ck_assert_uint_eq(timings[0].own_end, 45);
}

START_TEST(steps_that_share_a_call_get_its_records_in_order)
{
    struct attribution attribution = {0};
    struct timing timings[3] = {0};
    for (uint32_t step = 3; step--;)
        attribution_add_call(&attribution, 5, step);
    add(&attribution, 5, 50, 80, WORK_KERNEL);
    add(&attribution, 5, 20, 22, WORK_OF_SHIM);
    add(&attribution, 5, 10, 20, WORK_KERNEL);
    add(&attribution, 5, 5, 6, WORK_OF_SHIM);
    add(&attribution, 5, 25, 45, WORK_TRANSFER);
    attribution_finish(&attribution, timings);
    ck_assert_uint_eq(timings[0].end - timings[0].start, 10);
    ck_assert_uint_eq(timings[0].own_end, 22);
    ck_assert_uint_eq(timings[1].end - timings[1].start, 20);
    ck_assert_uint_eq(timings[2].end - timings[2].start, 30);
}

START_TEST(shared_time_counts_once_and_only_the_programs_delay_is_idle)
{
    const struct timing timings[] = {
        {.resumed = 0, .entered = 0, .called = 0, .start = 0, .end = 100},
        /* In another stream, half beside the first. */
        {.resumed = 1, .entered = 2, .called = 3, .start = 50, .end = 150, .own_end = 160},
        /* The program thinks for 40 after the digest, and the pager then takes 800. */
        {.resumed = 4, .entered = 200, .called = 1000, .start = 1005, .end = 1100},
    };
    struct step steps[3] = {0};
    timing_apply(timings, &(struct profile){.steps = steps, .step_count = 3});
    ck_assert_double_eq(steps[0].ns, 100);
    ck_assert_double_eq(steps[1].ns, 50);
    ck_assert_double_eq(steps[1].idle_ns, 0);
    ck_assert_double_eq(steps[2].ns, 95);
    ck_assert_double_eq(steps[2].idle_ns, 45);
}

START_TEST(waiting_for_the_shims_work_is_not_idle)
{
    struct timing timings[] = {
        /* Behind a scan, behind a clear, and behind nothing. */
        {.entered = 10, .called = 0, .start = 500, .end = 600},
        {.entered = 610, .called = 610, .start = 90000, .end = 90100},
        {.entered = 90110, .called = 90110, .start = 90115, .end = 90200},
    };
    struct step steps[3] = {0};
    for (size_t count = 1; count <= 3; count++) {
        timing_apply(timings, &(struct profile){.steps = steps, .step_count = count});
        for (size_t i = 0; i < count; i++)
            ck_assert_double_eq(steps[i].idle_ns, count < 3 ? 10 : 15);
    }
}

START_TEST(a_copy_in_pieces_takes_only_their_time)
{
    struct attribution attribution = {0};
    struct timing timings[1] = {0};
    attribution_add_call(&attribution, 1, 0);
    attribution_add_call(&attribution, 2, 0);
    add(&attribution, 1, 10, 20, WORK_TRANSFER);
    add(&attribution, 2, 70, 85, WORK_TRANSFER);
    attribution_finish(&attribution, timings);
    struct step step = {.kind = STEP_TO_HOST};
    timing_apply(timings, &(struct profile){.steps = &step, .step_count = 1});
    ck_assert_double_eq(step.ns, 25);
}

int main(void)
{
    TCase *cases = tcase_create("timing");
    tcase_add_test(cases, a_step_spans_all_its_records_but_the_shims);
    tcase_add_test(cases, steps_that_share_a_call_get_its_records_in_order);
    tcase_add_test(cases, shared_time_counts_once_and_only_the_programs_delay_is_idle);
    tcase_add_test(cases, waiting_for_the_shims_work_is_not_idle);
    tcase_add_test(cases, a_copy_in_pieces_takes_only_their_time);
    return unit_run("timing", cases);
}
