#!/usr/bin/env bash
# frugal-show's summary and trace, against a plan small enough to simulate by hand.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"
plan=$FRUGAL_SOURCE/tests/samples/v1.plan.yaml
profile=$FRUGAL_SOURCE/tests/samples/v1.profile.yaml

expect 0 frugal-show --html page.html --trace trace.json "$plan"
contains out 'unplanned peak +12.00 MiB +reached at step 1 \(b\)'
contains out 'minimum limit +8.00 MiB +set by step 1 \(b\)'
contains out 'predicted +7.00 ms +1.750x'
contains out 'bound +6.00 ms'
contains out '8.00 MiB +4.00 MiB +0-3 +buffer 0, first used by a'
contains out '1 +2.00 ms +4.00 ms +buffer 0 +3 +d$'
contains out '2 +1.00 ms +2.00 ms +memory +1 +b$'

# Figures that no longer describe the moves are not believed.
sed 's/ns: 7000000/ns: 1/' "$plan" >stale.yaml
expect 0 frugal-show - <stale.yaml
contains out 'predicted +7.00 ms'
lacks out bound

expect 0 frugal-show "$profile"
contains out 'cut short'
contains out 'unplanned peak +353.00 MiB'
contains out '128.00 MiB +36.3% +1 +solver\+0x10$'
contains out 'buffer 3 from solver\+0x20, first used by fill$'
lacks out '^  limit |stall'

echo kept >page.html
sed 's/^limit: .*/limit: 7MiB/' "$plan" >invalid.yaml
expect 1 frugal-show --html page.html invalid.yaml
contains err 'invalid.yaml: the plan is invalid: step 2'
contains page.html '^kept$'
expect 2 frugal-show --html ./stale.yaml stale.yaml
contains err 'would overwrite the input'
cp stale.yaml before.yaml
ln -s stale.yaml link.yaml
expect 2 frugal-show --trace link.yaml stale.yaml
# shellcheck disable=SC2094 # the mistake under test
expect 2 frugal-show --html stale.yaml - <stale.yaml
cmp before.yaml stale.yaml
expect 2 frugal-show --html /dev/full "$plan"
contains err 'cannot write /dev/full'
expect 2 frugal-show --html - --trace - "$plan"
expect 2 frugal-show
expect 2 frugal-show .
contains err 'Is a directory'

{ sed '/^buffers/,$d; /has-end/d' "$profile" && echo 'steps: []'; } >empty.yaml
expect 0 frugal-show --html - empty.yaml
lacks out '\<(nan|inf)\>|^Program'

# Rows that are alike share a line, and an older profile's mangled sites are readable.
site='libtorch.so:_ZN2at12_GLOBAL__N_110create_outEN3c108ArrayRefIl+0x1a/_ZN2at6native4sortIfNS0_4Cut+0x5'
sed "s|{id: [0-9], bytes: 4194304|&, site: \"$site\"|; s/name: [a-d]/name: k/" "$plan" >alike.yaml
expect 0 frugal-show alike.yaml
contains out '4.00 MiB +3 +0-3 +buffer 0 from create_out/native::sort, first used by k$'
contains out 'buffer 0 +3 +k; the buffer is from create_out/native::sort$'

command -v jq >/dev/null || skip "all else passed, but there is no jq"
jq -c '[.traceEvents[] | select(.ph == "X") | [.tid, .name, .ts, .dur]] | sort | .[]' trace.json |
    sed 's/\.0\b//g' | diff - <(
    cat <<'END'
[1,"a",0,1000]
[1,"b",3000,1000]
[1,"c",1000,1000]
[1,"d",6000,1000]
[1,"stall",2000,1000]
[1,"stall",4000,2000]
[2,"buffer 0",4000,1000]
[2,"buffer 0",5000,1000]
[3,"buffer 0",1000,1000]
[3,"buffer 0",2000,1000]
END
)
frugal-show --trace - "$profile" | jq -r '.traceEvents[].name' >names
contains names '^fill\(float\*, int\)$'
