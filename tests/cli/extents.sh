#!/usr/bin/env bash
# Work in place, footprints and a store: what the timeline charges, and what frugal-plan makes of it.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"

# profile FILE DEVICE-KEYS BUFFERS, with the steps on standard input. A byte takes a nanosecond.
profile() {
    printf 'frugal-profile: 3\ndevice: {granularity: 100%s}\nbuffers: [%s]\n' "$2" "$3"
    echo 'link: {to-device: {bytes-per-second: 1e9}, to-host: {bytes-per-second: 1e9}}'
    echo 'steps:'
    cat
} >"$1"

repeat() {
    for _ in $(seq "$1"); do printf '%s\n' "${@:2}"; done
}

# check STATUS PROFILE LIMIT KEYS
check() {
    printf 'frugal-plan: 3\nlimit: %s\nchunk: 100\n%b\n' "$3" "$4" >by-hand.yaml
    expect "$1" frugal-plan --check by-hand.yaml "$2"
}

# plan PROFILE OPTION...: into plan.yaml, which --check must find to cost the same.
plan() {
    expect 0 frugal-plan --effort 1 -o plan.yaml "$@"
    mv err summary
    expect 0 frugal-plan --check plan.yaml "$1"
    lacks err warning
    holds "$(figure ns out) == $(figure ns plan.yaml)" "--check gives another time"
}

iteration_ns() {
    figure ns <(sed -n '/^loop:/,$p' plan.yaml)
}

# In place, by hand: 300 bytes are written over the link, and then read.
profile two.yaml ', in-place: true' '{id: 1, bytes: 500}' <<'END'
- {name: fill, ns: 10, writes: [1]}
- {name: sum, ns: 400, reads: [1]}
END
start='moves: [{before: 0, offload: 1, chunks: [2, 3]}]'
both='in-place: [{step: 1, buffer: 1, chunks: [2, 3]}, {step: 0, buffer: 1, chunks: [2, 3]}]'
check 0 two.yaml 200 "$start\n$both"
contains out 'ns: 700, baseline-ns: 410, peak: 200, host: 300, to-device: 0, to-host: 0'
expect 1 frugal-plan --no-in-place --check by-hand.yaml two.yaml
check 1 two.yaml 100 "$start\n$both"
contains err 'step 0 \(fill\) would hold 200 B'
check 1 two.yaml 200 "$both"
contains err 'chunk 2 of buffer 1 in place, but no offload has put it on the host'
check 1 two.yaml 200 "$start\nin-place: [{step: 0, buffer: 1, chunks: [2, 3]}]"
contains err 'step 1 \(sum\) uses buffer 1, which has 3 chunks on the host'
sed 's/, in-place: true//' two.yaml >unable.yaml
check 1 unable.yaml 200 "$start\n$both"
contains err 'does not say that the device can'
expect 1 frugal-plan --limit 200 unable.yaml
contains err 'smallest limit that fits is 500 B'
expect 1 frugal-plan --limit 200 --no-in-place two.yaml
contains err 'smallest limit that fits is 500 B'
plan two.yaml --limit 500
lacks plan.yaml '^(in-place|footprints):'

# Measured traffic: three fifths of it cross, however quick or slow the kernel is by itself.
sed 's/writes: \[1\]/&, traffic: [{buffer: 1, written: 100}]/
     s/reads: \[1\]/&, traffic: [{buffer: 1, read: 5000}]/' two.yaml >measured.yaml
check 0 measured.yaml 200 "$start\n$both"
contains out "ns: $((60 + 3000)),"
plan measured.yaml --limit 200
contains plan.yaml 'traffic: \[\{buffer: 1, read: 5000\}\]'

# Only what is on the host crosses. What a kernel writes on the device must be copied out again.
back='{before: 0, offload: 1, chunks: [2, 3]}, {before: 1, prefetch: 1, chunks: [4, 1]}'
check 0 measured.yaml 300 "moves: [$back]\n$both"
contains out "ns: $((60 + 100 + 2000)),"
sed 's/reads: \[1\]/writes: [1]/; $a- {name: end, ns: 10}' two.yaml >again.yaml
check 0 again.yaml 300 "moves: [$back, {before: 2, offload: 1, chunks: [4, 1]}]\n$both"
contains out 'to-device: 100, to-host: 100}'

