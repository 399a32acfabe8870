"""Diffuses a ring of PyCUDA's arrays, each into the next."""

import zlib

import numpy as np
import pycuda.autoinit  # noqa: F401
from pycuda import compiler, driver, gpuarray

ARRAYS, CELLS, SWEEPS, THREADS = 16, 1 << 15, 3, 128

SOURCE = """
__global__ void diffuse(int *target, const int *source, int cells)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (0 < i && i < cells - 1)
        target[i] += (source[i - 1] + source[i + 1]) / 4;
}
"""
# SourceModule would make a cubin, which the software driver cannot execute.
module = driver.module_from_buffer(compiler.compile(SOURCE, target="ptx", cache_dir=False))
diffuse = module.get_function("diffuse")

expected = np.random.default_rng(1).integers(1000, size=(ARRAYS, CELLS), dtype=np.int32)
arrays = [gpuarray.to_gpu(values) for values in expected]
for k in list(range(ARRAYS)) * SWEEPS:
    diffuse(
        arrays[k], arrays[k - 1], np.int32(CELLS), block=(THREADS, 1, 1), grid=(CELLS // THREADS, 1)
    )
    expected[k, 1:-1] += (expected[k - 1, :-2] + expected[k - 1, 2:]) // 4
assert all(np.array_equal(array.get(), values) for array, values in zip(arrays, expected))
print(f"{zlib.crc32(expected.tobytes()):08x}")
