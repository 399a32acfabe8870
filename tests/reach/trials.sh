#!/usr/bin/env bash
# Nobody asked for the trials of a job that frugal learns, so they may neither hang it nor fail it.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

needs_software_driver "hold work up from a second device"
profile -- learning phases turns=1
room 4

# held_up MAPPING-BLOCKS COMMAND OPTION: each takes a stall's six seconds, so they run side by side.
# A profile tries even the launches that need no fetch, which only a trial can hold up.
waiting=()
held_up() (
    mkdir "$2-$3"
    cd "$2-$3"
    SOFTGPU_DEVICES=2 SOFTGPU_MAPPING_BLOCKS=$1 SOFTGPU_REPORT=card.yaml \
        same "$2" --limit "$limit" -- learning held-up "$3"
)
for case in '1 frugal-profile before=0' '1 frugal-profile before=1' '0 frugal-run pages=1'; do
    read -ra words <<<"$case"
    held_up "${words[@]}" &
    waiting+=($!)
done

# A recording leaves the store another size, and behind a gate it may be unable to grow.
(
    plain scenario gated-graph
    SOFTGPU_MAPPING_BLOCKS=1 learned --no-cache -- scenario gated-graph
)

# Each recording has its own trials.
begin --no-cache --save saved --limit "$limit" -- learning phases until=go-on
said 1 'following a new plan'
frugal-ctl --limit $((limit + block)) "$job"
said 2 'following a new plan'
release
contains saved.plan.yaml "^limit: $((limit + block))\$"
contains saved.plan.yaml 'name: update, .*traffic: '

# How many trials a recording has depends on when it ends. Another limit begins another one.
amid_threads() {
    local change
    FRUGAL_LOG=debug begin --no-cache --limit "$limit" -- learning turmoil until=go-on
    said 1 'paging begins'
    for ((change = 1; change <= 30; change++)); do
        sleep 1
        (($(grep -c 'for a trial$' err) < 8)) || break
        frugal-ctl --limit $((limit - change % 2 * block)) "$job"
    done
    said 8 'for a trial$'
    release
    check "card[faults] == 0 && card[peak] <= limit"
}
room 6
each_reading amid_threads

for each in "${waiting[@]}"; do
    wait "$each"
done