# Page-locking: the step waits for its 300 bytes on the host, at 2 ns each.
sed 's/^steps:/mapping: {lock-byte-ns: 2}\n&/' two.yaml >locking.yaml
check 0 locking.yaml 200 "$start\n$both"
contains out "ns: $((600 + 700)),"
# Each of the three handles is mapped for the store. Mapping them for the kernels overlaps that.
sed -i 's/lock-byte-ns: 2/&, host-map-ns: 10/' locking.yaml
check 0 locking.yaml 200 "$start\n$both"
contains out "ns: $((600 + 3 * 10 + 700)),"
sed -i 's/lock-byte-ns: 2, //' locking.yaml
check 0 locking.yaml 200 "$start\n$both"
contains out "ns: $((3 * 10 + 700)),"

# A synchronisation waits for the 8 granules that are in flight as the step before it starts, and not
# for the rest. A copy out waits for its memory to be page-locked, and a step only through that.
profile waits.yaml '' '{id: 1, bytes: 2000}' <<'END'
- {name: fill, ns: 10, writes: [1]}
- {name: first, ns: 10}
- {name: second, ns: 10}
END
evict='moves: [{before: 1, offload: 1}]'
check 0 waits.yaml 2000 "$evict"
contains out 'ns: 30,'
sed -i 's/second, /&synchronized: true, /' waits.yaml
check 0 waits.yaml 2000 "$evict"
contains out "ns: $((10 + 800 + 10)),"
sed -i 's/^steps:/mapping: {lock-byte-ns: 2}\n&/' waits.yaml
check 0 waits.yaml 2000 'moves: [{before: 1, offload: 1}, {before: 2, prefetch: 1}]'
contains out "ns: $((10 + 800 + 10)),"
echo '- {name: third, ns: 10, reads: [1]}' >>waits.yaml
check 0 waits.yaml 2000 'moves: [{before: 1, offload: 1}, {before: 2, prefetch: 1}]'
contains out "ns: $((2 * 2000 + 100 + 100 + 10)),"

# Copies that cross are both slower: the fetch by half, and so the copy out behind it by a quarter.
profile cross.yaml '' "$(seq -f '{id: %g, bytes: 100}' -s , 0 2)" <<'END'
- {name: fill, ns: 10, writes: [0, 1, 2]}
- {name: wait, ns: 1000}
- {name: turn, ns: 0}
- {name: use, ns: 0, reads: [0]}
- {name: get, ns: 0, kind: to-host}
END
sed -i 's/1e9}, /1e9, duplex-penalty: 0.5}, /; s/1e9}}/1e9, duplex-penalty: 0.25}}/' cross.yaml
check 0 cross.yaml 300 'moves: [{before: 1, offload: 0}, {before: 3, prefetch: 0}]'
contains out "ns: $((1010 + 100)),"
check 0 cross.yaml 300 'moves: [{before: 1, offload: 0}, {before: 3, offload: 1}, {before: 3, prefetch: 0}]'
contains out "ns: $((1010 + 150)),"
check 0 cross.yaml 300 'moves: [{before: 1, offload: 0}, {before: 3, offload: 1},
  {before: 3, prefetch: 0}, {before: 3, offload: 2}]'
contains out "ns: $((1010 + 125 + 100 + 25 / 4)),"
# The prefetch pays for the first offload, though a second run of them has begun since.
profile gap.yaml '' "$(seq -f '{id: %g, bytes: 100}' -s , 0 2)" <<'END'
- {name: fill, ns: 10, writes: [0, 1, 2]}
- {name: wait, ns: 1000}
- {name: turn, ns: 120, writes: [2]}
- {name: use, ns: 0, reads: [0]}
END
sed -i 's/1e9}/1e9, duplex-penalty: 1}/g' gap.yaml
check 0 gap.yaml 300 'moves: [{before: 1, offload: 0}, {before: 3, offload: 1},
  {before: 3, offload: 2}, {before: 3, prefetch: 0}]'
contains out "ns: $((1010 + 300)),"

