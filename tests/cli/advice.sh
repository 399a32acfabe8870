#!/usr/bin/env bash
# frugal-plan names causes, and the commands that it offers work as they are printed.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"

# A long start-up, and then a loop whose last step uses everything.
{
    cat <<'END'
frugal-profile: 1
command: [python, "it's train.py"]
device: {granularity: 1KiB}
link: {to-device: {bytes-per-second: 1e9}, to-host: {bytes-per-second: 1e9}}
buffers:
  - {id: 0, bytes: 16KiB, site: "train.py:7 (build)"}
  - {id: 1, bytes: 16KiB, site: "train.py:7 (build)"}
  - {id: 2, bytes: 8KiB, site: "train.py:30 (step)"}
steps:
  - {name: load, ns: 1e7}
END
    for _ in 1 2 3 4; do
        echo '  - {name: _Z7forwardPf, ns: 1000, writes: [0]}'
        echo '  - {name: backward, ns: 1000, writes: [1]}'
        echo '  - {name: update, ns: 1000, writes: [2]}'
    done
} >'my run.yaml'

# follow PATTERN: runs the command at the end of the line of advice that matches.
follow() {
    contains err "$1"
    expect 0 bash -c "$(grep -Em1 -- "$1" err | sed 's/^frugal-plan: .*: frugal-plan /frugal-plan /')"
}

expect 1 frugal-plan --limit 10KiB --effort 1 -o plan.yaml 'my run.yaml'
contains err 'step 1 \(forward\) uses 16.00 KiB at once'
contains err '  16.00 KiB in buffer 0, allocated at train.py:7 \(build\)'
contains err "frugal-profile --ranges -- python 'it'\\\\''s train.py'$"
follow 'with 16.00 KiB, the run would take about 10.[0-9]+ ms'
contains plan.yaml '^limit: 16384$'

# The run as a whole hides what an iteration costs, so the summary leads with that:
# 40 KiB each way, and the steps.
head -n 1 err >first
contains first 'steady state: .* each iteration of 3 steps, against 3.00 us without frugal: 15 times as long'
contains err 'a slowdown of 1\.[0-9]+%'
contains err 'stalls: .* the longest by step [0-9]+ \([a-z]+\) for the return of buffer [01], allocated at train.py:7'
follow 'with 28.00 KiB'

expect 0 frugal-plan --slowdown 5 --effort 0 'my run.yaml'
contains out '^limit: 16384$'
follow 'the whole run was held to 5%; to hold an iteration'
contains out '^limit: 40960$'
follow 'an iteration was held to 5%; to hold the whole run'
contains out '^limit: 16384$'

# The rate that is said to hide the copies does.
grep -v 'name: load' 'my run.yaml' >busy.yaml
expect 0 frugal-plan --limit 24KiB --effort 1 busy.yaml
rate=$(sed -nE 's/.*the link is the limit: at ([0-9.]+) (.B\/s),.*/\1\2/p' err)
expect 0 frugal-plan --limit 24KiB --effort 1 --bandwidth "$rate" busy.yaml
holds "$(figure ns out) <= 1.051 * $(figure baseline-ns out)"
lacks err 'stalls|the link is'

sed 's/granularity: 1KiB/&, in-place: true/
     s/name: update.*/name: multi_tensor_apply_kernel, ns: 1000, writes: [0, 1, 2]}/' busy.yaml >adam.yaml
expect 0 frugal-plan --limit 20KiB --effort 1 adam.yaml
contains err 'in place: step 2 \(multi_tensor_apply_kernel\) and 3 more'
contains err '  32.00 KiB in 2 buffers like buffer 0, allocated at train.py:7'
contains err 'foreach=False'
follow 'with 40.00 KiB every step fits'
lacks out '^in-place'
expect 0 frugal-plan --sweep --effort 0 --html curve.html adam.yaml
contains curve.html '<svg'
contains curve.html '20.00 KiB'
contains out '^ +20.00 KiB .* in place$'
lacks out '^ +40.00 KiB .* in place$'

expect 1 frugal-plan --limit 50 busy.yaml
contains err 'did you mean 50GiB or 50%\?'
expect 1 frugal-plan --limit 50B busy.yaml
lacks err 'did you mean'

cp busy.yaml before.yaml
ln -s busy.yaml link.yaml
for words in '-o busy.yaml busy.yaml' '-o link.yaml ./busy.yaml' '--write-lp busy.yaml link.yaml' '-o busy.yaml -'; do
    read -ra words <<<"$words"
    expect 2 frugal-plan --limit 50% "${words[@]}" <busy.yaml
    contains err 'would overwrite the profile'
done
cmp busy.yaml before.yaml
expect 2 frugal-plan --check plan.yaml -o plan.yaml 'my run.yaml'
contains err 'would overwrite the plan'
expect 2 frugal-plan --limit 50% -o new --write-lp new busy.yaml

gzip busy.yaml -c >packed.yaml
expect 2 frugal-plan --limit 50% packed.yaml
contains err 'packed.yaml.* compressed with gzip.*zcat'
