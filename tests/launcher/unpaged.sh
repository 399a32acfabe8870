#!/usr/bin/env bash
# A program whose memory is out of the shim's reach is told why, and what to change.
# shellcheck source=tests/launcher/lib.sh
. "${FRUGAL_SOURCE:?}/tests/launcher/lib.sh"

for line in "frugal-profile -o profile.yaml" "frugal-run --limit auto"; do
    read -ra launch <<<"$line --"
    ends 0 "${launch[@]}" client open "$driver_folder/libcuda.so.1"
    contains err 'opened the driver by its path.*libcuda.so.1'
    ends 0 "${launch[@]}" client managed
    contains err 'only managed memory.*cudaMalloc in place of cudaMallocManaged'
    ends 0 "${launch[@]}" client own-mappings
    contains err 'maps all of its device memory itself.*turn off'
    [[ ! -e profile.yaml ]] || fail "there is a profile"
    ends 0 "${launch[@]}" sh -c 'true; client sweep'
    lacks err 'path|managed|itself'
    rm -f profile.yaml
done
ends 125 frugal-run --strict --limit auto -- client managed

# The remedy is that of the framework which is loaded.
while read -r library remedy; do
    cc -shared -x c -o "$library" /dev/null
    ends 0 frugal-run --limit auto -- sh -c "LD_PRELOAD=\$LD_PRELOAD:$PWD/$library client own-mappings"
    contains err "itself.*$remedy"
done <<'END'
libc10_cuda.so expandable_segments
xla_cuda_plugin.so xla_gpu_experimental_vmm_disabled
END
