#!/usr/bin/env bash
# A job changes to a better plan from the same recording. Whether the planner finds one depends on
# how much it saw, so here it is stopped, and the test hands one over in its place.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

profile -- learning phases turns=1
room 5
mkdir session
export TMPDIR=$PWD/session

# offer SED-SCRIPT: replaces the job's plan with an edited one.
offer() {
    local plans=(session/*/*.plan)
    pkill -KILL -P "$job" -x frugal-learn || true
    sed -E "$1" "${plans[0]}" >better
    mv better "${plans[0]}"
    improve "${plans[0]%.plan}.process" || fail "cannot tell the job"
}

# The quick plan for one even sweep is already the best.
begin --no-cache --limit "$limit" -- learning phases until=go-on
said 1 'following a new plan'
offer '/^loop:/,/^profile:/ s/^  ns: .*/  ns: 123000000/'
said 1 'following a better plan: an iteration is predicted to take 123.00 ms'

# The next recording's first plan is a new one, and is kept if the better one is damaged.
frugal-ctl --limit $((limit - block)) "$job"
said 2 'following a new plan'
offer 's/^loop:/lop:/'
said 1 "'lop'"
release
holds "$(grep -c 'following ' err) == 3" "$(<err)"
on_gpu || check "report[matched] > 0 && card[faults] == 0 && card[peak] <= limit"
