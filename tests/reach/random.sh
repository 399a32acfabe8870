#!/usr/bin/env bash
# Random programs of linked structures are right on demand, under their own plans and under plans
# for other input. FRUGAL_SEEDS is the number of programs.
# shellcheck source=tests/reach/lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/lib.sh"

on_input() {
    next_reading "$2" -- "${program[@]}" "input=$1"
    really_paged
}

# The readings do not depend on the number of programs.
seeds=1

# Every other program is profiled with --ranges.
right_on_any_input() {
    local program=(random structures room=6 "$1") options=()
    ((case_number % 2)) || options=(--ranges)
    plain "${program[@]}" input=1
    next_reading profile "${options[@]}" -- "${program[@]}" input=1
    room 6
    plan
    on_input 1 on_demand
    on_input 1 replay
    unvouched_steps "<= $(kernel_steps)"
    echo "${report[unvouched-steps]} $(kernel_steps)" >>vouching
    on_input 2 replay
    on_input 3 replay
}

each_case right_on_any_input < <(seq -f program=%g "$(how_many 6)")
no_case_failed

# Plans that vouched for no kernel would pass all that.
read -r unvouched kernels < <(awk '{ a += $1; b += $2 } END { print a, b }' vouching)
echo "under their own plans, $unvouched of $kernels launches were not vouched for"
check "unvouched < kernels"
