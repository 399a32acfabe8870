#!/usr/bin/env bash
# Memory stays near what is needed, and a shortage or a wait stays with the call that meets it.
# shellcheck source=tests/paging/lib.sh
. "${FRUGAL_SOURCE:?}/tests/paging/lib.sh"

fewer_seeds 3

# Buffers that vary in size do not pile up, however much room there is.
at_share 100 paging varied
same frugal-run --limit auto -- paging varied
check "card[peak] <= peak * 5 / 4"

# Varied sizes do not split the handles ever finer, and few are created to prevent that. A fetched
# granule takes about 1.62 mappings however long the job is; with no merging it would take 2.7 here.
limit=$((peak / 2))
plain paging varied period=5 turns=200
page -- paging varied period=5 turns=200
really_paged
check "card[cuMemMap] * granule <= report[to-device] * 170 / 100"
check "card[cuMemCreate] <= card[cuMemMap] / 16"

# Page-locked memory follows the part that does not fit.
at_share 90 paging reread
page -- paging reread
check "report[host] <= 3 * (peak - limit)"

# Another process fills the card. The work goes on with what there is, or in place.
crowded() {
    rm -f card
    SOFTGPU_CARD=$PWD/card SOFTGPU_CAPACITY=2MiB same frugal-run --limit 1MiB "${@:3}" -- \
        paging neighbour early="$2"
    contains err "^beside: $1\$"
}
SOFTGPU_CAPACITY=2MiB plain paging neighbour
each_schedule crowded 0 0
each_schedule crowded 0 2 --no-in-place
# With neither, that call fails and a later one succeeds.
each_schedule crowded 2 0 --no-in-place
contains err '^frugal-run: .*(card has no room|out of device memory)'

# One thread waits for room that gated work holds. The other opens the gate.
plain paging gated
profile -- paging gated
limit=$((fixed + 3 * 65536))
page -- paging gated
check "report[in-place-steps] == 0"
# If the gate waits for that very call, the call gives up on the room.
page -- paging gated alone=1
contains err '^frugal-run: .*waited in vain for room'

# Threads that wait for each other's room learn that the host is full, and do not evict for ever.
rivals() {
    FRUGAL_LOG=debug SOFTGPU_HOST_CAPACITY=1100KiB same frugal-run --limit 256KiB \
        --chunk 28KiB -- paging rivals
    contains err '^frugal-run: out of host memory'
    holds "$(grep -c 'to make room$' err) <= 200"
}
plain paging rivals
each_schedule rivals

# With one hardware connection, or digests that wait for the running kernel, a replay keeps its pace.
at_share 50 paging train turns=2
profile -- paging train turns=2
plan
replay -- paging train turns=2
usual=$(elapsed)
for setting in CUDA_DEVICE_MAX_CONNECTIONS=1 SOFTGPU_DIGESTS_WAIT=1; do
    same env $setting frugal-run plan.yaml -- paging train turns=2
    at_most 1.1 "$usual"
done