# Where the directions take turns, the bound counts both: an iteration swaps 100 bytes twice.
for _ in 1 2 3 4 5 6; do
    printf -- '- {name: %s, ns: 1, writes: [%s]}\n' a 0 b 1
done | profile turns.yaml '' "$(seq -f '{id: %g, bytes: 100}' -s , 0 1)"
sed -i 's/1e9}/1e9, duplex-penalty: 1}/g' turns.yaml
for solver in first-order glpk; do
    plan turns.yaml --limit 100 --solver $solver
    bound=$(figure bound-ns plan.yaml)
    holds "$bound >= 0.99 * (100 + 10 * 200) && $bound <= $(figure ns plan.yaml)"
done
holds "$(figure bound-ns <(sed -n '/^loop:/,$p' plan.yaml)) == 400 && $(iteration_ns) >= 400"

# Streaming three arrays at half their size costs the link's time for the other half, and no move.
{
    for id in 0 1 2; do echo "- {name: fill, ns: 100, writes: [$id]}"; done
    repeat 8 '- {name: triad, ns: 300, reads: [1, 2], writes: [0]}'
} | profile triad.yaml ', in-place: true' '{id: 0, bytes: 6400}, {id: 1, bytes: 6400}, {id: 2, bytes: 6400}'
# A kernel that was not measured may touch anything less, so nothing is proven.
plan triad.yaml --limit 50%
holds "$(iteration_ns) == 9600 && $(figure bound-ns plan.yaml) == $(figure baseline-ns plan.yaml)"
lacks plan.yaml '^  bound-ns'
traffic='{buffer: 0, read: 6400, written: 6400}, {buffer: 1, read: 6400}, {buffer: 2, read: 6400}'
sed -i "/triad/s/}$/, traffic: [$traffic]}/
        /fill/s/\[\(.\)\]/&, traffic: [{buffer: \1, written: 6400}]/" triad.yaml
plan triad.yaml --limit 50%
contains plan.yaml '^in-place:'
contains plan.yaml '^  moves: \[\]$'
holds "$(iteration_ns) == 9600 && $(figure bound-ns plan.yaml) >= 8 * 9600"
holds "$(sed -n '/^loop:/,$p' plan.yaml | figure bound-ns -) == 9600"
contains summary 'in place: step 3 \(triad\) and 7 more of that name, with up to 9.38 KiB on the host, adding 74.40 us'
plan triad.yaml --limit 50% --host-limit 11000
holds "$(figure host out) <= 11000"

# Steps that take turns keep one set on the device: the other crosses once, not out and back.
{
    for id in 0 1; do echo "- {name: fill, ns: 100, writes: [$id]}"; done
    repeat 6 '- {name: left, ns: 1, writes: [0]}' '- {name: right, ns: 1, writes: [1]}'
} | profile turns.yaml ', in-place: true' '{id: 0, bytes: 6400}, {id: 1, bytes: 6400}'
plan turns.yaml --limit 3200
holds "$(iteration_ns) == 12800 - 3200"

# Two steps that each fit take turns. Moving costs 3200 bytes each way at every turn. A kernel that
# touches little works in place, by either solver, unless that is forbidden or was not measured.
sparse() {
    {
        for id in 0 1; do echo "- {name: fill, ns: 100, writes: [$id]}"; done
        repeat 6 "- {name: left, ns: 1, writes: [0]${1:+, traffic: [{buffer: 0, read: $1, written: $1\}]}}" \
            '- {name: right, ns: 1, writes: [1]}'
    } | profile sparse.yaml ', in-place: true' '{id: 0, bytes: 6400}, {id: 1, bytes: 6400}'
    plan sparse.yaml --limit 9600 "${@:2}"
}
for solver in glpk first-order; do
    sparse 640 --solver $solver
    lacks plan.yaml 'step: [0-9]+, buffer: 1'
    holds "$(iteration_ns) <= 1.1 * (320 + 1) && $(figure bound-ns plan.yaml) <= $(figure ns plan.yaml)"
done
in_place=$(figure ns plan.yaml)
sparse 640 --no-in-place
holds "$(iteration_ns) >= 2 * 3200 && $(figure bound-ns plan.yaml) > $in_place"
for traffic in '' 64000; do
    sparse "$traffic"
    lacks plan.yaml '^in-place:'
