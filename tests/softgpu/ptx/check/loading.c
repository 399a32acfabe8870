/* Images and linking. */
#include "suite.h"

static CUresult load_built(CUmodule *module, const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s-image.%s", program_invocation_name, suffix);
    return cuModuleLoad(module, path);
}

START_TEST(fat_binaries_run_however_they_are_compressed)
{
    static const char *const suffixes[] = {"none.fatbin", "speed.fatbin", "size.fatbin"};
    CUmodule module;
    start();
    CU(load_built(&module, suffixes[_i]));
    CU(run(kit_function(module, "test"), 1, 1));
    ck_assert_uint_eq(buffer_word(0), 507);
}

START_TEST(a_cubin_is_refused)
{
    start();
    ck_assert_int_eq(load_built(&(CUmodule){0}, "cubin"), CUDA_ERROR_NO_BINARY_FOR_GPU);
    expect_message("only machine code");
}

START_TEST(a_dry_run_knows_a_cubins_parameters_and_variables)
{
    static const size_t places[][2] = {{0, 1}, {8, 16}, {24, 2}};
    CUmodule module;
    size_t offset, size;
    setenv("SOFTGPU_DRY", "1", 1);
    start();
    CU(load_built(&module, "cubin"));
    for (size_t i = 0; i < ARRAY_COUNT(places); i++) {
        CU(cuFuncGetParamInfo(kit_function(module, "layout"), i, &offset, &size));
        ck_assert(offset == places[i][0] && size == places[i][1]);
    }
    CU(cuModuleGetGlobal(NULL, &size, module, "primes"));
    ck_assert_uint_eq(size, 16);
    CU(run(kit_function(module, "test"), 1, 1));
}

START_TEST(bad_text_is_refused)
{
    static const struct {
        const char *text;
        CUresult error;
        const char *message;
    } texts[] = {
        {"hello", CUDA_ERROR_INVALID_PTX, "line 1: expected .version"},
        {HEADING ".entry open() { {", CUDA_ERROR_INVALID_PTX, "line 4: expected a block that ends"},
        {HEADING ".global .u8 a[1] = {1, 2};", CUDA_ERROR_INVALID_PTX, "no more values"},
        {".version 99.0", CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "PTX 99.0 is newer"},
    };
    start();
    for (size_t i = 0; i < ARRAY_COUNT(texts); i++) {
        ck_assert_int_eq(cuModuleLoadData(&(CUmodule){0}, texts[i].text), texts[i].error);
        expect_message(texts[i].message);
    }
}

static void link_text(CUlinkState linker, const char *text)
{
    CU(cuLinkAddData(linker, CU_JIT_INPUT_PTX, (void *)text, strlen(text), NULL, 0, NULL, NULL));
}

START_TEST(the_linker_joins_modules_and_keeps_their_own_names_apart)
{
    CUlinkState linker;
    CUmodule module;
    void *image;
    start();
    CU(cuLinkCreate(0, NULL, NULL, &linker));
    link_text(linker, module_text(".extern .func (.reg .u32 y) other(); .global .u32 own = 30;",
                                  "call (r0), other; ld.global.u32 r1, [own]; add.u32 r0, r0, r1;"
                                  "st.u32 [out], r0;"));
    ck_assert_int_eq(cuLinkComplete(linker, &image, NULL), CUDA_ERROR_INVALID_PTX);
    expect_message("no module defines the function other");
    link_text(linker, HEADING ".weak .func (.reg .u32 y) other() { mov.u32 y, 0; }");
    link_text(linker, HEADING ".global .u32 own = 4;"
                              ".visible .func (.reg .u32 y) other() { ld.global.u32 y, [own]; }");
    CU(cuLinkComplete(linker, &image, NULL));
    CU(cuModuleLoadData(&module, image));
    CU(cuLinkDestroy(linker));
    CU(run(kit_function(module, "test"), 1, 1));
    ck_assert_uint_eq(buffer_word(0), 34);
}

void add_loading_tests(TCase *cases)
{
    tcase_add_loop_test(cases, fat_binaries_run_however_they_are_compressed, 0, 3);
    tcase_add_test(cases, a_cubin_is_refused);
    tcase_add_test(cases, a_dry_run_knows_a_cubins_parameters_and_variables);
    tcase_add_test(cases, bad_text_is_refused);
    tcase_add_test(cases, the_linker_joins_modules_and_keeps_their_own_names_apart);
}
