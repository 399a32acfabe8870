#!/usr/bin/env bash
# Profiles and reports are never lost, and never take the place of an input.
# shellcheck disable=SC2016 # scripts for inner shells
# shellcheck source=tests/launcher/lib.sh
. "${FRUGAL_SOURCE:?}/tests/launcher/lib.sh"

prepare_client

# Standard error is a pipe that nobody reads.
mkfifo closed
# shellcheck disable=SC2094 # the reader is there only until the writer has opened it
exec 3<>closed 4>closed 3<&-
frugal-profile -o piped.yaml --report piped-report.yaml -- client sweep >out 2>&4 ||
    fail "exit $? with a closed pipe"
contains piped.yaml '^steps:'
contains piped-report.yaml '^steps: 16'
exec 4>&-

cp plan.yaml original.yaml
ln -s plan.yaml link.yaml
echo 'touch started' >job.sh
chmod +x job.sh
while IFS='|' read -r line pattern; do
    read -ra command <<<"$line"
    RANK=plan ends 125 "${command[@]}" </dev/null
    contains err "^${command[0]}: .*$pattern"
    [[ ! -e started ]] || fail "$line started the program"
done <<'END'
frugal-profile -o nowhere/%p.yaml -- ./job.sh|nowhere.*No such file
frugal-profile -o nowhere/%q{UNSET}/x.yaml -- ./job.sh|nowhere.*No such file
frugal-profile -o job.sh/x.yaml -- ./job.sh|Not a directory
frugal-profile -o nowhere/ -- ./job.sh|No such file
frugal-run --report nowhere/%q{RANK} plan.yaml -- ./job.sh|nowhere.*No such file
frugal-run --report link.yaml plan.yaml -- ./job.sh|overwrite the plan
frugal-run --report %q{RANK}.yaml %q{RANK}.yaml -- ./job.sh|overwrite the plan
frugal-profile -o job.sh -- ./job.sh|overwrite the program
frugal-profile -o job.sh -- sh job.sh|overwrite one of the program's arguments
frugal-profile -o both.yaml --report both.yaml -- ./job.sh|overwrite the profile
frugal-run --limit 50% -- ./job.sh|share of a plan's peak
frugal-run --limit x% plan.yaml -- ./job.sh|not a share
frugal-run --store gpu plan.yaml -- ./job.sh|gpu:1
END
cmp plan.yaml original.yaml || fail "the plan changed"

# A folder that only the program's environment names is checked at its first allocation.
ends 125 frugal-profile -o '%q{PLACE}/x.yaml' -- env PLACE=nowhere client sweep
contains err 'cannot write nowhere/x.yaml'
[[ ! -s out ]] || fail "the program ran on"