done

# Nor if its time leaves room for traffic that the samples missed.
sparse 640
for bandwidth in 2560 2561; do
    sed "s/in-place: true/&, bandwidth: ${bandwidth}GB/" sparse.yaml >sampled.yaml
    plan sampled.yaml --limit 9600
    holds "$(grep -c '^in-place:' plan.yaml) == ($bandwidth == 2560)"
done

# A bound that another chunk beats says which plans it is for.
repeat 4 '- {name: a, ns: 100, writes: [1], touches: [{buffer: 1, writes: [[0, 100]]}]}' \
    '- {name: b, ns: 100, writes: [2], touches: [{buffer: 2, writes: [[0, 100]]}]}' |
    profile heads.yaml '' '{id: 1, bytes: 800}, {id: 2, bytes: 800}'
plan heads.yaml --limit 800 --chunk 100
contains summary 'no plan for this limit and order is faster'
finest=$(figure ns plan.yaml)
plan heads.yaml --limit 800 --chunk 800
holds "$(figure bound-ns plan.yaml) > $finest"
contains summary 'no plan of whole buffers for this limit and order .*the run|the run: no plan of whole'
sed -i 's/granularity: 100/&, in-place: true/
        s/\(writes: \[\(.\)\], \)/\1traffic: [{buffer: \2, written: 100}], /
        s/^steps:/ranges: true\n&/' heads.yaml
plan heads.yaml --limit 400 --chunk 400
contains summary 'the run: no plan for this limit, order and chunk|order and chunk beats .* the run'

# Footprints, by hand: only the touched chunks count, and nothing wrote the last two.
profile parts.yaml '' '{id: 1, bytes: 400}' <<'END'
- {name: a, ns: 1000, writes: [1], touches: [{buffer: 1, writes: [[0, 100]]}]}
- {name: b, ns: 1000, writes: [1], touches: [{buffer: 1, writes: [[150, 50]], reads: [[300, 100]]}]}
- {name: stale, ns: 1000, reads: [1], touches: [{buffer: 1}]}
- {name: c, ns: 1000, reads: [1], touches: [{buffer: 1, reads: [[0, 10]]}]}
END
swap='moves: [{before: 1, offload: 1, chunks: [0, 1]}, {before: 2, offload: 1, chunks: [1, 1]},
  {before: 2, prefetch: 1, chunks: [0, 1]}]'
check 0 parts.yaml 100 "footprints: true\n$swap"
contains out 'ns: 4300,'
check 0 parts.yaml 100 "footprints: true\nspeculate: true\n$swap"
contains out 'ns: 4100, baseline-ns: 4000, peak: 100, host: 400, to-device: 100, to-host: 200'
check 1 parts.yaml 100 "$swap"
contains err 'step 0 \(a\) would hold 400 B'
check 1 parts.yaml 400 'footprints: true\nmoves: [{before: 3, offload: 1, chunks: [3, 1]}]'
contains err 'no step has touched it yet'
# The pauses: 3 for each of the three untouched chunks, 7 for each first touch and after each copy,
# and 3 before each copy. The first offload's second pause frees the memory that b waits for; those
# of the last two moves come after the step that they overlap.
sed 's/^steps:/mapping: {map-ns: 3, unmap-ns: 4}\n&/' parts.yaml >pauses.yaml
check 0 pauses.yaml 100 "footprints: true\nspeculate: true\n$swap"
contains out "ns: $((4100 + 3 * 3 + 7 + (3 + 7) + 7 + 2 * 3 + 2 * 7)),"
# By default each copy has 4 before it and 3 after, but the fetch is unmapped while the offload
# is copied.
check 0 pauses.yaml 100 "footprints: true\n$swap"
contains out "ns: $((4300 + 3 * 3 + 2 * 7 + 3 * (4 + 3) - 4)),"

