#!/usr/bin/env bash
# A job outlives a frugal that is killed, whenever that is, and still gets its report.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

needs_software_driver "count what a job holds"
profile -- learning phases turns=1
room 4

# While it plans. The job's limit can still be changed, but it learns no more.
begin --no-cache --limit "$limit" -- learning phases until=go-on
planner=$(planner_of)
orphan
goes_on
frugal-ctl --limit $((limit - block)) "$program"
release
await_end "$planner"
lacks err 'learns again'
check "card[faults] == 0 && card[peak] <= limit && report[to-host] > 0"

# Before the job pages, which then begins on the plan of an earlier run. Another process of the job
# has yet to fill its file.
learned -- learning phases turns=12
# shellcheck disable=SC2016
begin --limit "$limit" -- sh -c 'echo ready >&2; until [ -e go-on ]; do sleep 0.05; done
    : >"$FRUGAL_SESSION/0-unfilled.process"; sleep 0.3; exec learning phases turns=12'
said 1 ready
orphan
goes_on
release
contains err "$earlier"

# After the program has ended, while it waits for the planner.
begin --limit "$limit" -- learning phases until=go-on other=1
kill -STOP "$(planner_of)"
program=$(pgrep -P "$(pgrep -P "$job" -x supervisor)")
touch go-on
await_end "$program"
orphan
release
check "report[to-host] > 0"

# A signal still reaches a program that has left the process group.
begin --no-cache --limit "$limit" -- timeout 100 learning phases until=go-on
said 1 'paging begins'
orphan
goes_on
kill -TERM "$job"
await_end "$program"
await_end "$job"
