#!/usr/bin/env bash
# The plans that frugal keeps for later runs.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

needs_software_driver "count what a job does"
export SOFTGPU_SEED=0

profile -- learning no-loop
room 4
learned -- learning no-loop secret=1
learned --save kept -- learning no-loop secret=1
contains err "$earlier"
expect 0 frugal-plan --check kept.plan.yaml kept.profile.yaml
expect 0 frugal-show kept.plan.yaml
expect 0 frugal-diff kept.profile.yaml kept.profile.yaml
! grep -rq secret=1 cache || fail "the cache holds the arguments"
[[ $(stat -c %a cache/frugal) == 700 ]] || fail "others can read the cache"
rm -r cache
learned -- learning no-loop
entry=$(echo cache/frugal/*.yaml)

# Other arguments, limits and cards have plans of their own, and --no-cache has none.
learned --no-cache -- learning no-loop
lacks err "$earlier"
plans_kept 1
learned -- learning no-loop other=1
lacks err "$earlier"
same frugal --limit $((limit + block)) -- learning no-loop
lacks err "$earlier"
SOFTGPU_CAPACITY=32MiB learned -- learning no-loop
lacks err "$earlier"
plans_kept 4

# A run takes its chunk from the plan, unless it is given one.
learned --chunk "$granule" -- learning no-loop chunks=1
learned -- learning no-loop chunks=1
contains err "$earlier"
learned --chunk $((3 * granule)) -- learning no-loop chunks=1
lacks err "$earlier"
learned --save kept -- learning no-loop chunks=1
contains err "$earlier"
contains kept.plan.yaml "^chunk: $((3 * granule))\$"
rm "$(grep -l "^chunk: $((3 * granule))\$" cache/frugal/*.yaml)"

# An entry that is damaged, or is of another job, is replaced.
truncate -s 2000 "$entry"
learned -- learning no-loop
contains err 'damaged, and is ignored'
learned -- learning no-loop
contains err "$earlier"
sed -i 's/code: "..../code: "0000/' "$entry"
learned -- learning no-loop
[[ ! -e $entry ]] || fail "the plan for another build was kept"

# Jobs fill it side by side. The least recently used plans go, and no file of anyone else's.
truncate -s 256M cache/frugal/0123456789abcdef-0123456789abcdef.yaml cache/frugal/notes
touch -d yesterday cache/frugal/0123456789abcdef-* cache/frugal/notes
for copy in 1 2 3; do
    SOFTGPU_REPORT='' frugal --limit "$limit" -- learning no-loop >"out$copy" 2>&1 &
done
wait
plans_kept 4
[[ -e cache/frugal/notes ]] || fail "a file that is not frugal's was removed"
learned -- learning no-loop
contains err "$earlier"

XDG_CACHE_HOME=/dev/null/cache learned -- learning no-loop
contains err 'cannot create /dev/null/cache/frugal, so no plan is kept'

# A plan under which the job faults is dropped, and it gets no other unless the fault is its own.
ulimit -c 0
# It takes a plan that vouches for both kernels, and a launch may go unchecked on a loaded machine.
for _ in 1 2 3; do
    rm -rf cache
    learned -- learning encoded
    grep -rq unvouched: cache || break
done
ends '1|134' frugal --limit "$limit" -- learning encoded
contains err 'faulted under its plan, which is dropped: run it again'
plans_kept 0
learned -- learning encoded
contains err "so this one learns none; to try again, remove $PWD/cache/frugal/"
WILD=1 ends '1|134' frugal --limit "$limit" -- learning encoded
contains err 'the fault is its own'
[[ -z $(ls cache/frugal) ]] || fail "the job is still barred"

# Nor does a script that starts it again get that plan.
learned -- learning encoded
same frugal --limit "$limit" -- sh -c 'learning encoded || learning encoded'
contains err 'so this one learns none'
