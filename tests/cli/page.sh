#!/usr/bin/env bash
# frugal-show's page: the data that it draws from, and its use in Chromium.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"
# shellcheck source=tests/cli/browser.sh
. "$FRUGAL_SOURCE/tests/cli/browser.sh"
command -v jq >/dev/null || skip "there is no jq"

# data_is FILTER VALUE: of the data in page.html.
data_is() {
    local found
    found=$(sed -n 's/^<div id="data" hidden>\(.*\)<.div>$/\1/p' page.html | jq -c "$1")
    [[ $found == "$2" ]] || fail "$1 is $found, not $2"
}
changes='[.changes[] | [.[0] / 1e6, .[1], .[2] / 1048576]]'
# shellcheck disable=SC2016 # jq's variable
fullest='[foreach .changes[] as $change (0; . + $change[2])] | max / 1048576'

sed 's/{id: \([01]\), bytes: 4194304/&, site: "solver.cu:1\1 (main)"/' \
    "$FRUGAL_SOURCE/tests/samples/v1.plan.yaml" >plan.yaml
frugal-show --html page.html plan.yaml >/dev/null
lacks page.html 'src=|href=|url\(|https?:'
# A chunk is on the device from the start of its prefetch to the end of its offload.
data_is "$changes" '[[0,0,4],[1,1,4],[2,0,-2],[3,0,-2],[3,2,4],[4,2,-4],[4,0,2],[5,0,2]]'
data_is '[.tracks.stall[] | .[0:2]]' '[[2000000,1000000],[4000000,2000000]]'
data_is '[.tracks["to-host"][] | .[0:2]]' '[[1000000,2000000]]'
cp page.html small.html

# With footprints a chunk takes memory once it is written, and none while it is used in place.
cat >ranges.yaml <<'END'
frugal-plan: 2
limit: 4MiB
chunk: 2MiB
footprints: true
in-place: [{step: 2, buffer: 0, chunks: [2, 2]}]
moves: [{before: 2, offload: 0, chunks: [2, 2]}]
profile:
  frugal-profile: 2
  device: {granularity: 2MiB, in-place: true}
  link: &link {to-device: &rate {bytes-per-second: 2097152000}, to-host: *rate}
  store: {device: "gpu:1", capacity: 1GiB, link: *link}
  ranges: true
  buffers: [{id: 0, bytes: 16MiB, site: "pool.cu:7 (grow)"}]
  steps:
    - {name: a, ns: 1e6, writes: [0], touches: [{buffer: 0, writes: [[0, 100]]}]}
    - {name: b, ns: 1e6, writes: [0], touches: [{buffer: 0, writes: [[2MiB, 2MiB]]}]}
    - {name: c, ns: 1e6, writes: [0], touches: [{buffer: 0, writes: [[0, 8MiB]]}]}
END
expect 0 frugal-show --html page.html ranges.yaml
data_is "$changes" '[[0,0,2],[1,0,2]]'
data_is '[.store, (.tracks["in-place"][] | .[3], .[5])]' '["gpu:1",2,4194304]'
contains out 'used in place +4.00 MiB'
contains out '^ +in place +1.00 ms'
contains out '4.00 MiB +0 +2 +c; the buffer is from pool.cu:7 \(grow\)$'
contains out 'store +1.00 GiB +on gpu:1'
sed 's/\[2, 2\]/[3, 1]/; s/^limit.*/limit: 6MiB/' ranges.yaml >roomier.yaml
expect 1 frugal-diff roomier.yaml ranges.yaml
contains out 'bytes used in place +2.00 MiB +4.00 MiB +\+100.0% +regression'

# long STEPS: each step has a name and a buffer of its own, and one buffer is far larger.
long() {
    awk -v steps="$1" 'BEGIN {
        print "frugal-profile: 1\ndevice: {granularity: 1MiB}"
        print "link: {to-device: &link {bytes-per-second: 1e10}, to-host: *link}\nbuffers:"
        for (i = 0; i < steps; i++) printf "- {id: %d, bytes: %dMiB, free: %d}\n", i, i == 777 ? 99 : 1, i + 1
        print "steps:"
        for (i = 0; i < steps; i++) printf "- {name: k%d, ns: 100, writes: [%d]}\n", i, i
    }' | frugal-show --html page.html - >/dev/null
}
long 30000
size=$(wc -c <page.html)
long 75000
holds "$(wc -c <page.html) < 1.1 * $size" "a longer run's page is no larger"
data_is "$fullest" 99

{ cat small.html && echo '<script>' && cat "$FRUGAL_SOURCE/tests/cli/page.js" && echo '</script>'; } >used.html
browse used.html
contains out '>4.00 MiB</b><span>solver.cu:10 \(main\)</span></li>'
contains out '>limit 8.00 MiB<'
contains out '^colours: 3$'
contains out '^low: buffer 0, 4.00 MiB; from solver.cu:10 \(main\), first used by a; step 2, 1.00 ms; c;'
contains out '^high: buffer 1, 4.00 MiB; from solver.cu:11 .*8.00 MiB on the device$'
contains out '^copy: prefetch of 4.00 MiB of buffer 0.*a stall of 2.00 ms, before; d; it waits for buffer 0'
contains out '^dragged: 20 to 40$'
contains out '^zoomed: buffer 2, 4.00 MiB; first used by b; step 1, 1.00 ms; b;'
contains out '^scrolled: 20 to 30$'
contains out '^panned: 1[78] to 2[78]$'
contains out '^whole: 0 to 70$'

# Both stalls now fall within one pixel.
sed 's/name: d, ns: 1000000/name: d, ns: 1e10/' plan.yaml | frugal-show --html used.html - >/dev/null
{ echo '<script>' && cat "$FRUGAL_SOURCE/tests/cli/page.js" && echo '</script>'; } >>used.html
browse used.html
contains out '^markers: 2, overlapping: 0$'

expect 0 frugal-plan --sweep --html curve.html "$FRUGAL_SOURCE/tests/samples/v1.profile.yaml"
browse curve.html
contains out '<polyline class="curve" points="[0-9., ]+"'
contains out '<title>353.00 MiB: 1.00[0-9]x</title>'
