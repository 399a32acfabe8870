#!/usr/bin/env bash
# Random programs stay right whenever a recording begins and its plan arrives, when they then do what
# it never saw, and when frugal is killed. The machine's timing chooses the moments. FRUGAL_SEEDS is
# the number of programs.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

programs=${FRUGAL_SEEDS:-2}
seeds=1

# Not all of them have a loop, so there may be no plan to wait for.
let_it_learn() {
    local tries
    for ((tries = 0; tries < 40; tries++)); do
        (($(grep -Ec 'following (a new|the) plan|goes on as it was' err) < $1)) || return 0
        sleep 0.05
    done
}

is_disturbed() {
    begin --limit "$limit" -- "$@" until=go-on
    said 1 'paging begins'
    let_it_learn 1
    frugal-ctl --limit $((limit - block)) "$job"
    let_it_learn 2
    release
    on_gpu || check "card[faults] == 0 && card[peak] <= limit"
    grep -c following err >>joined || true
}

is_orphaned() {
    begin --no-cache --limit "$limit" -- "$@" until=go-on
    said 1 'paging begins'
    sleep 0.1
    orphan
    goes_on
    release
    on_gpu || check "card[faults] == 0 && card[peak] <= limit"
}

# The second time the plans come from the cache, and meet the program elsewhere.
joins() {
    rm -rf cache
    is_disturbed "$@"
    is_disturbed "$@"
}

is_right() {
    profile -- "$@"
    room 6
    next_reading joins "$@"
    next_reading is_orphaned "$@"
}

each_case is_right < <(
    seq -f 'random structures room=6 program=%g' "$programs"
    seq -f 'learning threads copy=%g' $(((programs + 2) / 3))
)
no_case_failed
holds "$(awk '{ sum += $1 } END { print sum }' joined) >= $programs"
