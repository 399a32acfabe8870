/* Single instructions, at the edges of what the PTX manual defines. */
#include "suite.h"

/* TEXT leaves its result in r0, or in d0 if it names that. */
static const struct {
    const char *text;
    uint64_t result;
} examples[] = {
    {"add.sat.s32 r0, 0x7fffffff, 1;", 0x7fffffff},
    {"add.s16x2 r0, 0x0001ffff, 0x00010001;", 0x00020000},
    {"mul.hi.s32 r0, -2, 3;", 0xffffffff},
    {"mul.hi.u64 d0, -1, -1;", 0xfffffffffffffffe},
    {"mul.hi.s64 d0, -2, 3;", (uint64_t)-1},
    {"mul.wide.s16 r0, -2, 3;", 0xfffffffa},
    {"mad.wide.s32 d0, -2, 3, 0x100000000;", 0xfffffffa},
    {"mad.hi.u32 r0, 0x80000000, 4, 1;", 3},
    {"mul24.lo.s32 r0, 0xffffff, 2;", 0xfffffffe},
    {"div.s32 r0, 0x80000000, -1;", 0x80000000},
    {"div.s64 d0, -7, 2;", (uint64_t)-3},
    {"rem.s32 r0, -7, 2;", 0xffffffff},
    {"div.u32 r0, 7, 0;", 0xffffffff},
    {"min.u32 r0, -1, 1;", 1},
    {"sad.u32 r0, 3, 10, 1;", 8},
    {"shl.b32 r0, 1, 32;", 0},
    {"shr.s32 r0, -8, 40;", 0xffffffff},
    {"shr.u64 d0, -1, 64;", 0},
    {"shf.l.wrap.b32 r0, 0x80000000, 1, 33;", 3},
    {"shf.r.clamp.b32 r0, 5, 7, 40;", 7},
    {"bfe.s32 r0, 0xf0, 4, 4;", 0xffffffff},
    {"bfe.u32 r0, 0xf0000000, 28, 8;", 0xf},
    {"bfi.b32 r0, 5, 0xffff, 4, 4;", 0xff5f},
    {"bfind.shiftamt.u32 r0, 0x100;", 23},
    {"clz.b64 r0, 0;", 64},
    {"brev.b32 r0, 3;", 0xc0000000},
    {"fns.b32 r0, 0xaa, 2, 2;", 5},
    {"bmsk.clamp.b32 r0, 4, 3;", 0x70},
    {"prmt.b32 r0, 0x80332211, 0x77665544, 0xb740;", 0xff774411},
    {"lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x96;", 0x96},
    {"dp4a.s32.u32 r0, 0xff020304, 0x01010180, 1;", 517},
    {"add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 0;", 6},
    {"sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 0;", 4},
    {"sub.cc.u32 r1, 1, 0; addc.u32 r0, 5, 0;", 6},
    {"mov.b64 {_, r0}, 0x500000007;", 5},
    {"mov.b16 h0, 1; mov.b16 h1, 2; mov.b32 r0, {h0, h1};", 0x20001},
    {"{ .reg .v2 .b32 v; mov.v2.b32 v, {3, 4}; mov.b32 r0, v.y; }", 4},
    {"add.rz.f32 r0, 0f3f800000, 0fb3000000;", 0x3f7fffff},
    {"add.rp.f64 d0, 1.0, 1e-30;", 0x3ff0000000000001},
    {"fma.rn.f32 r0, 0f3f800001, 0f3f800001, 0fbf800002;", 0x28800000},
    {"mul.ftz.f32 r0, 0f80000001, 1.0;", 0x80000000},
    {"mul.ftz.f32 r0, 0f00800000, 0.5;", 0},
    {"add.sat.f32 r0, 0.75, 0.75;", 0x3f800000},
    {"min.f32 r0, 0f7fc00000, 2.0;", 0x40000000},
    {"min.f32 r0, 0f00000000, 0f80000000;", 0x80000000},
    {"max.NaN.f32 r0, 0f7fc00000, 2.0;", 0x7fffffff},
    {"copysign.f32 r0, -1.0, 2.0;", 0xc0000000},
    {"ex2.approx.ftz.f32 r0, 3.0;", 0x41000000},
    {"add.f16x2 r0, 0x3c004000, 0x3c003c00;", 0x40004200},
    {"fma.rn.relu.bf16x2 r0, 0xbf804000, 0x40004000, 0;", 0x4080},
    {"cvt.rn.f16.f32 r0, 65520.0;", 0x7c00},
    {"cvt.rz.f16.f32 r0, 1e9;", 0x7bff},
    {"cvt.rn.f16.f32 r0, 0f33800000;", 1},
    {"cvt.rn.bf16x2.f32 r0, 1.0, 0f40008000;", 0x3f804000},
    {"cvt.rn.satfinite.e4m3x2.f32 r0, 1000.0, -1.0;", 0x7eb8},
    {"cvt.rna.tf32.f32 r0, 0f3f801000;", 0x3f802000},
    {"cvt.rni.s32.f32 r0, 2.5;", 2},
    {"cvt.rmi.f32.f32 r0, -0.5;", 0xbf800000},
    {"cvt.rzi.s32.f32 r0, 1e20;", 0x7fffffff},
    {"cvt.rzi.s32.f32 r0, 0f7fc00000;", 0},
    {"cvt.rzi.u32.f64 r0, -3.0;", 0},
    {"cvt.rz.f32.u32 r0, 0xffffffff;", 0x4f7fffff},
    {"cvt.s32.s8 r0, 0x180;", 0xffffff80},
    {"cvt.sat.u8.s32 r0, 300;", 255},
    {"cvt.pack.sat.u8.s32.b32 r0, -1, 300, 0x1234;", 0x123400ff},
    {"set.ltu.u32.f32 r0, 0f7fc00000, 0.0;", 0xffffffff},
    {"setp.ne.f32 p0, 0f7fc00000, 0.0; selp.u32 r0, 1, 2, p0;", 2},
    {"setp.eq.s32 p2, 0, 0; setp.lo.and.u32 p0|p1, -1, 1, p2; selp.u32 r0, 1, 2, p1;", 1},
    {"setp.lt.s16 p0, 0x8000, 1; selp.u32 r0, 1, 2, p0;", 1},
    {"testp.subnormal.f32 p0, 0f00000001; selp.u32 r0, 1, 2, p0;", 1},
    {"slct.u32.s32 r0, 1, 2, -1;", 2},
    {"st.global.u8 [out+800], 0x80; ld.global.s8 r0, [out+800];", 0xffffff80},
    {"st.v2.u32 [out+800], {1, 2}; ld.u64 d0, [out+800];", 0x200000001},
    {"{ .local .b32 a[2]; st.local.u32 [a+4], 9; cvta.local.u64 d1, a; ld.u32 r0, [d1+4]; }", 9},
    {"{ .shared .b32 a; cvta.shared.u64 d1, a; st.u32 [d1], 8; ld.shared.u32 r0, [a]; }", 8},
    {"{ .shared .b32 a; cvta.shared.u64 d1, a; isspacep.global p0, d1; selp.u32 r0, 1, 2, p0; }",
     2},
    {"tab: .branchtargets one, two; brx.idx 1, tab; one: trap; two: mov.u32 r0, 2;", 2},
};

