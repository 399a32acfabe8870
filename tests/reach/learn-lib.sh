# shellcheck shell=bash
# Sourced by the tests of the command frugal.
# shellcheck source=tests/reach/lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/lib.sh"

export XDG_CACHE_HOME=$PWD/cache
# frugal may plan for two minutes after its job has ended.
run_seconds=150
# shellcheck disable=SC2034 # the tests use it
earlier='following the plan of an earlier run'

# begin ARGUMENT...: starts frugal, and sets `job`. Its program goes on until `release`.
begin() {
    rm -f go-on go-on-again report.yaml card.yaml
    : >err
    last_run="frugal $*"
    frugal --report report.yaml "$@" >out 2>err &
    job=$! is_orphan=0
}

# said COUNT PATTERN: waits for so many such lines.
said() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        (($(grep -Ec "$2" err) < $1)) || return 0
        kill -0 "$job" 2>/dev/null || break
        sleep 0.05
    done
    kill "$job" || true
    fail "$last_run did not say '$2' $1 times: $(tail -n 40 err)"
}

planner_of() {
    until pgrep -P "$job" -x frugal-learn; do kill -0 "$job" || fail "$(<err)"; done
}

is_running() {
    [[ $(ps -o stat= -p "$1") == [^Z]* ]]
}

# Kills frugal alone. `job` is then the supervisor.
orphan() {
    local launcher=$job
    job=$(pgrep -P "$launcher" -x supervisor)
    kill -KILL "$launcher"
    wait "$launcher" 2>/dev/null || true
    is_orphan=1
}

# An orphan says so, and names its `program`.
# shellcheck disable=SC2034 # the tests use it
goes_on() {
    said 1 '^frugal: was killed, and the job goes on as it was; to end it, kill process [0-9]+$'
    program=$(sed -n 's/.*to end it, kill process //p' err)
}

await_end() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        is_running "$1" || return 0
        sleep 0.05
    done
    fail "process $1 of $last_run did not end: $(<err)"
}

release() {
    touch go-on go-on-again
    if ((is_orphan)); then
        await_end "$job"
    else
        wait "$job" || fail "$last_run failed: $(<err)"
    fi
    load report report.yaml
    load card card.yaml
    unchanged
}

# learned OPTION... -- COMMAND...: a whole run within `limit`.
learned() {
    same frugal --report report.yaml --limit "$limit" "$@"
    kept_to_limit
}

plans_kept() {
    holds "$(find cache -name '*.yaml' 2>/dev/null | wc -l) == $1" "the cache has $(ls -R cache)"
}
