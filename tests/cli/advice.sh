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

# ratio PATTERN: the number before "× PATTERN".
ratio() {
    grep -Eom1 "[0-9.]+× $1" err | head -n 1 | grep -Eo '^[0-9.]+'
}

# follow_limit LIMIT: the limit that is offered gives what was said.
follow_limit() {
    local iteration run
    iteration=$(ratio 'for each iteration and') run=$(ratio 'for the run: frugal-plan')
    follow "try +--limit $1 would give"
    holds "$(ratio 'for each iteration') <= $iteration && $(ratio 'for the profiled run') <= $run"
}

expect 1 frugal-plan --limit 10KiB --effort 1 -o plan.yaml 'my run.yaml'
contains err 'step 1 \(forward\) uses 16.00 KiB at once'
contains err '  16.00 KiB in buffer 0, allocated at train.py:7 \(build\)'
lacks err ranges
follow_limit 16.00KiB
contains plan.yaml '^limit: 16384$'

# The answer leads and the proof is last. The run as a whole hides what an iteration costs:
# 40 KiB each way, and the steps.
[[ $(awk '{ print $2 }' err | uniq | xargs) == 'memory time cause try proof' ]] || fail "$(<err)"
contains err 'time    15.0× for each iteration of 3 steps, predicted \(3.00 us → '
contains err 'time    1.01[0-9]× for the profiled run'
contains err 'stalls: .* the longest by step [0-9]+ \([a-z]+\) for the return of buffer [01], allocated at train.py:7'
follow_limit 28.00KiB

# --ranges needs a reason: a pool, or a kernel that was too quick to have read its buffer.
for edit in 's/id: 0,/& subdivided: true,/' 's/granularity: 1KiB/&, bandwidth: 1000000000/'; do
    sed "$edit" 'my run.yaml' >part.yaml
    expect 1 frugal-plan --limit 10KiB --effort 0 part.yaml
    contains err "frugal-profile --ranges -- python 'it'\\\\''s train.py'$"
done

# Or a buffer that is fetched for a kernel that touches very little, though another needs it whole.
for ns in 1 1000; do
    sed "s/granularity: 1KiB/&, in-place: true, bandwidth: 100GB/; /name: update/d
         s/name: backward, ns: 1000/name: edge, ns: $ns/; s/name: load, ns: 1e7/name: fill, ns: 1000, writes: [1]/" \
        'my run.yaml' >edges.yaml
    expect 0 frugal-plan --limit 16KiB --effort 0 edges.yaml
    holds "$(grep -c -- '--ranges may give about 1.000× for each iteration' err) == ($ns == 1)"
done

# Nothing else measures managed buffers, so one such kernel is reason enough if the plan is slow.
for managed in true false; do
    sed "s/granularity: 1KiB/&, bandwidth: 100GB/; s/{id: 2,/& managed: $managed,/
         s/name: update, ns: 1000/name: edge, ns: 1/" 'my run.yaml' >managed.yaml
    expect 0 frugal-plan --limit 24KiB --effort 0 managed.yaml
    [[ $managed == true ]] && offers=contains || offers=lacks
    "$offers" err '--ranges may save up to 9[0-9]% of each iteration, since managed buffers'
done

# A long start-up does not excuse a slow iteration.
expect 0 frugal-plan --slowdown 5 --effort 0 'my run.yaml'
contains out '^limit: 40960$'
contains err 'limit   40.00 KiB is the least within 5% for an iteration and the profiled run'
lacks err 'try  '

# Page-locking weighs on the run alone.
sed '/name: load/d; s/ns: 1000,/ns: 100000,/; s/^steps:/mapping: {lock-byte-ns: 100}\n&/' 'my run.yaml' >locked.yaml
expect 0 frugal-plan --slowdown 5 --effort 0 locked.yaml
both=$(figure limit out)
holds "$(ratio 'for each iteration') <= 1.05 && $(ratio 'for the profiled run') <= 1.05"
said=$(sed -nE 's/.*--per-iteration would need about ([0-9.]+) KiB.*/\1/p' err)
follow 'try +--per-iteration .* to page-lock host memory'
holds "$(figure limit out) <= $said * 1024 && $(figure limit out) < $both"
holds "$(ratio 'for each iteration') <= 1.05 && $(ratio 'for the profiled run') > 1.05"