# What leaves before any kernel is passed the buffer is mapped only for the first that is.
profile early.yaml '' '{id: 1, bytes: 200}' <<'END'
- {name: set, ns: 10, kind: memset, writes: [1]}
- {name: wait, ns: 1000}
- {name: a, ns: 10, reads: [1], touches: [{buffer: 1, reads: [[0, 100]]}]}
END
echo 'mapping: {host-map-ns: 20}' >>early.yaml
check 0 early.yaml 200 'footprints: true\nmoves: [{before: 1, offload: 1, chunks: [1, 1]}]'
contains out "ns: $((1020 + 20)),"

# Reads and writes in place cross the link at once. These kernels are too quick to have read what
# they write. With a fixed output, 600 bytes cross each way; where three arrays take turns, half of
# each stays, so 800 are read.
in_turns() {
    {
        echo '- {name: start, ns: 25, writes: [0, 1, 2]}'
        repeat 8 "$@"
    } | profile turns.yaml ', in-place: true, bandwidth: 100GB' "$(seq -f '{id: %g, bytes: 800}' -s , 0 2)"
    plan turns.yaml --limit 1200
}
in_turns '- {name: add, ns: 25, reads: [0, 1], writes: [2]}'
holds "$(iteration_ns) == 600"
in_turns '- {name: wave, ns: 25, reads: '{'[0, 1], writes: [2]','[1, 2], writes: [0]','[2, 0], writes: [1]'}\}
holds "$(iteration_ns) <= 3 * 800"

# Where reading what it writes is only a guess, an array that is only read gets the device.
in_turns '- {name: heat, ns: 30, reads: '{'[0, 2], writes: [1]','[1, 2], writes: [0]'}\}
lacks plan.yaml 'step: [1-9][0-9]*, buffer: 2'

# Nothing moves between kernels that are passed the same, in any order, and differ only by a guess.
# They touch too little to tell where, so the oldest buffers stay on the host.
{
    for id in $(seq 0 15); do echo "- {name: fill, ns: 10, writes: [$id]}"; done
    for id in $(seq 0 15); do
        echo "- {name: step, ns: 40, reads: [$(seq 0 15 | grep -vx "$id" | paste -sd,)], writes: [$id]}"
        repeat 3 "- {name: step, ns: 40, reads: [$(seq -s, 0 15)]}"
    done
} | profile all.yaml ', in-place: true, bandwidth: 100GB' "$(seq -f '{id: %g, bytes: 1600}' -s , 0 15)"
plan all.yaml --limit 75%
contains out 'to-device: 0, to-host: 6400}'

# A chunk that leaves more in place than need be does not win because a guess hides its cost.
{
    echo '- {name: start, ns: 25, writes: [0]}'
    repeat 4 '- {name: slow, ns: 10000, reads: [0]}'
} | profile slow.yaml ', in-place: true' '{id: 0, bytes: 6400}'
plan slow.yaml --limit 6300
holds "$(figure host out) == 100"

# An iteration is compared with the mean of those profiled, as its own time is.
for ns in 9000 8000 7000 6000 5000 4000 3000 2000; do
    echo "- {name: first, ns: $ns, writes: [0], traffic: [{buffer: 0, written: 100}]}"
    echo "- {name: second, ns: 1000, reads: [0], traffic: [{buffer: 0, read: 100}]}"
done | profile faster.yaml ', in-place: true' '{id: 0, bytes: 1000}'
plan faster.yaml --limit 500
contains summary 'time    1.000× for each iteration'

