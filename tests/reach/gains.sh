#!/usr/bin/env bash
# What a job gains from the plan that frugal learns, by the software driver's clock.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

slow
needs_software_driver "time what a job does"
PATH=$FRUGAL_BUILD/tests/loops:$PATH
export SOFTGPU_SEED=0

# The second run is within 5% of a planned one, and a job that fits is under 1% slower than alone.
train=(workloads train iterations=80)
plain "${train[@]}"
alone=${card[time-ns]} limit=$((card[peak] * 6 / 10))
same frugal -- "${train[@]}"
check "card[time-ns] * 100 < $alone * 101"
expect 0 frugal-profile -o profile.yaml -- workloads train iterations=5
expect 0 frugal-plan --limit "$limit" -o plan.yaml profile.yaml
same frugal-run plan.yaml -- "${train[@]}"
planned=${card[time-ns]}
learned -- "${train[@]}"
learned -- "${train[@]}"
contains err "$earlier"
check "card[time-ns] * 100 <= $planned * 105"

# A program with no loop gains on its second run.
expected=right
once=(learning no-loop steps=100)
profile -- "${once[@]}"
room 4
page -- "${once[@]}"
on_demand=${card[time-ns]}
learned -- "${once[@]}"
learned -- "${once[@]}"
contains err "$earlier"
check "card[time-ns] < $on_demand && report[matched] > report[steps] * 8 / 10"
