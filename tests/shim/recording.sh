#!/usr/bin/env bash
# A profile says what the program did, and says the same when the program had to page.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

# What the program decides: each buffer's life, and each step but for its times and what they imply.
outline() {
    sed -nE '/^buffers:/,/^(kernels|modules|end):/!d; /^- \{/ { s/ (idle-)?ns: [0-9.e+]+,?//g; s/, traffic: .*/}/; p }' \
        profile.yaml
}

plain scenario train iterations=2
profile -- scenario train iterations=2
outline >roomy
holds "$(grep -c "id: .*bytes: $block" roomy) == 8 + 2 * 6"
holds "$(grep -c 'id: .*free: ' roomy) == 2 * 6"
holds "$(grep -c 'name: ' roomy) == 7 + 2 * 26 + 6"
contains roomy 'name: forward, reads: \[0\], writes: \[8\]'
contains roomy 'name: update, reads: \[7\], writes: \[5\]'
contains roomy "writes: \[6\], kind: to-device, bytes: $block"
contains roomy 'reads: \[7\], kind: to-host, bytes: 4'

room 3
each_schedule profile --limit "$limit" -- scenario train iterations=2
really_paged
kept_to_limit
outline | diff roomy - || fail "paging changed the profile"

# near VALUE TRUTH: within 5%.
near() {
    holds "$1 >= 0.95 * $2 && $1 <= 1.05 * $2"
}

profile --limit "$limit" -- scenario train iterations=2 ns=3000000
grep 'name: forward' profile.yaml >forward
near "$(figure ns forward)" 3000000

rest_needs_software_driver "give a known link"
SOFTGPU_TO_DEVICE=40MB SOFTGPU_TO_HOST=20MB profile -- scenario train iterations=2
grep to-device: profile.yaml >in
near "$(figure bytes-per-second in)" 40e6
grep to-host: profile.yaml >out
near "$(figure bytes-per-second out)" 20e6

# The time that the shim kept the device waiting is not the program's.
profile --limit "$limit" -- scenario train iterations=2
idle=$(awk -F 'idle-ns: ' '{ sum += $2 } END { print sum + 0 }' profile.yaml)
holds "$idle < 0.05 * ${card[compute-ns]}"

# CUDA 12's CUPTI serves a driver of its own age, and any driver if the program has loaded it.
older=$FRUGAL_BUILD/tests/softgpu/lib12
for setting in "LD_LIBRARY_PATH=$older:$LD_LIBRARY_PATH" "LD_PRELOAD=$older/libcupti.so.12"; do
    # shellcheck disable=SC2016 # for the inner shell
    same env "$setting" frugal-profile -o profile.yaml -- \
        sh -c 'LD_DEBUG=files exec scenario train iterations=2 ns=3000000'
    contains err 'libcupti.so.12'
    lacks err 'libcupti.so.13'
    grep 'name: forward' profile.yaml >forward
    near "$(figure ns forward)" 3000000
done

# A profile names the card that it is for, and has that card's link.
if ! on_gpu; then
    plain scenario simple
    SOFTGPU_MODEL=h100 profile -- scenario simple
    contains profile.yaml 'name: .*H100 model'
    holds "$(figure lock-byte-ns profile.yaml) > 170"
    rate=$(figure bytes-per-second profile.yaml)
    holds "$rate > 42e6 && $rate < 45e6"
    penalty=$(figure duplex-penalty profile.yaml)
    holds "$penalty > 0.25 && $penalty < 0.4"
    SOFTGPU_MODEL=v100 ends '[1-9][0-9]*' scenario simple
    contains err "SOFTGPU_MODEL cannot be 'v100'"
fi
