#!/usr/bin/env bash
# frugal learns a plan as the job runs, and again when the job or its limit changes.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

needs_software_driver "count and time what a job does"
profile -- learning phases turns=1
room 4

# A job that fits is left alone.
same frugal-run --limit auto -- learning phases turns=40
digests=${card[digests]}
same frugal --report report.yaml -- learning phases turns=40
check "report[to-host] == 0 && card[digests] == $digests"
lacks err 'paging|plan:'
plans_kept 0

begin --limit "$limit" -- learning phases until=go-on then=go-on-again
said 1 '^frugal: the job does not fit in .*, so paging begins$'
said 1 '^frugal: following a new plan: an iteration is predicted to take .*, against .* without frugal$'
touch go-on
said 1 'long phase that no plan serves, so it learns again'
said 2 'following a new plan'
frugal-ctl --limit $((limit - block)) "$job"
said 1 'the limit is now .*, so it learns again'
said 3 'following a new plan'
release
check "card[faults] == 0 && card[peak] <= limit"
plans_kept 3

# An inner loop that fits is not the one to plan for.
begin --no-cache --save nested --limit "$limit" -- learning nested until=go-on
said 1 'following a new plan'
release
holds "$(sed -n '/^loop:/,$p' nested.plan.yaml | figure steps -) == 1 + 28 + 8"

# The job outlives its planner, and gets a plan later.
begin --no-cache --limit "$limit" -- learning phases until=go-on
kill -KILL "$(planner_of)"
said 1 'planning was ended by a signal .*, so the job goes on as it was'
said 1 'following a new plan'
release

# A recording holds up no exit.
learned --no-cache -- learning leaves-gated turns=1

# CUPTI is the program's for the asking: once there is a plan, while the job fits, and at any time if
# it is linked to it.
begin --no-cache --limit "$limit" -- learning profiler opens=1 until=go-on
said 1 'following a new plan'
release
same frugal -- learning profiler opens=1 turns=20
learned --no-cache -- learning profiler turns=1
SOFTGPU_CUPTI_TAKEN=1 learned --no-cache -- learning phases turns=8
contains err 'CUPTI already has a user'
contains err 'the job goes on as it was'
SOFTGPU_CUPTI_TAKEN=1 same frugal -- learning phases turns=8
lacks err CUPTI

# frugal-profile counts iterations too.
expect 0 frugal-profile -o five.yaml --stop-after 5iterations -- learning phases until=never
contains five.yaml '^cut-short: true'
holds "$(grep -c 'name: update, .*ns: ' five.yaml) == 5 * 8"
expect 0 frugal-profile -o few.yaml --stop-after 5 -- learning phases turns=8
contains err 'counts launches .* give 5iterations'
expect 125 frugal-profile --stop-after 0iterations -- true
expect 125 frugal plan.yaml -- true
contains err 'frugal-run applies a plan'
