#!/usr/bin/env bash
# Managed memory is moved by prefetches, and never changes a result. Faults and times are those of
# the software driver's model. FRUGAL_SEEDS is the number of random programs.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

# on_full_card COMMAND...: the card has no more than the limit.
on_full_card() {
    SOFTGPU_CAPACITY=$limit "$@"
}

spares_faults() {
    local program=(prefetch sweep room=4 "${@:2}") alone_ns predicted
    export SOFTGPU_PREFETCH_DUPLEX=$1
    planned "${program[@]}"
    contains profile.yaml 'managed: true'
    (($1)) || contains profile.yaml 'duplex-penalty: (1|0\.9)'
    on_full_card plain "${program[@]}"
    check "card[managed-faults] >= 6 * 8 * block / granule"
    alone_ns=${card[time-ns]}

    # What a profile times is the kernel, and not its faults.
    local roomy_ns
    roomy_ns=$(figure baseline-ns plan.yaml)
    on_full_card profile -- "${program[@]}"
    plan
    check "100 * $(figure baseline-ns plan.yaml) <= 110 * $roomy_ns"

    predicted=$(figure ns plan.yaml)
    on_full_card replay -- "${program[@]}"
    stayed_on_plan
    really_paged
    holds "$(grep -c 'target and not a cap' err) == 1" "$(<err)"
    check "card[managed-faults] == 0 && card[managed-evictions] == 0 && report[host] == 0"
    check "2 * card[time-ns] < $alone_ns"
    # The plan does not know that the host has written the arrays.
    check "card[time-ns] <= 11 * $predicted / 10 + 8 * block * 1000 / 26"

    # On a larger card, the limit is still aimed for.
    for way in replay on_demand; do
        "$way" -- "${program[@]}"
        check "card[managed-peak] <= limit - fixed && report[managed] <= limit - fixed"
    done
}

# The recorder scans a managed buffer ahead of each kernel, and a run does not wait for that.
counts_no_scans() {
    local program=(prefetch sweep room=4 syncs=1) waits
    planned "${program[@]}"
    waits=$(grep -c 'name: update, .*idle-ns' profile.yaml) || true
    holds "$waits <= 1" "$(<profile.yaml)"
    on_full_card replay -- "${program[@]}"
    check "card[time-ns] >= $(figure bound-ns plan.yaml)"
}

shares_the_limit() {
    local program=(prefetch sweep room=4 "$@") way
    planned "${program[@]}"
    for way in replay on_demand; do
        on_full_card "$way" -- "${program[@]}"
        really_paged
        check "card[managed-faults] == 0"
        each_reading "$way" -- "${program[@]}"
    done
    with_ranges "${program[@]}"
    replay -- "${program[@]}"
    stayed_on_plan
}

# With --ranges only what kernels touch is prefetched, and the rest is left to fault.
moves_parts() {
    local program=(prefetch sweep blocks=2 room=4 "$@") whole
    planned "${program[@]}" part=2
    on_full_card replay -- "${program[@]}" part=2
    whole=${card[to-device]}
    on_full_card with_ranges "${program[@]}" part=2
    contains profile.yaml "traffic: \[\{buffer: 7, read: $block, written: $block\}"
    on_full_card replay -- "${program[@]}" part=2
    stayed_on_plan
    check "card[managed-faults] == 0 && 2 * card[to-device] < $whole"
    check "${card[cuMemAdvise]:-0} == 0"
    on_full_card plain "${program[@]}"
    on_full_card replay -- "${program[@]}"
    check "card[managed-faults] > 0"
}

# The scans for pointers read all of a pool, and must not leave its kernels to fault.
times_parts_of_pools() {
    local program=(prefetch sweep arrays=2 blocks=8 part=8 room=4) roomy_ns
    planned "${program[@]}"
    roomy_ns=$(figure baseline-ns plan.yaml)
    on_full_card with_ranges "${program[@]}"
    check "100 * $(figure baseline-ns plan.yaml) <= 110 * $roomy_ns"
    on_full_card replay -- "${program[@]}"
    check "card[managed-faults] == 0 && report[to-host] == 0"
}

# The host has written the table, and the driver keeps no copy of what kernels read of it.
measures_reads() {
    planned prefetch linked room=4
    with_ranges prefetch linked room=4
    local last="\[\[$((block - granule)), $granule\]\]"
    contains profile.yaml "buffer: 8, reads: $last, writes: $last"
    contains profile.yaml "\{buffer: 8, read: [0-9]+\}"
    on_full_card replay -- prefetch linked room=4
    check "card[managed-faults] == 0"
}

leaves_room_for_small() {
    planned prefetch sweep "$@"
    on_full_card replay -- prefetch sweep "$@"
    check "card[managed-faults] == 1 && card[managed-evictions] == 0"
}

# Plain buffers get all of the budget if they need it, however little the host has.
yields_to_plain() {
    local program=(prefetch sweep plain=4 room=4)
    planned "${program[@]}"
    same frugal-run --limit auto -- "${program[@]}"
    export SOFTGPU_HOST_CAPACITY=${card[host-peak]}
    on_demand -- "${program[@]}"
    check "report[managed] > 0 && report[host] == 0"
}

stays_in_place() {
    local program=(prefetch sweep arrays=1 blocks=6) way
    planned "${program[@]}"
    for way in replay on_demand; do
        on_full_card "$way" -- "${program[@]}"
        check "card[managed-faults] == 0 && card[in-place-read] >= 6 * 3 * block"
    done
    on_full_card page --no-in-place -- "${program[@]}"
    check "card[managed-faults] > 0 && card[in-place-read] == 0"
}

