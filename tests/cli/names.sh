#!/usr/bin/env bash
# Names from a file stay text in every output, and in a browser.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"
# shellcheck source=tests/cli/browser.sh
. "$FRUGAL_SOURCE/tests/cli/browser.sh"
command -v jq >/dev/null || skip "there is no jq"

# As YAML and JSON both spell it.
name='"=1|\"a\" </script></title><img src=x onerror=document.write(7*7)>`*\u001b[2J\u009b\n畳"'
# A symbol of 400 characters whose demangled name would take terabytes.
huge=_Z1f1AIiiE
for level in {0..9} {A..Z}; do huge+=S_IS${level}_S${level}_E; done

plan() {
    cat <<END
frugal-plan: 1
limit: 1GiB
chunk: 2MiB
profile:
  command: [$name, !!binary Y2Fm6Q==]
  device: {name: $name, granularity: 2MiB}
  link: {to-device: {bytes-per-second: 1e9}, to-host: {bytes-per-second: 1e9}}
  buffers: [{id: 0, bytes: $1, site: $name}, {id: 1, bytes: 1, site: !!binary /w==}]
  steps: [{name: $name, ns: $1, writes: [0]}, {name: $huge, ns: 1e6, writes: [1]}]
END
}
plan 1e7 >old.yaml
plan 1e8 >new.yaml

frugal-show --html page.html --trace trace.json new.yaml >summary
for format in text markdown json; do
    expect 1 frugal-diff --format $format old.yaml new.yaml
    mv out "diff.$format"
done
sed 's/limit: 1GiB/limit: 1MiB/' new.yaml >invalid.yaml
expect 1 frugal-show invalid.yaml

for file in summary page.html trace.json diff.* err; do
    lacks "$file" $'\e|\xc2\x9b'
    contains "$file" '畳|\\u7573'
    iconv -f UTF-8 -t UTF-8 "$file" >/dev/null || fail "$file is not UTF-8"
done
contains summary 'first used by f$'
lacks page.html '<img|.</script'
lacks diff.markdown '<img|</script|[`*]|=1\|'
contains diff.markdown '^(\|[^|]+){4}\| <code>=1&#124;[^|]+</code> \|$'
expect 0 jq -e "any(.traceEvents[]; .name == $name)" trace.json
expect 0 jq -e 'any(.traceEvents[]; .name | startswith("f(A<int, int>, A<A<int"))' trace.json
expect 0 jq -e ".[\"memory-causes\"][0].site == $name and .[\"time-causes\"][0].name == $name" diff.json

browse page.html
contains out '<h1>=1\|"a" &lt;/script&gt;&lt;/title&gt;&lt;img .*</h1>'
contains out '<span>=1\|"a" &lt;/script&gt;&lt;/title&gt;&lt;img '
contains out '<path class="band" [^>]* d="M[^"]+Z"></path>'
lacks out '<img'
[[ $(grep -c '<script' out) == 1 ]] || fail "the page has a script besides its own"
