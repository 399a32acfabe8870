#include "suite.h"

#include <sys/mman.h>
#include <unistd.h>

static CUdeviceptr buffer;
static CUevent began, ended;

void start(void)
{
    dup2(memfd_create("messages", 0), STDERR_FILENO);
    CUcontext context;
    CU(cuInit(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    CU(cuCtxSetCurrent(context));
    CU(cuMemAlloc(&buffer, BUFFER_BYTES));
    CU(cuEventCreate(&began, 0));
    CU(cuEventCreate(&ended, 0));
}

void expect_message(const char *part)
{
    char text[1024] = "";
    ck_assert_int_gt(pread(STDERR_FILENO, text, sizeof text - 1, 0), 0);
    ck_assert_msg(strstr(text, part), "no '%s' in: %s", part, text);
}

char *module_text(const char *declarations, const char *body)
{
    static char text[4096];
    snprintf(text, sizeof text,
             HEADING "%s\n.visible .entry test(.param .u64 buffer) {\n"
                     ".reg .b16 h<4>; .reg .b32 r<16>, id; .reg .b64 d<8>, out; .reg .pred p<4>;\n"
                     "ld.param.u64 out, [buffer]; mov.u32 id, %%tid.x;\n%s\n}",
             declarations, body);
    return text;
}

CUfunction load(const char *declarations, const char *body)
{
    CUmodule module;
    CU(cuModuleLoadData(&module, module_text(declarations, body)));
    return kit_function(module, "test");
}

CUresult run(CUfunction kernel, unsigned blocks, unsigned threads)
{
    CU(cuMemsetD8(buffer, 0, BUFFER_BYTES));
    CU(cuEventRecord(began, NULL));
    CUresult result =
        cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, ARGUMENTS(&buffer), NULL);
    if (!result)
        result = cuEventRecord(ended, NULL);
    return result ? result : cuCtxSynchronize();
}

uint64_t buffer_word(size_t index)
{
    uint64_t word;
    CU(cuMemcpyDtoH(&word, buffer + index * sizeof word, sizeof word));
    return word;
}

double last_run_ns(void)
{
    float milliseconds;
    CU(cuEventElapsedTime(&milliseconds, began, ended));
    return milliseconds * 1e6;
}

int main(void)
{
    Suite *suite = suite_create("PTX interpreter");
    TCase *cases = tcase_create("all");
    tcase_set_timeout(cases, 60);
    add_instruction_tests(cases);
    add_thread_tests(cases);
    add_loading_tests(cases);
    add_cost_tests(cases);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