# The rate that is said to hide the copies does.
grep -v 'name: load' 'my run.yaml' >busy.yaml
expect 0 frugal-plan --limit 24KiB --effort 1 busy.yaml
rate=$(sed -nE 's/.*the link: .*; at ([0-9.]+) (.B\/s),.*/\1\2/p' err)
expect 0 frugal-plan --limit 24KiB --effort 1 --bandwidth "$rate" busy.yaml
holds "$(figure ns out) <= 1.051 * $(figure baseline-ns out)"
lacks err 'stalls|the link'

sed 's/granularity: 1KiB/&, in-place: true/
     s/name: update.*/name: multi_tensor_apply_kernel, ns: 1000, writes: [0, 1, 2]}/' busy.yaml >adam.yaml
expect 0 frugal-plan --limit 20KiB --effort 1 adam.yaml
contains err 'in place: step 2 \(multi_tensor_apply_kernel\) and 3 more'
contains err '  32.00 KiB in 2 buffers like buffer 0, allocated at train.py:7'
contains err 'foreach=False'
contains err 'time    at least [0-9.]+× for each iteration .* and [0-9.]+× if each byte'
contains err 'try     measuring .*: frugal-profile --ranges'
lacks err 'proof   '
follow_limit 40.00KiB
lacks out '^in-place'

# Only a measured cost in place gives one figure, and lets --slowdown go below the largest step.
expect 0 frugal-plan --slowdown 10000 --effort 0 adam.yaml
contains out '^limit: 40960$'
traffic=$(seq -f '{buffer: %g, read: 512, written: 512}' -s , 0 2)
sed "s/writes: \[0, 1, 2\]/&, traffic: [$traffic]/; s/^frugal-profile: 1/frugal-profile: 3/
     /forward\|backward/s/, writes: ...//" adam.yaml >measured.yaml
expect 0 frugal-plan --slowdown 5 --effort 0 measured.yaml
holds "$(figure limit out) < 40960 && $(ratio 'for each iteration') <= 1.05"
contains out '^in-place'
contains err 'proof   '
lacks err 'at least|measuring|--ranges'

# Two steps that just fit swap everything, so the limit at which they do is not offered.
{
    sed '/^steps:/q; s/bytes: 8KiB/bytes: 16KiB/' measured.yaml
    for _ in 1 2 3 4; do
        for pair in '0 1' '1 2' '2 0'; do
            read -r a b <<<"$pair"
            echo "  - {name: add, ns: 1000, writes: [$a, $b],"
            echo "     traffic: [{buffer: $a, read: 4096}, {buffer: $b, read: 4096}]}"
        done
    done
} >pairs.yaml
expect 0 frugal-plan --limit 31KiB --effort 0 pairs.yaml
before=$(ratio 'for each iteration')
follow_limit '[0-9.]+KiB'
holds "$(ratio 'for each iteration') < $before"

expect 0 frugal-plan --sweep --effort 0 --html curve.html adam.yaml
contains curve.html '<svg'
contains curve.html '20.00 KiB'
contains out '^ +20.00 KiB .* 0.00% .* in place  a guess$'
lacks out '^ +40.00 KiB .* in place'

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

# A command that would not be whole is left out.
for key in 'command-digest: "1"' 'show-free: 1GiB'; do
    sed "s/id: 0,/& subdivided: true,/; s/^buffers:/$key\n&/" 'my run.yaml' >part.yaml
    expect 1 frugal-plan --limit 10KiB --effort 0 part.yaml
    contains err 'try     --ranges .*: profile again, with --ranges added$'
done
cp 'my run.yaml' $'two\nlines.yaml'
for name in - $'two\nlines.yaml'; do
    expect 1 frugal-plan --limit 10KiB --effort 0 "$name" <'my run.yaml'
    contains err 'try     --limit .* for the run$'
done
