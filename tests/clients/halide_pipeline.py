"""Runs a Halide pipeline that blurs an image in stages and then adds the stages back together."""

import zlib

import halide as hl
import numpy as np

SIDE, STAGES, FRAMES = 256, 8, 3

x, y, xi, yi = (hl.Var(name) for name in ("x", "y", "xi", "yi"))
image = hl.ImageParam(hl.Int(32), 2)


def stage(value: hl.Expr) -> hl.Func:
    func = hl.Func()
    func[x, y] = value
    return func.compute_root().gpu_tile(x, y, xi, yi, 32, 4)


def pipeline() -> hl.Func:
    blurs = [hl.BoundaryConditions.repeat_edge(image)]
    for _ in range(STAGES):
        f = blurs[-1]
        blurs.append(stage((f[x - 1, y] + f[x + 1, y] + f[x, y - 1] + f[x, y + 1]) / 4))
    result = blurs.pop()
    for blur in reversed(blurs):
        result = stage(3 * result[x, y] / 2 - blur[x, y] / 2)
    return result


def reference(pixels: np.ndarray) -> np.ndarray:
    blurs = [np.pad(pixels, STAGES, mode="edge")]
    for _ in range(STAGES):
        blurs.append(sum(np.roll(blurs[-1], by, axis) for by in (-1, 1) for axis in (0, 1)) // 4)
    result = blurs.pop()
    for blur in reversed(blurs):
        result = 3 * result // 2 - blur // 2
    return result[STAGES:-STAGES, STAGES:-STAGES]


target = hl.Target("host-cuda-cuda_capability_75")
sharpen = pipeline()
for frame in range(FRAMES):
    pixels = np.random.default_rng(frame).integers(256, size=(SIDE, SIDE), dtype=np.int32)
    image.set(hl.Buffer(pixels))
    output = sharpen.realize([SIDE, SIDE], target)
    output.copy_to_host()
    assert np.array_equal(output, reference(pixels))
    print(f"frame {frame}: {zlib.crc32(np.array(output).tobytes()):08x}")
