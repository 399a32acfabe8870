/* Which idle handles make a backing. Sizes are in granules. */
#include "rig.h"
#include "shim/memory/handle_pool.h"

#define MOST_IDLE 8

static const struct {
    uint64_t idle[MOST_IDLE], in_use, ceiling, size;
    int action;
    uint64_t sizes[MOST_IDLE]; /* to take, create or release */
} choices[] = {
    {{2, 4, 8}, 0, 14, 4, SUPPLY_TAKE, {4}},
    {{1, 2, 4, 8}, 0, 15, 7, SUPPLY_TAKE, {4, 2, 1}},
    /* With room, one new handle is better than a join that needs one anyway. */
    {{2}, 0, 100, 5, SUPPLY_CREATE, {5}},
    {{2}, 0, 5, 5, SUPPLY_CREATE, {3}},
    {{2, 8, 16}, 0, 26, 5, SUPPLY_RELEASE, {8}},
    {{4}, 8, 12, 5, SUPPLY_WAIT, {0}},
    /* Over the ceiling, an idle handle goes even though another fits. */
    {{4, 6}, 2, 8, 4, SUPPLY_RELEASE, {6}},
    {{3, 6}, 2, 9, 0, SUPPLY_RELEASE, {3}},
};

START_TEST(chooses)
{
    struct handle handles[MOST_IDLE] = {0};
    struct handle_pool pool = {0};
    for (size_t i = MOST_IDLE; i-- > 0;)
        if ((handles[i].size = choices[_i].idle[i]))
            handle_pool_give(&pool, &handles[i]);

    struct supply supply = handle_pool_choose(
        &pool, choices[_i].size, choices[_i].in_use + pool.idle_bytes, choices[_i].ceiling);
    ck_assert_int_eq(supply.action, choices[_i].action);
    uint64_t sizes[MOST_IDLE] = {supply.bytes};
    for (size_t i = 0; i < supply.count; i++)
        sizes[i] = pool.idle[supply.items[i]]->size;
    ck_assert_mem_eq(sizes, choices[_i].sizes, sizeof sizes);
    handle_pool_clear(&pool);
}
END_TEST

START_TEST(merges_handles_too_many_to_join)
{
    struct handle handles[64];
    struct handle_pool pool = {0};
    for (size_t i = 0; i < ARRAY_COUNT(handles); i++) {
        handles[i] = (struct handle){.size = 1};
        handle_pool_give(&pool, &handles[i]);
    }
    ck_assert_int_eq(handle_pool_choose(&pool, 48, 64, 64).action, SUPPLY_TAKE);
    struct supply supply;
    while ((supply = handle_pool_choose(&pool, 64, pool.idle_bytes, 64)).action == SUPPLY_RELEASE)
        handle_pool_take(&pool, &supply);
    ck_assert_int_eq(supply.action, SUPPLY_CREATE);
    ck_assert_uint_eq(supply.bytes, 17);
    handle_pool_give(&pool, &(struct handle){.size = 17});
    ck_assert_uint_eq(handle_pool_choose(&pool, 64, 64, 64).count, 48);
    handle_pool_clear(&pool);
}
END_TEST

START_TEST(merges_device_handles_that_are_often_joined)
{
    enum location location = _i ? AT_HOST : AT_DEVICE;
    struct handle handles[] = {{.size = 1, .location = location},
                               {.size = 3, .location = location}};
    struct handle_pool pool = {0};
    handle_pool_give(&pool, &handles[0]);
    handle_pool_give(&pool, &handles[1]);
    for (int turn = 0; turn < 16; turn++) {
        struct supply supply = handle_pool_choose(&pool, 4, 4, 4);
        ck_assert_int_eq(supply.action, SUPPLY_TAKE);
        handle_pool_give(&pool, handle_pool_take(&pool, &supply));
    }
    struct supply supply = handle_pool_choose(&pool, 4, 4, 4);
    ck_assert_int_eq(supply.action, location == AT_DEVICE ? SUPPLY_RELEASE : SUPPLY_TAKE);
    ck_assert_uint_eq(supply.count, 2);

    /* One that is of use alone stays. */
    supply = handle_pool_choose(&pool, 1, 4, 4);
    handle_pool_give(&pool, handle_pool_take(&pool, &supply));
    ck_assert_int_eq(handle_pool_choose(&pool, 4, 4, 4).action, SUPPLY_TAKE);
    handle_pool_clear(&pool);
}
END_TEST

START_TEST(keeps_a_handle_that_a_digest_still_reads)
{
    static struct tracked_stream digests;
    struct handle handle = {.size = 8, .digested = {&digests, 1}};
    struct handle_pool pool = {0};
    handle_pool_give(&pool, &handle);
    ck_assert_int_eq(handle_pool_choose(&pool, 4, 8, 8).action, SUPPLY_WAIT);
    digests.finished = 1;
    ck_assert_int_eq(handle_pool_choose(&pool, 4, 8, 8).action, SUPPLY_RELEASE);
    handle_pool_clear(&pool);
}
END_TEST

void add_pool_tests(TCase *cases)
{
    shim.granularity = 1;
    tcase_add_loop_test(cases, chooses, 0, ARRAY_COUNT(choices));
    tcase_add_test(cases, merges_handles_too_many_to_join);
    tcase_add_loop_test(cases, merges_device_handles_that_are_often_joined, 0, 2);
    tcase_add_test(cases, keeps_a_handle_that_a_digest_still_reads);
}