/* A full warp and a single lane take different ways through most instructions. */
START_TEST(instructions_give_what_the_manual_says)
{
    start();
    for (size_t i = 0; i < ARRAY_COUNT(examples); i++) {
        char body[512];
        snprintf(body, sizeof body, "%s %s", examples[i].text,
                 strstr(examples[i].text, " d0") ? "st.u64 [out], d0;" : "st.u32 [out], r0;");
        ck_assert_msg(run(load("", body), 1, _i ? 32 : 1) == CUDA_SUCCESS, "%s failed", body);
        ck_assert_msg(buffer_word(0) == examples[i].result, "%s gave %#" PRIx64, body,
                      buffer_word(0));
    }
}

/* Those whose fast form is more than a C operator. They take r1 to r3. */
static const struct {
    const char *mnemonic, *sources;
    /* Of the result, or 0 for a float. */
    unsigned bits;
} fast_forms[] = {
    {"cvt.f32.f16", "r1", 0},        {"cvt.rn.f16.f32", "r1", 16},
    {"cvt.f32.bf16", "r1", 0},       {"cvt.rn.bf16.f32", "r1", 16},
    {"add.f16x2", "r1, r2", 32},     {"sub.f16x2", "r1, r2", 32},
    {"mul.f16x2", "r1, r2", 32},     {"fma.rn.f16x2", "r1, r2, r3", 32},
    {"mul.ftz.f32", "r1, r2", 0},    {"fma.rn.ftz.f32", "r1, r2, r3", 0},
    {"ex2.approx.ftz.f32", "r1", 0}, {"max.f32", "r1, r2", 0},
    {"cvt.sat.f32.f32", "r1", 0},    {"shf.l.wrap.b32", "r1, r2, r3", 32},
    {"mul.hi.s32", "r1, r2", 32},
};

