#!/usr/bin/env bash
# The whole job on the Cholesky example: profiled on a device too small for it, planned at a fifth
# of its peak and replayed, with the same output, within the limit, and with no fetch on demand.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

if on_gpu; then
    program=("$FRUGAL_BUILD/examples/cuda/cholesky" 16 512 serial)
else
    program=("$FRUGAL_BUILD/examples/cuda/cholesky" 9 32 serial)
    seeds=$(how_many 12)
    export SOFTGPU_CONTEXT=8KiB
fi
plain "${program[@]}"

if ! on_gpu; then
    export SOFTGPU_CAPACITY=$((card[peak] / 2))
    ends 1 "${program[@]}"
    contains err 'out of memory'
fi
profile -- "${program[@]}"
on_gpu || really_paged
# A real context is larger than this matrix, so there the fifth is of the buffers alone.
share=20%
! on_gpu || share=$((fixed + (report[peak] - fixed) / 5))
expect 0 frugal-plan --limit $share -o plan.yaml profile.yaml
limit=$(figure limit plan.yaml)

replay_on_plan() {
    replay --strict -- "${program[@]}"
    really_paged
    stayed_on_plan
}
for ((seed = 0; seed < seeds; seed++)); do
    on_schedule $seed 0 replay_on_plan
    on_gpu || on_schedule $seed 1 replay_on_plan
done
contains err "^frugal-run: peak .* of .*, moved .* in and .* out, the plan (fetched 100% .*|had nothing to fetch), 0 fetches on demand\$"

# A graph's launch page-locks nothing beyond what the plan did at the start.
if ! on_gpu; then
    unset SOFTGPU_CAPACITY SOFTGPU_CONTEXT
    program=("$FRUGAL_BUILD/examples/cuda/lu" 6 32 graph)
    plain "${program[@]}"
    profile -- "${program[@]}"
    expect 0 frugal-plan --effort 0 --limit 70% -o plan.yaml profile.yaml
    limit=$(figure limit plan.yaml)
    on_schedule 0 0 replay_on_plan
    check "report[host] == $(figure host plan.yaml)"
fi

# Nor does it wait for more of that than its nodes need.
if ! on_gpu; then
    program=("$FRUGAL_BUILD/examples/cuda/cholesky" 8 64 graph)
    plain "${program[@]}"
    profile -- "${program[@]}"
    expect 0 frugal-plan --effort 0 --limit 60% -o plan.yaml profile.yaml
    limit=$(figure limit plan.yaml)
    sed -Ei "/^predicted:/ s/ host: [0-9]+/ host: $((8 * limit))/" plan.yaml
    on_schedule 0 0 replay_on_plan
    check "report[host] < 8 * limit"
fi
