#!/usr/bin/env bash
# The shim over NVIDIA's own libcuda.so.1, which loads with no GPU: every function that the shim
# calls is there, and each request for a hooked name, at each version, gets the hook that has the
# signature of the driver's answer. FRUGAL_REAL_DRIVERS lists the drivers' folders, with colons;
# scripts/fetch-drivers prints one.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"
allow_cuda_under_asan
PATH=$FRUGAL_BUILD/tests/programs:$PATH
shim=$FRUGAL_BUILD/lib/frugal/libcuda.so.1

[[ ${FRUGAL_REAL_DRIVERS:-} ]] ||
    skip "set FRUGAL_REAL_DRIVERS to folders that hold NVIDIA's libcuda.so.1; see scripts/fetch-drivers"

exported() {
    nm -D --defined-only "$1" | awk '$3 ~ /^cu/ { print $3 }' | sort -u
}

exported "$shim" >hooks
sed -nE 's/^DRIVER_FUNCTION\((\w+), (\w*),.*/\1\2/p' \
    "$FRUGAL_SOURCE/src/shim/core/driver_functions.h" | sort >called
contains called '^cuMemAlloc_v2$'
sed -E 's/(_v[0-9])?(_pt..)?$//' hooks | sort -u | awk '{
    for (major = 4; major <= 13; major++)
        for (minor = 0; minor <= 9; minor++)
            for (flags = 0; flags < 3; flags++)
                print $1, major * 1000 + minor * 10, flags
}' >asked

IFS=: read -ra folders <<<"$FRUGAL_REAL_DRIVERS"
for folder in "${folders[@]}"; do
    export LD_LIBRARY_PATH=$folder
    exported "$folder/libcuda.so.1" >offered
    comm -23 called offered >absent
    [[ ! -s absent ]] || fail "$folder lacks $(tr '\n' ' ' <absent)"

    expect 0 resolved requests <asked
    mv out without
    expect 0 frugal-run --limit auto -- resolved requests <asked
    lacks err 'newer than'
    contains out '^cuLaunchKernel/12040/2 cuLaunchKernel_ptsz hooked'
    lacks out bypassed
    # Each line is now the request, then the symbol and whose it is, without and with the shim.
    cut -d' ' -f2- out | paste -d' ' without - >both
    awk '$2 != $4 && $2 != "unnamed"' both >changed
    [[ ! -s changed ]] || fail "another function than the driver's: $(head changed)"
    awk '$5 != "hooked" && $4 != "absent" && substr($1, index($1, "/") + 1) + 0 >= 12040' both >missed
    [[ ! -s missed ]] || fail "not hooked: $(head missed)"
    echo "$folder: $(grep -c hooked out) requests hooked"
done
