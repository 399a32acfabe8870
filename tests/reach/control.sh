#!/usr/bin/env bash
# frugal-ctl lists jobs and moves their limits, and what a program frees goes back to the card.
# shellcheck source=tests/reach/lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/lib.sh"

needs_software_driver "be shared in this way"
declare -A pid input lines

# start NAME OPTION...: a job that has 1 MiB of arrays, and does as `tell` says.
start() {
    local descriptor
    rm -f "$1.in"
    mkfifo "$1.in"
    (
        for descriptor in "${input[@]}"; do exec {descriptor}>&-; done
        exec frugal-run "${@:2}" -- limits obey
    ) <"$1.in" >"$1.out" 2>"$1.err" &
    pid[$1]=$! lines[$1]=0
    exec {descriptor}>"$1.in"
    input[$1]=$descriptor
}

tell() {
    echo "$2" >&"${input[$1]}"
    await "$1.out" "^$((++lines[$1])) "
}

finish() {
    local descriptor=${input[$1]}
    exec {descriptor}>&-
    unset "input[$1]"
    wait "${pid[$1]}" || fail "$1: $(<"$1.err")"
    contains "$1.out" '^right$'
}

# What all jobs hold of the card, as another process finds it.
in_use() {
    echo $((empty - $(SOFTGPU_REPORT=/dev/null limits free-memory | head -n 1)))
}

# eventually COMMAND...
eventually() {
    local tries
    for ((tries = 0; tries < 600; tries++)); do
        ! "$@" || return 0
        sleep 0.05
    done
    fail "$* did not come true: $(frugal-ctl)"
}

export SOFTGPU_CARD=$PWD/card SOFTGPU_CAPACITY=1792KiB SOFTGPU_CONTEXT=64KiB
readonly KIB=1024
empty=$(limits free-memory | head -n 1)

# Two jobs that each need most of the card take turns on it.
start day --limit 1400KiB
tell day work
holds "$(in_use) >= 1088 * $KIB"
expect 0 frugal-ctl "${pid[day]}"
contains out '^ *PID +GPU +LIMIT +ON-CARD +ON-HOST +ALLOCATED '
contains out '^ *[0-9]+ +0 +1\.37MiB .* no +limits$'
expect 0 frugal-ctl
lacks out ' frugal-ctl$'
expect 0 frugal-ctl --limit 200KiB "${pid[day]}"
holds "$(in_use) <= 200 * $KIB"

# That took no longer than page-locking, copying and mapping 896 KiB should.
tell day nothing
holds "$(tail -n 1 day.out | cut -d' ' -f2) <= 1.25 * 896 * (0.115 + 1.024 / 26 + 2 * 0.0088)"

start night --limit 1400KiB
tell night work
holds "$(in_use) >= (1088 + 64) * $KIB"
expect 0 frugal-ctl --limit 200KiB "${pid[night]}"
expect 0 frugal-ctl --limit 1400KiB "${pid[day]}"
tell day work
tell night work
holds "$(in_use) >= (1088 + 64) * $KIB && $(in_use) <= 1600 * $KIB"
finish night

# A limit below what never moves is refused, and the least that it names works.
expect 1 frugal-ctl --limit 16KiB "${pid[day]}"
contains err 'too little.*never moves; the least that works is '
expect 0 frugal-ctl --limit "$(sed 's/.* is //' err)" "${pid[day]}"
tell day work
holds "$(in_use) <= 80 * $KIB"

if ((EUID == 0)); then
    cp "$FRUGAL_BUILD/bin/frugal-ctl" .
    chmod a+rx .
    expect 2 setpriv --reuid 65534 --regid 65534 --clear-groups ./frugal-ctl --limit 1MiB "${pid[day]}"
    contains err "another user's"
fi

# What is freed goes back to the card and the host soon, and at once with a trim.
expect 0 frugal-ctl --limit 600KiB "${pid[day]}"
tell day work
tell day free
is_empty() {
    (($(in_use) <= 80 * KIB)) && frugal-ctl "${pid[day]}" | grep -Eq ' 0B? +0B? '
}
eventually is_empty
tell day work
echo free >&"${input[day]}"
((++lines[day]))
tell day trim
holds "$(in_use) <= 80 * $KIB"

# So do the small allocations that are kept for reuse, though the first was freed behind a gate.
trimmed=$(in_use)
tell day scraps
holds "$(in_use) >= $trimmed + 20 * $KIB"
tell day trim
holds "$(in_use) <= $trimmed + 4 * $KIB"
tell day open
tell day trim
holds "$(in_use) <= $trimmed"
finish day

# A change that waits for work behind a gate can be given up.
start gated --limit 1400KiB
tell gated work
tell gated shut
expect 124 timeout 0.5 frugal-ctl --limit 200KiB "${pid[gated]}"
expect 0 timeout 20 frugal-ctl --limit 1400KiB "${pid[gated]}"
tell gated open
tell gated work
finish gated

start full --limit 1400KiB --host-limit 512KiB
tell full work
expect 1 frugal-ctl --limit 200KiB "${pid[full]}"
contains err 'the host has no room for the rest; the least that works is '
expect 0 frugal-ctl --limit "$(sed 's/.* is //' err)" "${pid[full]}"
tell full work
finish full

expect 2 frugal-ctl --limit 1MiB $$
contains err 'neither process .* uses CUDA under frugal'
expect 2 frugal-ctl --limit 1MiB
expect 2 frugal-ctl soon

# Random programs stay right, and within each limit, while that changes under them.
unset SOFTGPU_CAPACITY SOFTGPU_CONTEXT
empty=$(limits free-memory | head -n 1)
shake() {
    local job now changes=0
    frugal-run --report report.yaml "$@" >shaken 2>shaken.err &
    job=$!
    while kill -0 "$job" 2>/dev/null; do
        now=$((fixed + (changes % 3 ? changes % 3 * 4 : 1) * block))
        if frugal-ctl --limit "$now" "$job" 2>ctl.err && ! grep -q 'holds no' ctl.err; then
            holds "$(in_use) <= $now"
            ((++changes))
        fi
    done
    wait "$job" || fail "$*: $(<shaken.err)"
    load card card.yaml
    [[ $(<shaken) == right ]] || fail "$* printed $(<shaken)"
    check "card[faults] == 0 && card[peak] <= fixed + 8 * block"
    echo "$changes" >>changes
}
is_shaken() {
    prepare 6 "$@"
    each_reading shake --limit "$limit" -- "$@"
    each_reading shake plan.yaml -- "$@"
}
each_case is_shaken < <(
    seq -f 'random structures room=6 program=%g' "$((seeds + 1))"
    seq -f 'tensors random turns=300 seed=%g' "$seeds"
)
no_case_failed
holds "$(awk '{ sum += $1 } END { print sum }' changes) >= 6"
