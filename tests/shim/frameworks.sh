#!/usr/bin/env bash
# What a framework needs: its allocator's variables, steady answers from cuMemGetInfo, cheap and
# stream-safe allocation, and buffers labelled by where they were allocated.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

unset "${!PYTORCH_@}" NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT NO_MEMORY_PLANNER DEV

# sees VALUE COMMAND...: the program finds `name` set so.
sees() {
    local value=$1
    shift
    ends 0 "$@" -- scenario environment "name=$name"
    [[ $(head -n 1 out) == "$value" ]] || fail "$last_run saw $name=$(head -n 1 out), not $value"
}

while read -r name value own; do
    sees "$value" frugal-profile -o profile.yaml
    expect 0 frugal-plan --effort 0 --limit 100% -o plan.yaml profile.yaml
    sees "$value" frugal-run plan.yaml
    sees "$value" frugal-run --limit auto
    sees "$own" env "$name=$own" frugal-run plan.yaml
    sees "$own" env "$name=$own" frugal-profile -o profile.yaml
    expect 0 frugal-plan --effort 0 --limit 100% -o plan.yaml profile.yaml
    sees "$own" frugal-run plan.yaml
done <<'END'
PYTORCH_ALLOC_CONF backend:cudaMallocAsync backend:native
PYTORCH_CUDA_ALLOC_CONF backend:cudaMallocAsync expandable_segments:True
XLA_PYTHON_CLIENT_ALLOCATOR platform bfc
NUMBA_CUDA_MAX_PENDING_DEALLOCS_COUNT 0 10
NO_MEMORY_PLANNER 1 0
DEV CUDA NV
END

# variables COMMAND...: the frameworks' variables under a launcher, on one line.
variables() {
    ends 0 "$@" -- printenv
    grep -E '^(PYTORCH_|NO_MEMORY_PLANNER)' out | sort | xargs >variables
}

# PyTorch's other options stay, whichever of its two variables it reads.
merged=max_split_size_mb:64,backend:cudaMallocAsync
for launch in "frugal-run --limit auto" "frugal-run plan.yaml"; do
    read -ra command <<<"$launch"
    variables env PYTORCH_ALLOC_CONF=max_split_size_mb:64 "${command[@]}"
    contains variables "PYTORCH_ALLOC_CONF=$merged PYTORCH_CUDA_ALLOC_CONF=$merged\$"
    variables env PYTORCH_NO_CUDA_MEMORY_CACHING=1 "${command[@]}"
    lacks variables ALLOC_CONF
done

# A plan that was recorded with PyTorch's cache off runs so, whether or not each rank has its own.
expect 0 frugal-plan --effort 0 --limit 100% -o old.0.yaml "$FRUGAL_SOURCE/tests/samples/v1.profile.yaml"
for plan in old.0.yaml 'old.%q{RANK}.yaml'; do
    variables frugal-run "$plan"
    contains variables '^PYTORCH_NO_CUDA_MEMORY_CACHING=1$'
done

# A notice depends on the libraries that are loaded, and not on the program's name.
ln -s "$FRUGAL_BUILD/tests/programs/scenario" python3
ends 0 frugal-profile -o profile.yaml -- ./python3 simple
lacks err 'PyTorch|CuPy'
mkdir cupy
cc -shared -x c -o libc10_cuda.so /dev/null
cp libc10_cuda.so cupy/core.so
LD_PRELOAD=$PWD/libc10_cuda.so ends 0 frugal-profile -o profile.yaml -- scenario simple
contains err '^frugal-profile: PyTorch .*stream-ordered'
lacks err CuPy
LD_PRELOAD=$PWD/cupy/core.so ends 0 frugal-profile -o profile.yaml -- scenario simple
contains err '^frugal-profile: CuPy.*set_allocator'
lacks err PyTorch

# The answers fall as the program allocates, and are the profiled ones whatever the limit or card.
plain frugal-profile -o profile.yaml -- scenario free-memory
mapfile -t available < <(cut -d' ' -f1 out)
holds "${available[1]} - ${available[2]} == $block && ${available[7]} - ${available[6]} == $block"
fixed=$(figure fixed profile.yaml)
room 2
plan
replay -- scenario free-memory
SOFTGPU_CAPACITY=$((2 * limit)) replay -- scenario free-memory

survives 4 scenario tensors

# Sites tell allocations apart, and do not depend on where the program was loaded.
sites() {
    ends 0 frugal-profile -o profile.yaml -- scenario train
    grep -Eo 'site: [^*][^,}]*' profile.yaml
}
sites >first
sites | cmp - first || fail "sites differ from run to run"
holds "$(sort -u first | wc -l) == 4" "$(sort first | uniq -c)"
contains first 'scenario[:+].*0x|training\.c:[0-9]+'

# Another user of CUPTI.
plain scenario simple
ends 0 scenario profiles-itself
expected=$(<out)
same frugal-run --limit auto -- scenario profiles-itself
contains err '^subscribed: 0'
ends 125 frugal-profile -o profile.yaml -- scenario profiles-itself
contains err '^frugal-profile: .*CUPTI'
same frugal-profile -o profile.yaml -- scenario profiles-itself late=1
lacks err '^subscribed: 0'

rest_needs_software_driver "count driver calls and time a wait"

# Once ranges of each size exist, more tensors cost no mapping, and no allocation but the one whose
# cuMemFree makes each of the program's wait as it would alone.
costly_calls() {
    plain scenario "$@"
    local frees=${card[cuMemFree]}
    same frugal-run --limit auto -- scenario "$@"
    echo $((card[cuMemAlloc] + card[cuMemFree] - 2 * frees + card[cuMemCreate] + card[cuMemMap] +
        card[cuCtxSynchronize] + card[cuStreamSynchronize]))
}
holds "$(costly_calls tensors turns=2000) - $(costly_calls tensors turns=1000) < 50"
holds "$(costly_calls bursts turns=4) == $(costly_calls bursts turns=2)"

# A prefetch of eight blocks goes on beside short kernels, and waiting for one does not wait for it.
plain scenario waits ns=50000
profile -- scenario waits ns=50000
room 10
plan_with --chunk $((8 * block))
replay -- scenario waits ns=50000
really_paged
stayed_on_plan
holds "$(figure longest-ns err) < 2 * 50000"