/* A modifier that means nothing, such as .weak, makes an instruction take the general way. */
START_TEST(fast_forms_agree_with_general_ones)
{
    start();
    char body[1024];
    snprintf(body, sizeof body,
             "mov.u32 r1, %%ctaid.x; mad.lo.u32 r1, r1, 1024, id; mul.lo.u32 r1, r1, 0x9e3779b1;"
             "brev.b32 r2, r1; mul.lo.u32 r2, r2, 0x85ebca6b; mul.hi.u32 r3, r2, r1;"
             "%1$s r4, %2$s; %1$s.weak r5, %2$s; %3$s p0, r4, r5; %4$s @p0 red.add.u32 [out], 1;",
             fast_forms[_i].mnemonic, fast_forms[_i].sources,
             fast_forms[_i].bits == 16 ? "setp.eq.b16" : "setp.eq.b32",
             fast_forms[_i].bits
                 ? ""
                 : "setp.nan.f32 p1, r4, r4; setp.nan.and.f32 p1, r5, r5, p1; or.pred p0, p0, p1;");
    CU(run(load("", body), 128, 1024));
    ck_assert_uint_eq(buffer_word(0), (uint64_t)128 * 1024);
}

static const struct {
    const char *body;
    CUresult error;
    const char *message;
} mistakes[] = {
    {"wgmma.fence.sync.aligned;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "wgmma.fence.sync.aligned"},
    {"prmt.b32.rc8 r0, 1, 2, 3;", CUDA_ERROR_ILLEGAL_INSTRUCTION, "prmt.b32.rc8"},
    {"add.u32 r0, missing, 1;", CUDA_ERROR_INVALID_PTX, "line 8: expected a declared name"},
    {"bra nowhere;", CUDA_ERROR_INVALID_PTX, "nowhere"},
    {"ld.global.u32 r0, [out+2];", CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned"},
    {"st.global.u32 [64], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "0x40, which is not mapped"},
    {"st.shared.u32 [0x7000000], 1;", CUDA_ERROR_ILLEGAL_ADDRESS, "beyond its shared memory"},
    {"trap;", CUDA_ERROR_LAUNCH_FAILED, "trap"},
    {"shr.u32 r0, id, 5; bar.sync r0;", CUDA_ERROR_LAUNCH_FAILED, "barriers that cannot open"},
    {"call test, (out);", CUDA_ERROR_LAUNCH_FAILED, "does not match"},
};

START_TEST(a_mistake_is_an_error_that_names_it)
{
    start();
    ck_assert_int_eq(run(load("", mistakes[_i].body), 1, 64), mistakes[_i].error);
    expect_message(mistakes[_i].message);
}

void add_instruction_tests(TCase *cases)
{
    tcase_add_loop_test(cases, instructions_give_what_the_manual_says, 0, 2);
    tcase_add_loop_test(cases, fast_forms_agree_with_general_ones, 0, ARRAY_COUNT(fast_forms));
    tcase_add_loop_test(cases, a_mistake_is_an_error_that_names_it, 0, ARRAY_COUNT(mistakes));
}
