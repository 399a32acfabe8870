#!/usr/bin/env bash
# Programs that keep their arrays in a few pools do about as well as twins with an allocation for
# each array, and stay right when they touch what their profile did not.
# shellcheck source=tests/paging/lib.sh
. "${FRUGAL_SOURCE:?}/tests/paging/lib.sh"

plan() {
    expect 0 frugal-plan --limit "$limit" -o plan.yaml "$@" profile.yaml
}

# near_twin ARGUMENT...: leaves the pool's plan.
near_twin() {
    local twin
    at_share 50 paging "$@"
    profile -- paging "$@"
    plan
    replay -- paging "$@"
    twin=$(elapsed)
    profile --ranges -- paging "$@" layout=pool
    plan --speculate
    replay -- paging "$@" layout=pool
    stayed_on_plan
    at_most 1.15 "$twin"
}

host_handles_cost_as_device_handles
fewer_seeds 3

# With no footprints, the arguments tell enough.
at_share 50 paging generate
page -- paging generate
twin=$(elapsed)
page -- paging generate layout=pool
at_most 2 "$twin"
each_schedule page -- paging generate layout=pool

# A cache is 1% written, and all that is written fits. Nothing else crosses the link.
sparse=(paging generate context=600)
at_share 35 "${sparse[@]}"
own_bytes=$((card[to-device] + card[to-host]))
profile --ranges -- "${sparse[@]}"
plan
replay -- "${sparse[@]}"
check "card[to-device] + card[to-host] == $own_bytes"
check "card[in-place-read] + card[in-place-written] == 0"

rest_is_slow
near_twin generate

# Five times the tokens, gathered from other rows.
longer=(paging generate layout=pool tokens=30 first=100)
plain "${longer[@]}"
each_schedule replay -- "${longer[@]}"

near_twin snapshots
near_twin train turns=2
each_schedule replay -- paging train turns=2 layout=pool
near_twin factor

# A plan that knows less than they do is no slower for it.
for name in generate snapshots factor; do
    at_share 50 paging $name layout=pool
    page -- paging $name layout=pool
    on_demand=$(elapsed)
    profile -- paging $name layout=pool
    contains profile.yaml 'subdivided: true'
    plan
    contains err 'unknown for the profiled run'
    replay --strict -- paging $name layout=pool
    contains err 'paged on demand'
    contains err 'with --ranges added'
    at_most 1.02 "$on_demand"
done
