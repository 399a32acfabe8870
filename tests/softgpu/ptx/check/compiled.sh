#!/usr/bin/env bash
# nvcc's own code for NVIDIA's headers runs right, printf and assert included.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"

allow_cuda_under_asan
LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib expect 0 "$FRUGAL_BUILD/tests/softgpu/ptx/check/compiled"
contains out '^heard 42  0\.50 10000000000%$'
contains err 'compiled\.cu:[0-9]+: the assertion .limit < 0. failed'
