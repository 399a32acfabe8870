#!/usr/bin/env bash
# The limit holds for small allocations, late modules and the device that does the work, and host memory
# follows what does not fit.
# shellcheck source=tests/reach/lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/lib.sh"

needs_software_driver "count all that a process holds"

holds_in() {
    prepare "$@"
    shift
    each_reading page -- "$@"
    really_paged
    each_reading replay -- "$@"
}
each_case holds_in <<'END'
8  limits small
8  limits small pool=1
END

limit=$((640 * 1024))
page -- limits retains

# What lasts is 470 KiB in slots, of the 3000 KiB that are allocated in all.
page -- limits tiny
check "report[host] <= 1024 * 1024"

same frugal-run --limit auto -- limits tiny-held-up

plain limits late-module
page -- limits late-module

# A module that is larger than the room kept for it is reported when it loads.
same frugal-run --limit $((340 * 1024)) -- limits late-module
contains err '^frugal-run: the driver took 6[0-9.]* KiB unannounced.* the limit is passed by'
ends 125 frugal-run --strict --limit $((340 * 1024)) -- limits late-module

on_second_device() {
    SOFTGPU_DEVICES=2 same frugal-run --limit 384KiB "${@:2}" -- limits second-device "$1"
}
on_second_device kept=0
check "card[peer-peak] <= 384 * 1024"
on_second_device kept=1
contains err 'outside the limit, which is for device 0; --device'
on_second_device kept=1 --device 1
check "card[peer-peak] <= 384 * 1024"
SOFTGPU_DEVICES=2 same frugal-run --limit 1MiB -- limits trims-during-reset
ends 125 frugal-run --limit 384KiB --device 1 -- limits sweep
contains err '^frugal-run: --device is 1, but this process sees no such device'
expect 125 frugal-run --limit 384KiB --device first -- true
contains err "'first' is not a device's number"

prepare 64 limits sweep
overflow=$((32 * block))
page --chunk "$block" -- limits sweep
check "report[host] <= overflow * 5 / 4 + 4 * block"
host=${card[host-peak]}

# The program's own page-locking takes what frugal can do without.
SOFTGPU_HOST_CAPACITY=$host page --chunk "$block" -- limits pins-late pins=4
SOFTGPU_HOST_CAPACITY=$host page --chunk "$block" -- limits pins-late frees=32 pins=32

near=(env "SOFTGPU_NEAR_CAPACITY=$((overflow / 2))")
ends 1 frugal-run --limit "$limit" -- "${near[@]}" limits sweep
contains err 'out of host memory'
LD_PRELOAD=$FRUGAL_BUILD/tests/reach/libtwo-nodes.so page -- "${near[@]}" limits sweep
contains err "^frugal-run: the device's NUMA node is full"

no_case_failed
