/* sites.sh finds each line by its comment. */
#include <cuda.h>

namespace solver
{

inline __attribute__((always_inline)) CUdeviceptr inlined(size_t bytes)
{
    CUdeviceptr buffer;
    cuMemAlloc(&buffer, bytes); /* in the wrapper */
    return buffer;
}

template <typename Element> __attribute__((noinline)) void make_grid(size_t count)
{
    CUdeviceptr grid = inlined(count * sizeof(Element)); /* in the template */
    cuMemsetD8(grid, 0, count);
    asm("");
}

} // namespace solver

int main(int count, char **)
{
    CUcontext context;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    for (int i = 0; i <= count; i++) {
        solver::make_grid<float>(1 << 20); /* first call */
        solver::make_grid<float>(2 << 20); /* second call */
    }
    return cuCtxSynchronize();
}
