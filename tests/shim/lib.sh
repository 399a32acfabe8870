# shellcheck shell=bash
# Sourced by the shim's end-to-end tests, which compare runs of tests/programs/scenario under the
# shim with plain ones.
#
#   FRUGAL_DRIVER  soft (the default) for the software driver, gpu for the machine's
#   FRUGAL_SEEDS   how many scheduling seeds to try; on a GPU, how many repeats
#
# Sizes are counted in blocks, the size of a scenario's usual buffer, and limits are so many blocks
# above what the profile says never moves. So one test suits any device.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"

PATH=$FRUGAL_BUILD/tests/programs:$PATH
allow_cuda_under_asan
# After a fatal error the shim's threads end, and nothing joins them before the process does.
export TSAN_OPTIONS="atexit_sleep_ms=0 die_after_fork=0 handle_segv=0 report_thread_leaks=0"
unset "${!SOFTGPU_@}" PYTORCH_NO_CUDA_MEMORY_CACHING XLA_PYTHON_CLIENT_ALLOCATOR
# shellcheck disable=SC2034 # `check` reads them
declare -A report card

on_gpu() {
    [[ ${FRUGAL_DRIVER:-soft} == gpu ]]
}

# needs_software_driver WHAT
needs_software_driver() {
    ! on_gpu || skip "only the software driver can $1"
}

# rest_needs_software_driver WHAT: on a GPU, the test ends here and counts as skipped.
rest_needs_software_driver() {
    ! on_gpu || skip_rest "only the software driver can $1"
}

# how_many USUAL: seeds or random programs to try. FRUGAL_QUICK makes it two at most.
how_many() {
    local most=${FRUGAL_QUICK:+2}
    echo "${FRUGAL_SEEDS:-$((most && most < $1 ? most : $1))}"
}

if on_gpu; then
    export SCENARIO_GRANULES=8
    seeds=${FRUGAL_SEEDS:-1}
    scenario device >out 2>err || skip "no GPU: $(<err)"
else
    export LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export SOFTGPU_REPORT=$PWD/card.yaml
    seeds=$(how_many 6)
    expect 0 scenario device
fi
# shellcheck disable=SC2034 # the tests use them
read -r granule block compute_capability <out

# load ARRAY FILE: reads lines of `key: value` into an associative array.
load() {
    local -n into=$1
    local key value
    into=()
    while read -r key value; do
        # shellcheck disable=SC2034 # it is the caller's array
        into["${key%:}"]=$value
    done <"$2"
}

# figure KEY FILE: the first number that follows `KEY:` at any depth.
figure() {
    sed -nE "/(^|[ {])$1: *[0-9]/ { s/(^|.*[ {])$1: *([0-9.e+]+).*/\2/p; q }" "$2" | grep . ||
        fail "no $1 in $2"
}

# check EXPRESSION: shell arithmetic, which may use report[KEY] and card[KEY].
check() {
    (($1)) || fail "$1 is false after $last_run: $(cat err report.yaml 2>&1)"
}

# ends STATUSES COMMAND...: like expect, for one of STATUSES (0|1), which it leaves in `status`. It
# fails after `run_seconds`, as on a hang, and loads the reports of the shim and the software driver.
ends() {
    local wanted=$1 name
    shift
    status=0
    last_run=$*
    for name in "${!SOFTGPU_@}"; do
        [[ $name == SOFTGPU_REPORT ]] || last_run="$name=${!name} $last_run"
    done
    : >report.yaml
    : >card.yaml
    timeout -k 5 "${run_seconds:-120}" "$@" >out 2>err || status=$?
    [[ $status =~ ^($wanted)$ ]] || fail "$last_run exited $status, not $wanted: $(tail -n 20 err)"
    load report report.yaml
    load card card.yaml
}

# plain COMMAND...: runs it without the shim, for `same` to compare with.
plain() {
    ends 0 "$@"
    expected=$(<out)
    [[ $expected ]] || fail "$* printed nothing"
}

same() {
    ends 0 "$@"
    unchanged
}

