/* Measures the interpreter: thread-instructions for each second of CPU time. On a card with no
 * other limit than one instruction a nanosecond, the virtual clock counts the instructions. */
#include <time.h>

#include "../../kit/program.h"
#include "base/array.h"

#define SIDE 512
#define ITEMS ((size_t)SIDE * SIDE)

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void measure(CUmodule module, const char *name, void **arguments)
{
    CUevent began, ended;
    float milliseconds;
    CU(cuEventCreate(&began, 0));
    CU(cuEventCreate(&ended, 0));
    CU(cuEventRecord(began, NULL));
    double start = cpu_seconds(), seconds;
    do {
        kit_launch(kit_function(module, name), ITEMS, NULL, arguments);
        CU(cuCtxSynchronize());
    } while ((seconds = cpu_seconds() - start) < 0.3);
    CU(cuEventRecord(ended, NULL));
    CU(cuEventSynchronize(ended));
    CU(cuEventElapsedTime(&milliseconds, began, ended));
    printf("%-10s %5.0f million thread-instructions a second\n", name, milliseconds / seconds);
}

int main(void)
{
    static const char *const kernels[] = {"stream",    "stencil", "multiply", "reduce",
                                          "histogram", "diverge", "halves"};
    setenv("SOFTGPU_INSTRUCTIONS", "1GB", 1);
    setenv("SOFTGPU_FLOPS", "1000GB", 1);
    setenv("SOFTGPU_MEMORY_RATE", "1000GB", 1);
    CUmodule module = kit_start();
    CUdeviceptr output, input;
    unsigned side = SIDE;
    CU(cuMemAlloc(&output, ITEMS * sizeof(float)));
    CU(cuMemAlloc(&input, ITEMS * sizeof(float)));
    CU(cuMemsetD32(input, 0x3c003c00, ITEMS));
    for (size_t i = 0; i < ARRAY_COUNT(kernels); i++)
        measure(module, kernels[i], ARGUMENTS(&output, &input, &side));
}
