/* Drivers older and newer than the toolkit. */
#include <cupti.h>
#include <dlfcn.h>
#include <string.h>

#include "base/array.h"
#include "fixture.h"

static void *resolve(const char *name, int version)
{
    void *function = NULL;
    CU(cuGetProcAddress(name, &function, version, 0, NULL));
    return function;
}

START_TEST(an_old_driver_lacks_later_entry_points)
{
    int version;
    set_number("SOFTGPU_VERSION", 12040);
    start(0);
    CU(cuDriverGetVersion(&version));
    ck_assert_int_eq(version, 12040);
    ck_assert_ptr_null(resolve("cuMemcpyBatchAsync", 12040));
    EXPECT(INVALID_VALUE, cuGetProcAddress("cuMemcpyBatchAsync", &(void *){0}, 12080, 0, NULL));
    CUresult (*elapsed)(float *, CUevent, CUevent) = resolve("cuEventElapsedTime", 12040);
    CUevent event = mark(NULL);
    float milliseconds = 1;
    CU(elapsed(&milliseconds, event, event));
    ck_assert_float_eq(milliseconds, 0);
}

START_TEST(the_cuda_12_libraries_do_not_export_later_symbols)
{
    /* $ORIGIN would be a sanitizer's, since it stands in for dlopen. */
    Dl_info own;
    char path[4096];
    ck_assert(dladdr(resolve("cuInit", 2000), &own));
    int folder = (int)(strrchr(own.dli_fname, '/') - own.dli_fname);
    snprintf(path, sizeof path, "%.*s12/libcuda.so", folder, own.dli_fname);
    void *driver = dlopen(path, RTLD_NOW);
    snprintf(path, sizeof path, "%.*s12/libcupti.so.12", folder, own.dli_fname);
    void *cupti = dlopen(path, RTLD_NOW);
    ck_assert(driver && cupti);
    ck_assert(dlsym(driver, "cuFuncGetParamInfo") && !dlsym(driver, "cuEventElapsedTime_v2"));
    int version;
    uint32_t cupti_version;
    CU(((CUresult(*)(int *))dlsym(driver, "cuDriverGetVersion"))(&version));
    ((CUptiResult(*)(uint32_t *))dlsym(cupti, "cuptiGetVersion"))(&cupti_version);
    ck_assert(version == 12040 && cupti_version == 28);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

START_TEST(a_new_driver_has_the_new_signatures)
{
    static const struct {
        const char *name;
        int version;
        const char *before, *symbol;
    } rows[] = {
        {"cuLaunchHostFunc", 13010, "cuLaunchHostFunc", "cuLaunchHostFunc_v2"},
        {"cuMemcpyWithAttributesAsync", 13020, "absent", "cuMemcpyWithAttributesAsync"},
        {"cuMemcpy3DWithAttributesAsync", 13020, "absent", "cuMemcpy3DWithAttributesAsync"},
        {"cuGraphAddNode", 13040, "cuGraphAddNode_v2", "cuGraphAddNode_v3"},
        {"cuGraphNodeSetParams", 13040, "cuGraphNodeSetParams", "cuGraphNodeSetParams_v2"},
    };
    set_number("SOFTGPU_VERSION", 13040);
    start(1);
    for (size_t i = 0; i < ARRAY_COUNT(rows); i++) {
        ck_assert_ptr_eq(resolve(rows[i].name, rows[i].version - 10),
                         dlsym(RTLD_DEFAULT, rows[i].before));
        ck_assert_ptr_nonnull(resolve(rows[i].name, rows[i].version));
        ck_assert_ptr_eq(resolve(rows[i].name, rows[i].version),
                         dlsym(RTLD_DEFAULT, rows[i].symbol));
    }
    CUresult (*launch)(CUstream, CUhostFn, void *, unsigned) = resolve("cuLaunchHostFunc", 13040);
    CUresult (*copy)(CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes *, CUstream) =
        resolve("cuMemcpyWithAttributesAsync", 13040);
    CUdeviceptr from = new_word(3), to = new_word(0);
    int calls = 0;
    EXPECT(INVALID_VALUE, launch(NULL, count_call, &calls, 2));
    CU(launch(NULL, count_call, &calls, 1));
    CU(copy(to, from, 4, &(CUmemcpyAttributes){.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM},
            NULL));
    ck_assert(read_word(to) == 3 && calls == 1);
}

void add_version_tests(TCase *cases)
{
    tcase_add_test(cases, an_old_driver_lacks_later_entry_points);
    tcase_add_test(cases, the_cuda_12_libraries_do_not_export_later_symbols);
    tcase_add_test(cases, a_new_driver_has_the_new_signatures);
}
