"""Diffuses a ring of Numba's device arrays, each into the next."""

import zlib
from typing import Any

import numpy as np
from cuda.bindings._internal import nvjitlink
from numba import cuda

# With nvJitLink, Numba makes a cubin, which the software driver cannot execute. Without, it has
# the driver link its PTX.
nvjitlink._inspect_function_pointer = lambda name: 0

ARRAYS, CELLS, SWEEPS, THREADS = 16, 1 << 15, 3, 128


@cuda.jit
def diffuse(target: Any, source: Any) -> None:
    i = cuda.grid(1)
    if 0 < i < CELLS - 1:
        target[i] += (source[i - 1] + source[i + 1]) // 4


expected = np.random.default_rng(1).integers(1000, size=(ARRAYS, CELLS), dtype=np.int32)
arrays = [cuda.to_device(values) for values in expected]
for k in list(range(ARRAYS)) * SWEEPS:
    diffuse[CELLS // THREADS, THREADS](arrays[k], arrays[k - 1])
    expected[k, 1:-1] += (expected[k - 1, :-2] + expected[k - 1, 2:]) // 4
assert all(np.array_equal(array.copy_to_host(), values) for array, values in zip(arrays, expected))
print(f"{zlib.crc32(expected.tobytes()):08x}")
