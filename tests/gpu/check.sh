#!/usr/bin/env bash
# Checks frugal on a GPU, the riskiest assumptions first. In a bundle it is ./check-gpu.
set -uo pipefail
FRUGAL_SOURCE=$(readlink -f "$(dirname "$(readlink -f "$0")")/../..")
[[ -e $FRUGAL_SOURCE/check-gpu ]] && FRUGAL_BUILD=$FRUGAL_SOURCE
export FRUGAL_SOURCE FRUGAL_BUILD="${FRUGAL_BUILD:?is not set: use make check-gpu}" LC_ALL=C
# shellcheck source=tests/gpu/lib.sh
. "$FRUGAL_SOURCE/tests/gpu/lib.sh"

usage() {
    cat <<END
Usage: check-gpu [OPTION]... [NAME]...
Run the probe and the end-to-end tests on this machine's GPU, the riskiest
first; or only those whose names match a NAME, such as 'probe/*'.

  -o FILE        the report (default: gpu-report.txt)
  --seconds N    finish within this time (default: 460)
  --software     use the software driver in place of a GPU
  --list         print the names
  --help         print this

Exits 0 if nothing failed, 1 if something did, 2 for bad usage and 77 if there
is no GPU.
END
}

# In order: whether the shim runs at all over NVIDIA's libraries; what could change a result
# silently; what could hang; and what whole features rest on.
readonly RISKIEST=(
    libraries/gemm
    probe/waits probe/protection probe/read-only probe/read-only-host probe/in-place
    probe/placements probe/blocking
    libraries/pytorch libraries/cholesky-graph
    shim/waits shim/tables shim/hidden
    in-place/qft ranges/gemm
    probe/stalls probe/costs probe/copies probe/peer
)

# Scripts that are not tests, or that need a compiler and ask nothing of the GPU.
readonly LEFT_OUT='lib|entry-points|frameworks|real-drivers'

all_names() {
    local script
    {
        printf '%s\n' "${RISKIEST[@]}"
        example_names | sed 's|^|libraries/|'
        echo ranges/cholesky
        for script in "$FRUGAL_SOURCE"/tests/shim/*.sh; do
            echo "${script#"$FRUGAL_SOURCE"/tests/}"
        done
    } | sed 's/\.sh$//' | awk -v left_out="/($LEFT_OUT)$" '$0 !~ left_out && !seen[$0]++'
}

# Sets `names` to those that match one of the arguments.
choose_names() {
    local name pattern before
    names=()
    for pattern in "${@:-*}"; do
        before=${#names[@]}
        while read -r name; do
            # shellcheck disable=SC2053
            [[ $name != $pattern ]] || names+=("$name")
        done < <(all_names)
        ((${#names[@]} > before)) || misuse "nothing is called '$pattern'"
    done
}

# run NAME SECONDS
run() {
    local command
    case $1 in
    probe/*) command=("$FRUGAL_BUILD/tests/gpu/probe/probe" "${1#*/}") ;;
    libraries/*) command=(bash "$FRUGAL_SOURCE/tests/gpu/libraries.sh" "${1#*/}") ;;
    ranges/*) command=(bash "$FRUGAL_SOURCE/tests/gpu/libraries.sh" --ranges "${1#*/}") ;;
    in-place/*) command=(bash "$FRUGAL_SOURCE/tests/gpu/libraries.sh" --in-place) ;;
    shim/*) command=(bash "$FRUGAL_SOURCE/tests/$1.sh") ;;
    esac
    local started=$SECONDS outcome=FAIL
    if (($2 <= 0)); then
        results[UNTRIED]+=" $1"
        return
    fi
    limited "$2" "${command[@]}" >"$log" 2>&1
    case $? in
    0) outcome=PASS ;;
    77) outcome=SKIP ;;
    124) outcome=TIMEOUT ;;
    esac
    results[$outcome]+=" $1"
    printf '\n%s %s (%d s)\n' $outcome "$1" $((SECONDS - started))
    tail -n 100 "$log" | cut -c -400 | sed 's/^/    /'
}

# allowance NAME ITEMS-LEFT: the seconds that it may take, so that no run of hangs uses them all.
# That is three even shares of what is left, or for the riskiest a sixth of the whole if more.
allowance() {
    local rest=$((seconds - SECONDS)) share
    share=$(((3 * rest + $2 + 1) / ($2 + 2)))
    [[ " ${RISKIEST[*]} " != *" $1 "* ]] || ((share > seconds / 6)) || share=$((seconds / 6))
    echo $((share < rest ? share : rest))
}

describe_machine() {
    [[ $FRUGAL_DRIVER == gpu ]] || echo "SOFTWARE DRIVER: this says nothing of a real GPU"
    "$FRUGAL_BUILD/bin/frugal-run" --version
    echo "date: $(date -u '+%F %R') UTC"
    echo "system: $(uname -srm), $(getconf GNU_LIBC_VERSION), $(nproc) cores"
    echo "LD_LIBRARY_PATH: $LD_LIBRARY_PATH"
    describe_device
}

main() {
    log=$(mktemp) || exit 2
    trap 'end_session; rm -f "$log"' EXIT
    describe_machine 2>&1

    local -A results=()
    local name outcome left=${#names[@]}
    for name in "${names[@]}"; do
        run "$name" "$(allowance "$name" $((left--)))"
    done

    printf '\nSummary, after %d s\n' $SECONDS
    for outcome in PASS SKIP FAIL TIMEOUT UNTRIED; do
        echo "$outcome $(wc -w <<<"${results[$outcome]:-}"):${results[$outcome]:-}"
    done
    [[ -z ${results[FAIL]:-}${results[TIMEOUT]:-} ]]
}

report=gpu-report.txt seconds=460 driver=gpu
options=$(getopt -n "${0##*/}" -o o: -l seconds:,software,list,help -- "$@") || exit 2
eval "set -- $options"
while [[ $1 != -- ]]; do
    case $1 in
    -o) report=$2 && shift ;;
    --seconds) whole_seconds "$2" && seconds=$2 && shift ;;
    --software) driver=soft ;;
    --list) all_names && exit ;;
    --help) usage && exit ;;
    esac
    shift
done
shift
choose_names "$@"
use_driver $driver
# The report grows as results come, so that it survives a machine that does not.
: >>"$report" || exit 2
main | tee -- "$report"
