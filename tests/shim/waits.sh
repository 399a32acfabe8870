#!/usr/bin/env bash
# Calls wait for all that the driver's would and for nothing that would hang the program, and an
# error stays with its call.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

every_way() {
    profile --limit "$limit" -- "$@"
    page -- "$@"
    replay -- "$@"
}

# The free of this reading waits for all work, as these programs expect.
strictly() {
    SOFTGPU_SYNC_ALL=1 every_way "$@"
}

fewer_seeds 3
while read -ra command; do
    prepare 3 scenario "${command[@]}"
    each_schedule strictly scenario "${command[@]}"
    lacks out 'query [^0]'
done <<'END'
free-waits
free-waits small=1
unfollowed-work in=destroyed by=synchronize
unfollowed-work in=destroyed by=free
unfollowed-work in=green by=synchronize
unfollowed-work in=green by=free
query-after-copy
free-beside-capture
stray-calls
END

# If mapping calls block, nothing can move while a gate is closed.
for name in gated-graph gated-by-thread; do
    prepare 3 scenario "$name"
    for seed in 0 1; do
        on_schedule "$seed" 0 every_way scenario "$name"
        lacks err 'still waiting'
    done
done
