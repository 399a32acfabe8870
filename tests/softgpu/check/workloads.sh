#!/bin/bash
# Each example is right, gives the same bytes in every order, and fails on a card too small.
# shellcheck source=tests/cli/lib.sh
source "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"
export LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib PATH=$FRUGAL_BUILD/examples/cuda:$PATH
export SOFTGPU_REPORT=report
allow_cuda_under_asan
command -v cholesky >/dev/null || skip "the examples need the toolkit's cuBLAS and cuSOLVER"

right() {
    expect 0 "$@"
    contains out '^the answer is right$'
    contains err '^elapsed [0-9.]+ ms$'
}

# same_as_first EXAMPLE ARGUMENT...
same_as_first() {
    for seed in 0 1 2; do
        SOFTGPU_SEED=$seed right "$@"
        [[ -f $1.first ]] || cp out "$1.first"
        cmp out "$1.first" || fail "$* differs with seed $seed"
    done
}

for mode in streams graph serial; do
    same_as_first cholesky 4 20 "$mode"
    same_as_first lu 3 20 "$mode"
done
same_as_first mlp 4 24 32 3
same_as_first qft 9 6
same_as_first qft 9 6 swept
right qft 9 9 swept
right qft 2 1
right cholesky 1 9
right lu 1 7

# The checks can fail: here the updates are dropped, and the gates turn by the wrong angles.
cc -shared -fPIC -fno-builtin -x c -o libwrong.so - <<END
int cublasDgemm_v2(void) { return 0; }
double ldexp(double value, int exponent) { return exponent < 0 ? value / 3 : value; }
END
for example in 'cholesky 3 16 serial' 'lu 3 16 serial' 'qft 9 6'; do
    # shellcheck disable=SC2086
    LD_PRELOAD=$PWD/libwrong.so expect 1 $example
    contains out '^the answer is WRONG$'
done

right cholesky 5 32
peak=$(sed -n 's/^peak: //p' report)
holds "$peak >= (256 + 15 * 8) * 1024"
SOFTGPU_CAPACITY=$peak right cholesky 5 32
SOFTGPU_CAPACITY=$((peak - 1)) expect 1 cholesky 5 32
contains err 'out of memory'

for example in cholesky lu mlp qft; do
    expect 2 $example
    contains err "^usage: $example"
done
expect 2 qft 8 8
contains err "'8' is not a whole number from 1 to 7"
