/* Threads that part, meet and wait for each other. */
#include "suite.h"

#define THREADS 80

/* BODY leaves a result in each thread's r0, and these are those of threads 1 and 70. */
static const struct {
    const char *declarations, *body;
    uint32_t early, late;
} examples[] = {
    {"", "shfl.sync.down.b32 r0, id, 7, 0x181f, -1;", 1, 70},
    {"", "shfl.sync.up.b32 r0|p0, id, 2, 0, -1; @!p0 mov.u32 r0, 99;", 99, 68},
    {"", "setp.lt.u32 p0, id, 66; vote.sync.ballot.b32 r0, !p0, -1;", 0, 0xfffc},
    {"", "shr.u32 r1, id, 2; match.any.sync.b32 r0, r1, -1;", 0xf, 0xf0},
    {"", "redux.sync.max.u32 r0, id, -1;", 31, 79},
    {"", "setp.lt.u32 p0, id, 50; bar.red.popc.u32 r0, 0, p0;", 50, 50},
    {"", "atom.inc.u32 r1, [out+4096], 6; bar.sync 0; ld.u32 r0, [out+4096];", 3, 3},
    /* Lane 0's address of a local variable leads each lane to its own. */
    {"",
     "{ .local .u32 own; st.local.u32 [own], id; cvta.local.u64 d1, own; mov.b64 {r1, r2}, d1;"
     "shfl.sync.idx.b32 r1, r1, 0, 31, -1; shfl.sync.idx.b32 r2, r2, 0, 31, -1;"
     "mov.b64 d1, {r1, r2}; ld.u32 r0, [d1]; }",
     1, 70},
    /* Threads that have ended do not hold a barrier up. */
    {".shared .u32 s;",
     "sub.u32 r1, id, 20; setp.lt.u32 p0, r1, 44; @p0 exit;"
     "setp.eq.u32 p0, id, 79; @p0 st.shared.u32 [s], 5; bar.sync 0; ld.shared.u32 r0, [s];",
     5, 5},
    /* The odd lanes come back from code that lies after the shuffle. */
    {"",
     "mov.u32 r1, 0; and.b32 r2, id, 1; setp.ne.u32 p0, r2, 0; @p0 bra far;"
     "back: shfl.sync.idx.b32 r0, r1, 3, 31, -1; bra end; far: mov.u32 r1, id; bra back; end:",
     3, 67},
    /* A lock whose holder is further on than the lanes that spin. */
    {"",
     "spin: atom.cas.b32 r1, [out+4096], 0, 1; setp.ne.u32 p0, r1, 0; @p0 bra spin;"
     "ld.u32 r1, [out+4100]; add.u32 r1, r1, 1; st.u32 [out+4100], r1; st.u32 [out+4096], 0;"
     "bar.sync 0; ld.u32 r0, [out+4100];",
     THREADS, THREADS},
    /* The first warp waits for the last. */
    {"",
     "setp.eq.u32 p0, id, 79; @p0 st.u32 [out+4096], 7;"
     "spin: ld.volatile.u32 r0, [out+4096]; setp.eq.u32 p0, r0, 0; @p0 bra spin;",
     7, 7},
    {".func (.param .u32 sum) triangle(.param .u32 n) { .reg .u32 a, b; .reg .pred p;"
     "ld.param.u32 a, [n]; mov.u32 b, 0; setp.eq.u32 p, a, 0; @p bra done;"
     "{ .param .u32 x, y; sub.u32 b, a, 1; st.param.u32 [x], b; call (y), triangle, (x);"
     "ld.param.u32 b, [y]; } done: add.u32 b, b, a; st.param.u32 [sum], b; ret; }",
     "call (r0), triangle, (id);", 1, 2485},
    {".func (.reg .u32 y) twice(.reg .u32 x) { add.u32 y, x, x; }"
     ".func (.reg .u32 y) next(.reg .u32 x) { add.u32 y, x, 1; }"
     ".global .u64 table[] = {twice, next};",
     "and.b32 r1, id, 1; mad.wide.u32 d1, r1, 8, table; ld.global.u64 d1, [d1];"
     "type: .callprototype (.reg .u32 _) _ (.reg .u32 _); call (r0), d1, (id), type;",
     2, 140},
};

START_TEST(threads_work_together)
{
    start();
    char body[1024];
    snprintf(body, sizeof body, "%s mad.wide.u32 d0, id, 8, out; st.u32 [d0], r0;",
             examples[_i].body);
    CU(run(load(examples[_i].declarations, body), 1, THREADS));
    ck_assert_uint_eq(buffer_word(1), examples[_i].early);
    ck_assert_uint_eq(buffer_word(70), examples[_i].late);
}

START_TEST(blocks_can_wait_for_later_ones)
{
    start();
    CU(run(load("", "red.add.u32 [out], 1;"
                    "spin: ld.volatile.u32 r0, [out]; setp.lt.u32 p0, r0, 640; @p0 bra spin;"),
           8, THREADS));
    ck_assert_uint_eq(buffer_word(0), 640);
}

void add_thread_tests(TCase *cases)
{
    tcase_add_test(cases, blocks_can_wait_for_later_ones);
    tcase_add_loop_test(cases, threads_work_together, 0, ARRAY_COUNT(examples));
}