# One allocation costs within 10% of its arrays apart, and what nothing wrote is never copied.
layers() {
    for layer in 0 1 2 3 4 5 6 7; do
        if [[ $1 == one ]]; then
            echo "- {name: $2, ns: 300, $3: [0], touches: [{buffer: 0, $3: [[$((layer * 800)), 800]]}]}"
        else
            echo "- {name: $2, ns: 300, $3: [$layer]}"
        fi
    done
}
model() {
    layers "$1" load writes
    repeat 4 "$(layers "$1" layer reads)" '- {name: sample, ns: 10}'
}
model each | profile each.yaml '' "$(seq -f '{id: %g, bytes: 800}' -s , 0 7)"
plan each.yaml --limit 3200
twin=$(figure ns plan.yaml) twin_iteration=$(iteration_ns)
model one | profile one.yaml '' '{id: 0, bytes: 64000}'
plan one.yaml --limit 3200
lacks plan.yaml '^speculate:'
# By default no layer hides the fetches of the half that does not fit.
contains summary 'try     --speculate would give .* faults if it writes .* --limit 3200B --speculate'
said=$(sed -nE 's/.*--speculate would give about ([0-9.]+)×.*/\1/p' summary)
holds "$(iteration_ns) >= 2410 + 3200 && $(iteration_ns) <= 1.15 * (2410 + 3200)"
holds "$(figure bound-ns plan.yaml) >= 0.9 * $(figure ns plan.yaml)"
plan one.yaml --limit 3200 --speculate
contains plan.yaml '^speculate: true$'
lacks summary 'try     --speculate'
holds "$(figure ns plan.yaml) <= 1.01 * $said * $(figure baseline-ns plan.yaml)"
contains plan.yaml '^footprints: true$'
contains plan.yaml '^  steps: 9$'
# It does not match its twin. Every layer is passed the one allocation, so a chunk whose copy ends
# during a layer is remapped, and frees its memory, only after that layer; arrays apart need no such
# pause. The link, which is busy throughout in the twin, then idles for one chunk in ten.
holds "$(figure ns plan.yaml) <= 1.06 * $twin && $(iteration_ns) <= 1.1 * $twin_iteration"
holds "$(figure to-host out) <= 6400"
expect 1 frugal-plan --limit 3200 --effort 1 --host-limit 100 one.yaml
needed=$(grep -Eo '[0-9]+ bytes' err | grep -Eo '[0-9]+')
plan one.yaml --limit 3200 --host-limit "$needed"
holds "$(figure host out) <= $needed"
plan one.yaml --limit 10%
contains plan.yaml '^moves: \[\]$'

# A copy needs only what it touches, and is cut to fit on any device.
profile copy.yaml '' '{id: 0, bytes: 4000}' <<'END'
- {name: set, ns: 10, kind: memset, writes: [0], touches: [{buffer: 0, writes: [[0, 2000]]}]}
- {name: copy, ns: 10, kind: copy, writes: [0], touches: [{buffer: 0, reads: [[0, 2000]], writes: [[2000, 2000]]}]}
- {name: get, ns: 10, kind: to-host, reads: [0], touches: [{buffer: 0, reads: [[3999, 1]]}]}
END
plan copy.yaml --limit 800 --no-in-place
# Only the source is fetched, and all but the 800 bytes that stay goes out, once.
contains out 'to-device: 2000, to-host: 3200}'
contains summary 'cut to fit: step 1 \(copy\)'
lacks plan.yaml '^  ranges:'

# A download that is cut to fit fetches only what is on the host, and the chunk that this displaces.
profile download.yaml '' '{id: 0, bytes: 1000}' <<'END'
- {name: put, ns: 10, kind: to-device, writes: [0], touches: [{buffer: 0, writes: [[0, 1000]]}]}
- {name: get, ns: 10, kind: to-host, reads: [0], touches: [{buffer: 0, reads: [[0, 1000]]}]}
END
plan download.yaml --limit 800
contains out 'to-device: 300, to-host: 300}'

# An upload in pieces goes on while room is made for it, and only its last piece waits for that. No
# more of it stays on the host than must, and the bound allows for the overlap.
profile uploads.yaml ', in-place: true' '{id: 0, bytes: 1000}, {id: 1, bytes: 1000}' <<'END'
- {name: fill, ns: 10, writes: [0], touches: [{buffer: 0, writes: [[0, 900]]}]}
- {name: put, ns: 1000, kind: to-device, bytes: 1000, writes: [1], touches: [{buffer: 1, writes: [[0, 1000]]}]}
- {name: use, ns: 10, reads: [1], touches: [{buffer: 1, reads: [[100, 900]]}]}
END
check 0 uploads.yaml 900 'footprints: true\nin-place: [{step: 1, buffer: 1, chunks: [0, 1]}]
moves: [{before: 1, offload: 0, chunks: [0, 9]}, {before: 1, offload: 1, chunks: [0, 1]}]'
contains out "ns: $((10 + 1000 + 100 + 10)),"
plan uploads.yaml --limit 900
holds "$(figure ns plan.yaml) == 1120 && $(figure bound-ns plan.yaml) <= 1120"

