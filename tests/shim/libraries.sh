#!/usr/bin/env bash
# NVIDIA's own runtime and libraries receive the hooks when they resolve their symbols, and
# cuGetProcAddress gives the hook for the version and stream form that was asked for.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

toolkit=${CUDA_HOME:-/usr/local/cuda}
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64

# receives LIBRARY HOOK...
receives() {
    local library=$1 hook
    shift
    ends 0 resolved "$library"
    lacks out hooked
    ends 0 frugal-run --limit auto -- resolved "$library"
    lacks out bypassed
    for hook; do
        contains out "^$hook hooked"
    done
}

receives cudart cuLaunchKernel{,_ptsz} cuLaunchKernelEx{,_ptsz} cuGraphLaunch{,_ptsz} \
    cuMem{Alloc,AllocPitch,Free}_v2 cuMemAllocAsync{,_ptsz} cuMemcpyHtoD_v2{,_ptds} \
    cuMemcpyDtoHAsync_v2{,_ptsz} cuMemsetD8_v2{,_ptds} cuPointerGetAttributes

[[ -f $toolkit/include/cudaTypedefs.h ]] || skip "cudart passed; the rest needs the CUDA Toolkit"
sed -nE 's/.*PFN_(cu\w+)_v([0-9]{4,})(_pt..)?\).*/\1 \2/p' "$toolkit/include/cudaTypedefs.h" |
    sort -u | awk '{ for (flags = 0; flags < 3; flags++) print $0, flags; print $1, 13000, 2 }' >asked
ends 0 resolved requests <asked
cut -d' ' -f1,2 out >without
ends 0 frugal-run --limit auto -- resolved requests <asked
lacks out bypassed
contains out '^cuLaunchKernel/7000/2 cuLaunchKernel_ptsz hooked'
contains out '^cuGetProcAddress/12000/0 cuGetProcAddress_v2 hooked'
cut -d' ' -f1,2 out | paste without - | awk '$2 != $4 && $2 != "unnamed"' >changed
[[ ! -s changed ]] || fail "another function than the driver's: $(head changed)"

[[ -f $toolkit/lib64/libcublasLt.so.13 && -f $toolkit/lib64/libcufft.so.12 ]] ||
    skip "cudart passed; this toolkit has no cuBLASLt or cuFFT"
LD_LIBRARY_PATH=$toolkit/lib64:$LD_LIBRARY_PATH # ahead of the stand-ins
receives cublasLt cuLaunchKernel cuLaunchKernelEx cuMemAlloc_v2
receives cufft cuLaunchKernel cuMemAlloc_v2
