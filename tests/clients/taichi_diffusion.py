"""Diffuses a ring of Taichi arrays, each into the next."""

import zlib

import numpy as np
import taichi as ti

ARRAYS, CELLS, SWEEPS = 16, 1 << 18, 2

ti.init(arch=ti.cuda, enable_fallback=False, offline_cache=False, log_level=ti.ERROR)
Array = ti.types.ndarray(ti.i32, 1)


# Taichi cannot compile a kernel that says it returns None.
@ti.kernel
def diffuse(target: Array, source: Array):  # type: ignore[no-untyped-def,valid-type]
    for i in range(1, CELLS - 1):
        target[i] += (source[i - 1] + source[i + 1]) // 4  # type: ignore[index]


expected = np.random.default_rng(1).integers(1000, size=(ARRAYS, CELLS), dtype=np.int32)
arrays = [ti.ndarray(ti.i32, CELLS) for _ in range(ARRAYS)]
for array, values in zip(arrays, expected):
    array.from_numpy(values)
for k in list(range(ARRAYS)) * SWEEPS:
    diffuse(arrays[k], arrays[k - 1])
    expected[k, 1:-1] += (expected[k - 1, :-2] + expected[k - 1, 2:]) // 4
assert all(np.array_equal(array.to_numpy(), values) for array, values in zip(arrays, expected))
print(f"{zlib.crc32(expected.tobytes()):08x}")