# So of two that do not fit together, the one that was uploaded last keeps the device.
profile both.yaml ', in-place: true' '{id: 0, bytes: 4000}, {id: 1, bytes: 4000}' <<'END'
- {name: put, ns: 4000, kind: to-device, bytes: 4000, writes: [0], touches: [{buffer: 0, writes: [[0, 4000]]}]}
- {name: put, ns: 4000, kind: to-device, bytes: 4000, writes: [1], touches: [{buffer: 1, writes: [[0, 4000]]}]}
- {name: use, ns: 10, reads: [0, 1], traffic: [{buffer: 0, read: 2000}, {buffer: 1, read: 1000}]}
END
plan both.yaml --limit 3900 --chunk 100
contains out 'to-device: 0, to-host: 4100}'

# A copy within the device is not charged for the end that stays there.
profile within.yaml '' '{id: 0, bytes: 500}, {id: 1, bytes: 500}' <<'END'
- {name: fill, ns: 10, writes: [0]}
- {name: copy, ns: 10, kind: copy, reads: [0], writes: [1], touches: [{buffer: 0, reads: [[0, 500]]}, {buffer: 1, writes: [[0, 500]]}]}
END
check 0 within.yaml 800 'footprints: true\nmoves: [{before: 1, offload: 1, chunks: [0, 2]}]
in-place: [{step: 1, buffer: 1, chunks: [0, 2]}]'
contains out 'ns: 220, .* to-device: 0, to-host: 200}'

# A pool is not swapped whole for kernels that had no time to touch much of it, at any limit.
pools() {
    repeat 8 "- {name: layer, ns: $1, writes: "{'[0, 1]','[1, 2]','[2, 0]'}\} |
        profile pools.yaml ', in-place: true, bandwidth: 100GB' \
            "$(seq -f '{id: %g, bytes: 6400, subdivided: true}' -s , 0 2)"
    plan pools.yaml --limit "$2"
}
for limit in 9600 12800 18800; do
    pools 8 $limit
    contains summary 'time    unknown.* the profiled run'
    contains summary 'try     --ranges'
    lacks summary 'proof   '
done
pools 8000 12800
lacks summary unknown
contains summary 'proof   '

# The safety net, by hand. Buffer 2 is allocated from the start, and first used last.
profile net.yaml ', maps-host: true' '{id: 0, bytes: 200, born: 0}, {id: 1, bytes: 100, born: 0}, {id: 2, bytes: 100, born: 0}' <<'END'
- {name: fill, ns: 1000, writes: [0]}
- {name: _Z4walkP4Node, ns: 1000, writes: [1], unvouched: stored-pointer}
- {name: _Z4walkP4Node, ns: 1000, writes: [1], unvouched: stored-pointer}
- {name: sum, ns: 1000, reads: [0]}
- {name: last, ns: 1000, writes: [2]}
END
away='moves: [{before: 1, offload: 0}, {before: 3, prefetch: 0}, {before: 4, offload: 1}]'
# Neither of buffer 0's moves is hidden, and it shares the host with the unused buffer.
check 0 net.yaml 300 "$away"
contains out 'ns: 5400, baseline-ns: 5000, peak: 300, host: 400,'
contains err 'not vouched for: walk, since its memory holds pointers .* 2.20 us in 2 launches'
check 0 net.yaml 400 "$away"
contains out 'ns: 5400, .* host: 300,'
sed 's/, maps-host: true//' net.yaml >no-net.yaml
check 0 no-net.yaml 300 "$away"
contains out 'ns: 5000, .* host: 300,'
contains err 'warning: the device cannot map host memory'
# The three chunks are mapped once for both launches. A handle of two granules costs by its size.
sed 's/^steps:/mapping: {host-map-ns: 20, host-map-byte-ns: 0.5}\n&/' net.yaml >costly.yaml
check 0 costly.yaml 300 "$away"
contains out "ns: $((5400 + 3 * 20)),"
sed -i 's/^chunk: 100/chunk: 200/' by-hand.yaml
expect 0 frugal-plan --check by-hand.yaml costly.yaml
contains out "ns: $((5400 + 2 * 20 + 50)),"
# An unmap leads each of the two moves, and the unused buffer's comes while sum runs.
sed 's/^steps:/mapping: {unmap-ns: 7}\n&/' net.yaml >costly.yaml
check 0 costly.yaml 300 "$away"
contains out "ns: $((5400 + 2 * 7)),"

