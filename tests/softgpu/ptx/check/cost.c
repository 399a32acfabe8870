/* A kernel's time on the default card. */
#include "suite.h"

#define BLOCKS 64
#define THREADS 256
#define EACH_THREAD(ns) ((double)BLOCKS * THREADS * (ns))

#define OWN_SECTOR "mov.u32 r0, %ctaid.x; mad.lo.u32 r0, r0, 256, id; mad.wide.u32 d0, r0, 32, out;"
#define TIMES_100(text)                                                                            \
    "mov.u32 r1, 0; again:" text "add.u32 r1, r1, 1; setp.lt.u32 p0, r1, 100; @p0 bra again;"

static const struct {
    const char *body;
    double ns;
} examples[] = {
    /* Instructions: two before the body, one in it, 100 rounds of three, and the return. */
    {TIMES_100(""), EACH_THREAD(304 / 10.0)},
    {TIMES_100("fma.rn.f32 r0, r0, r0, r0;"), EACH_THREAD(200 / 0.4)},
    {OWN_SECTOR "ld.global.u32 r0, [d0];", EACH_THREAD(32 / 1.56)},
    /* What is read again is cached, but writing it is traffic too. */
    {OWN_SECTOR "ld.global.u32 r0, [d0]; ld.u32 r0, [d0+4];", EACH_THREAD(32 / 1.56)},
    {OWN_SECTOR "ld.global.u32 r0, [d0]; st.u32 [d0], r0;", EACH_THREAD(64 / 1.56)},
    {"nanosleep.u32 700000;", 700000},
};

START_TEST(time_comes_from_what_a_kernel_did)
{
    start();
    CU(run(load("", examples[_i].body), BLOCKS, THREADS));
    ck_assert_double_eq_tol(last_run_ns(), examples[_i].ns, examples[_i].ns / 1000);
}

void add_cost_tests(TCase *cases)
{
    tcase_add_loop_test(cases, time_comes_from_what_a_kernel_did, 0, ARRAY_COUNT(examples));
}
