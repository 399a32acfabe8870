#!/usr/bin/env bash
# The stand-ins for the runtime and the libraries give right answers, with and without the shim.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"
PATH=$FRUGAL_BUILD/tests/softgpu/runtime/check:$PATH

# whole_job COMMAND...: with room for three of its buffers.
whole_job() {
    plain "$@"
    profile -- "$@"
    limit=$((fixed + 48 * 1024))
    plan
    each_schedule both_ways stayed_on_plan "$@"
}

fewer_seeds 2
plain api reset
contains out '^default stream: legacy$'
check "card[cuLibraryLoadData] == 1"
whole_job api
whole_job api-per-thread
contains out '^default stream: per thread$'
check "card[cuLinkComplete] == 1"

SOFTGPU_DEVICES=0 ends 1 api
contains out 'cudaGetDeviceCount.*cudaErrorNoDevice'

command -v blas >/dev/null || skip "the runtime passed; the toolkit has no cuBLAS or cuSOLVER"
plain blas
contains err '^libcublas: cublasDrot_v2 is not implemented$'