plan net.yaml --limit 200 --chunk 100
contains summary "profiling again: the profile has no 'kernels'"
sed -i 's/^steps:/kernels: [{name: fill, direct: true}]\n&/' net.yaml
plan net.yaml --limit 200 --chunk 100
lacks summary "no 'kernels'"
contains plan.yaml '^  - \{name: fill, direct: true\}'
lacks summary 'not vouched for'

# Only sum could hide the offload that makes room for the last buffer.
plan net.yaml --limit 300
mv plan.yaml old.yaml
sed 's/name: sum,/& unvouched: distance,/' net.yaml >doubted.yaml
plan doubted.yaml --limit 300
contains summary 'which costs about 100 ns: with all vouched for, the run would take 1.000×'
contains summary 'not vouched for: walk'
expect 0 frugal-show plan.yaml
contains out '2.00 us +2 +its memory holds pointers that no upload showed +walk$'
expect 1 frugal-diff --tolerance 1 old.yaml plan.yaml
contains out '^ +\+100 ns +unvouched +0 +1 +sum, since an argument is the distance'
expect 0 frugal-diff --format json net.yaml doubted.yaml
contains out '"why": "distance"'
expect 1 frugal-plan --limit 300 --host-limit 50 net.yaml
contains err 'needs even unused buffers mapped'

# Each iteration allocates two buffers ahead of an unvouched kernel, and has room for one.
ahead=$(for turn in 0 1 2 3 4 5; do
    for id in $((2 * turn)) $((2 * turn + 1)); do
        echo "{id: $id, bytes: $((100 + id % 2 * 100)), born: $((2 * turn)), free: $((id + 1))},"
    done
done)
for turn in 0 1 2 3 4 5; do
    echo "- {name: first, ns: 1000, writes: [$((2 * turn))], unvouched: unscanned}"
    echo "- {name: second, ns: 1000, writes: [$((2 * turn + 1))], unvouched: unscanned}"
done | profile ahead.yaml ', maps-host: true' "$ahead"
echo 'mapping: {host-map-ns: 20}' >>ahead.yaml
plan ahead.yaml --limit 200 --chunk 200
contains out "ns: $((6 * 2020)), .* host: 200,"
holds "$(iteration_ns) == 2020"

# What a kernel reaches through stored pointers is needed whole, like what it is passed.
sed 's/writes: \[1\],/writes: [1, 0], touches: [{buffer: 0, writes: [[0, 200]], hidden: true}],/' \
    net.yaml >hidden.yaml
expect 1 frugal-plan --limit 200 hidden.yaml
contains err 'smallest limit that fits is 300 B'
sed -i 's/maps-host: true/&, in-place: true/' hidden.yaml
plan hidden.yaml --limit 200
lacks plan.yaml '^(footprints|  ranges):'

# A store's link carries what it has room for.
store() {
    sed "s/^steps:/store: {device: gpu:1, capacity: $1, link: {to-device: {bytes-per-second: 4e9}, to-host: {bytes-per-second: 4e9}}}\n&/" \
        each.yaml >store.yaml
    plan store.yaml --limit 3200
}
store 100000
contains summary 'on gpu:1$'
lacks summary warning
fast=$(figure ns plan.yaml)
store 1600
contains summary 'warning: gpu:1 has room for 1.56 KiB'
holds "$fast < $(figure ns plan.yaml) && $(figure ns plan.yaml) < $twin"

sed -n '/^profile:/,$p' "$FRUGAL_SOURCE/tests/samples/v2.plan.yaml" | tail -n +2 >sample.yaml
expect 0 frugal-plan --check "$FRUGAL_SOURCE/tests/samples/v2.plan.yaml" sample.yaml
contains out 'ns: 3000000, baseline-ns: 3000, peak: 8192, host: 8192,'
contains err 'for each iteration of 1 step \(1.00 us .* and 1000.0× if'
