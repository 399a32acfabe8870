#!/usr/bin/env bash
# On the virtual clock, a replay takes what its plan predicts and beats paging on demand. Where
# mapping calls block, it is still no slower than paging on demand.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

slow
needs_software_driver "keep a virtual clock; the workload benchmark times a GPU"
export SOFTGPU_CONTEXT=32KiB
program=("$FRUGAL_BUILD/examples/cuda/cholesky" 8 64)

elapsed_ns() {
    awk '$1 == "elapsed" { printf "%.0f", $2 * 1e6 }' err
}

plain "${program[@]}"
profile -- "${program[@]}"
expect 0 frugal-plan --limit 20% -o plan.yaml profile.yaml
limit=$(figure limit plan.yaml)
predicted=$(figure ns plan.yaml)

for blocks in 0 1; do
    export SOFTGPU_MAPPING_BLOCKS=$blocks
    replay -- "${program[@]}"
    stayed_on_plan
    planned=$(elapsed_ns)
    page -- "${program[@]}"
    paged=$(elapsed_ns)
    echo "mapping blocks: $blocks; predicted $predicted ns, planned $planned, on demand $paged"
    if ((blocks)); then
        holds "$planned <= $paged"
    else
        holds "$planned < $paged"
        holds "$planned <= 1.05 * $predicted && $planned >= 0.95 * $predicted"
    fi
done