unchanged() {
    [[ $(<out) == "$expected" ]] ||
        fail "$last_run changed the output: $(diff - out <<<"$expected" | head -n 20) $(<err)"
}

# profile [OPTION...] -- COMMAND...: writes profile.yaml, and sets `fixed`.
profile() {
    same frugal-profile -o profile.yaml --report report.yaml "$@"
    fixed=$(figure fixed profile.yaml)
}

# room BLOCKS: sets `limit`. A real context's size varies a little from run to run.
room() {
    limit=$((fixed + $1 * block))
    ! on_gpu || limit=$((limit + block / 2))
}

# plan_with OPTION..., plan: write plan.yaml for `limit`.
plan_with() {
    local words=(--effort 0 --limit "$limit" -o plan.yaml "$@" profile.yaml)
    # These tests are of moves, so kernels work in place only if they must.
    frugal-plan --no-in-place "${words[@]}" >out 2>err || expect 0 frugal-plan "${words[@]}"
}

plan() {
    plan_with --
}

# prepare BLOCKS COMMAND...: the plain run, the profile, and a plan for that much room.
prepare() {
    local blocks=$1
    shift
    plain "$@"
    profile -- "$@"
    room "$blocks"
    plan
}

kept_to_limit() {
    check "report[limit] == limit && report[peak] <= limit"
    on_gpu || check "card[peak] > 0 && card[peak] <= limit && card[faults] == 0"
}

# replay [OPTION...] -- COMMAND..., page [OPTION...] -- COMMAND...: with the plan, and without.
replay() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    same frugal-run --report report.yaml "${options[@]}" plan.yaml "$@"
    kept_to_limit
}

page() {
    same frugal-run --report report.yaml --limit "$limit" "$@"
    kept_to_limit
}

# fewer_seeds COUNT: for a test with many cases. FRUGAL_SEEDS still has the last word.
fewer_seeds() {
    seeds=${FRUGAL_SEEDS:-$((seeds < $1 ? seeds : $1))}
}

# on_schedule SEED BLOCKS COMMAND...: BLOCKS is the reading of whether mapping calls block. The two
# readings of what cuMemFree waits for alternate with the seed.
on_schedule() {
    local -x SOFTGPU_SEED=$1 SOFTGPU_MAPPING_BLOCKS=$2 SOFTGPU_SYNC_ALL=$(($1 / 2 % 2))
    "${@:3}"
}

# each_schedule COMMAND...: runs it on the laziest schedule and then on seeds that this test has not
# used yet, alternating the readings.
last_seed=1
each_schedule() {
    local turn
    on_schedule 1 $((last_seed % 3 == 0)) "$@"
    for ((turn = 1; turn < seeds; turn++)); do
        ((++last_seed))
        on_schedule "$last_seed" $((last_seed % 2)) "$@"
    done
}

# Assertions on the last run.
really_paged() {
    check "report[to-host] > 0 && report[to-device] > 0"
}

stayed_on_plan() {
    check "report[matched] == report[steps] && report[divergences] == 0"
    check "report[demand-fetches] == 0 && report[over-limit-steps] == 0"
}

# both_ways ASSERTION COMMAND...: pages on demand and then replays; ASSERTION is for the replay.
both_ways() {
    local assertion=$1
    shift
    page -- "$@"
    really_paged
    replay -- "$@"
    "$assertion"
}

# survives BLOCKS COMMAND...: the whole job in that much room, on every schedule.
survives() {
    prepare "$@"
    shift
    each_schedule both_ways stayed_on_plan "$@"
}

# remedy_in FILE: the --resident options that a message offers, quoted as they were printed.
remedy_in() {
    grep -Eo -- "--resident[ =]('[^']*'|size=[0-9]+)" "$1" | sort -u | tr '\n' ' '
}

# await FILE PATTERN: waits for a process in the background to write it.
await() {
    local tries
    for ((tries = 0; tries < 3000; tries++)); do
        ! grep -Eqs -- "$2" "$1" || return 0
        sleep 0.02
    done
    fail "no '$2' in $1 after a minute: $(cat "$1")"
}