# The plan is for a run that says nothing.
leaves_it_to_the_program() {
    planned prefetch sweep
    on_full_card plain prefetch "$@"
    local calls=${card[cuMemPrefetchAsync]:-0} advice=${card[cuMemAdvise]:-0} way
    for way in replay on_demand; do
        on_full_card "$way" -- prefetch "$@"
        check "${card[cuMemPrefetchAsync]:-0} == $calls && ${card[cuMemAdvise]:-0} == $advice"
    done
}

# What the program has sent to the host stays there until a kernel is passed it.
respects_a_prefetch() {
    planned prefetch sweep
    replay -- prefetch sweep says=whole
    check "report[prefetched] == 0 && report[to-host] == 0"
}

keeps_what_is_selected() {
    planned prefetch sweep
    page --resident "size=$block" -- prefetch sweep
    check "report[managed] == 0 && ${card[cuMemPrefetchAsync]:-0} == 0"
}

fetches_hidden_arrays() {
    planned prefetch linked room=4
    contains profile.yaml 'hidden: true'
    on_full_card replay -- prefetch linked room=4
    check "card[managed-faults] == 0"
}

# The table is a buffer, and what it leads to is as safe as before.
keeps_pointers_safe() {
    planned prefetch linked plain=8 "$@"
    lacks profile.yaml 'name: follow, code: .*direct: true'
    each_reading replay -- prefetch linked plain=8 "$@"
    really_paged
}

is_right() {
    planned prefetch sweep
    on_demand -- prefetch "$@"
    next_reading replay -- prefetch "$@"
}

passes_a_gate() {
    planned prefetch sweep
    on_demand -- prefetch gated "$@"
}

counts_on_a_full_card() {
    planned prefetch sweep
    SOFTGPU_CAPACITY=$((limit + 6 * block)) on_demand -- prefetch crowded
}

# Once the limit has gone to another device, no advice of frugal's is left. On the laziest schedule
# the kernel that waits does not run before the host has set its flag.
follows_to_another_device() {
    planned prefetch sweep
    export SOFTGPU_DEVICES=2
    SOFTGPU_SEED=1 same frugal-run --limit "$limit" -- prefetch turns-away spins=1
    same frugal-run --limit "$limit" -- prefetch turns-away
    check "card[in-place-read] > 0 && card[in-place-read] <= 3 * block"
}

survives_refusals() {
    planned prefetch sweep
    SOFTGPU_FAIL=cuMemPrefetchAsync:5+ replay -- prefetch sweep
    holds "$(grep -c 'a move of managed memory failed' err) == 1" "$(<err)"
}

# The buffers are live when the recording begins, and when the plan does.
is_learned() {
    local program=(prefetch sweep room=4 "$@")
    planned "${program[@]}"
    same frugal -- "${program[@]}"
    lacks err paging
    SOFTGPU_CAPACITY=$((limit + 2 * block)) begin --limit "$limit" --no-in-place -- \
        "${program[@]}" waits=1
    said 1 'following a new plan'
    frugal-ctl --limit $((limit + block)) "$job"
    said 2 'following a new plan'
    release
    check "report[prefetched] > 0 && report[managed] > 0 && card[peak] <= limit + block"
    SOFTGPU_CAPACITY=$((limit + 2 * block)) learned --no-in-place -- "${program[@]}" waits=1
    contains err 'following the plan of an earlier run'
    check "report[matched] >= 4 * 8 && report[prefetched] > 0"
}

# The plans are for other input, and for the program before.
right_under_any_plan() {
    local program=(prefetch shuffle room=5 "$@") options=() input
    [[ ! -e plan.yaml ]] || cp plan.yaml other.yaml
    ((case_number % 2)) || options=(--ranges)
    plain "${program[@]}"
    next_reading profile "${options[@]}" -- "${program[@]}"
    room 5
    plan
    on_full_card next_reading on_demand -- "${program[@]}"
    for input in 1 2; do
        on_full_card next_reading replay -- "${program[@]}" "input=$input"
        really_paged
        check "report[managed] > 0"
    done
    [[ ! -e other.yaml ]] ||
        next_reading same frugal-run --limit "$limit" other.yaml -- "${program[@]}"
}

each_case spares_faults < <(printf '%s\n' 0 1)
each_case shares_the_limit < <(printf '%s\n' plain=2 plain=6)
each_case moves_parts < <(printf '%s\n' plain=0 plain=3)
each_case leaves_room_for_small <<<small=1
each_case leaves_it_to_the_program < <(printf 'sweep says=%s\n' advice parts)
SOFTGPU_DEVICES=2 each_case leaves_it_to_the_program <<<two-devices
each_case keeps_pointers_safe < <(printf 'table=%s\n' "$block" $((5 << 20)))
each_case passes_a_gate < <(printf '%s\n' plain=0 plain_last=4)
each_case is_learned < <(printf '%s\n' plain=0 plain=3)
each_case is_right <<<reset
for once in yields_to_plain stays_in_place respects_a_prefetch keeps_what_is_selected \
    fetches_hidden_arrays measures_reads counts_on_a_full_card follows_to_another_device \
    times_parts_of_pools counts_no_scans survives_refusals; do
    each_case "$once" <<<''
done
each_case right_under_any_plan < <(seq -f program=%g "$(how_many 4)" && echo threads=2)
no_case_failed
