# shellcheck shell=bash
# What the GPU check and the benchmark share: choosing the driver, the example programs, and
# running commands against a deadline. Needs FRUGAL_BUILD and FRUGAL_SOURCE.

# The folders of CUDA 13's libraries. Those from pip come first because PyTorch and CuPy were built
# against them, and break if half their libraries come from another release.
nvidia_folders() {
    local folder toolkit nvcc
    python3 -c 'import sys; print(*sys.path, sep="\n")' 2>/dev/null | while read -r folder; do
        compgen -G "$folder/nvidia/*/lib/lib*.so.13" | sed 's|/[^/]*$||' | uniq
    done
    nvcc=$(readlink -f "$(command -v nvcc)")
    for toolkit in "${CUDA_HOME:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda /usr/local/cuda-13*; do
        for folder in "$toolkit"/{lib64,extras/CUPTI/lib64}; do
            if [[ $toolkit ]] && compgen -G "$folder/libcu*.so.13" >/dev/null; then
                echo "$folder"
            fi
        done
    done
}

# use_driver gpu|soft: for every command that follows.
use_driver() {
    export FRUGAL_DRIVER=$1
    if [[ $1 == soft ]]; then
        LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    else
        LD_LIBRARY_PATH=$({
            tr : '\n' <<<"${LD_LIBRARY_PATH:-}"
            nvidia_folders
        } | awk 'NF && !seen[$0]++' | paste -sd:)
        keep_cards_awake
    fi
    export LD_LIBRARY_PATH
}

# Outside persistence mode the driver shuts a card down when its last user leaves, and each of the
# hundreds of processes to come would spend seconds starting it again.
keep_cards_awake() {
    local card held
    for card in /dev/nvidia[0-9]*; do
        # shellcheck disable=SC2034 # the descriptor only has to stay open
        { [[ ! -c $card ]] || exec {held}<"$card"; } 2>/dev/null || true
    done
}

# Prints the device, or ends the script: as skipped if there is no driver or no GPU.
describe_device() {
    local status=0
    timeout -k 2 60 "$FRUGAL_BUILD/tests/gpu/probe/probe" device || status=$?
    case $status in
    0) return ;;
    77 | 127)
        echo "SKIP: no GPU here, so nothing has run on one" >&2
        exit 77
        ;;
    *)
        echo "FAIL: the driver does not work even without frugal (status $status)" >&2
        exit 1
        ;;
    esac
}

# Each example with the share of memory, in percent, that the FRUGAL paper cut from its kind, and
# its arguments: small, for checking, and large, for timing; on a GPU, then on the software driver.
readonly EXAMPLES='
cholesky        80.21  3,2048         8,9216           3,32         16,64
cholesky-graph  80.21  3,2048,graph   8,9216,graph     3,32,graph   16,64,graph
cholesky-serial 80.21  3,2048,serial  8,9216,serial    3,32,serial  16,64,serial
lu              80.20  3,2048         6,8192           3,32         12,64
lu-graph        80.20  3,2048,graph   6,8192,graph     3,32,graph   12,64,graph
lu-serial       80.20  3,2048,serial  6,8192,serial    3,32,serial  12,64,serial
lu-serial-peer  80.20  3,2048,serial  6,8192,serial    3,32,serial  12,64,serial
mlp             64.75  4,1024,2048,2  24,4096,16384,2  4,32,64,2    48,64,256,3
qft             60.86  20,18          29,24            11,9         18,13
qft-swept       60.86  20,18,swept    27,22,swept      11,9,swept   18,13,swept
qft-whole       60.86  20,20,swept    27,27,swept      11,11,swept  18,18,swept
pytorch         64.75  4,1024,2048,2  24,4096,16384,2
cupy            64.75  4,1024,512,2   16,8192,4096,4'

workload_names() {
    awk 'NF { print $1 }' <<<"$EXAMPLES"
}

# Those worth checking: the rest launch the same kernels in another order.
example_names() {
    workload_names | grep -Ev -- '-(serial|swept|whole)'
}

# choose_example NAME small|large [ARGUMENT...]: sets `cut` and the array `example`, which is the
# command. Prints the reason and fails if it cannot run here.
choose_example() {
    # shellcheck disable=SC2034
    local name=$1 scale=$2 small large soft_small soft_large
    shift 2
    # shellcheck disable=SC2034
    read -r _ cut small large soft_small soft_large < <(grep "^$name " <<<"$EXAMPLES")
    case $FRUGAL_DRIVER:$name in
    soft:pytorch | soft:cupy) echo "its kernels run only on a GPU" && return 1 ;;
    *:pytorch) python_example torch train.py || return ;;
    *:cupy) python_example cupy subspace.py || return ;;
    *) example=("$FRUGAL_BUILD/examples/cuda/${name%%-*}") ;;
    esac
    [[ $FRUGAL_DRIVER == gpu ]] || scale=soft_$scale
    if ! command -v "${example[0]}" >/dev/null; then
        echo "it is built only with cuBLAS and cuSOLVER"
        return 1
    fi
    local sizes=("$@")
    (($#)) || IFS=, read -ra sizes <<<"${!scale}"
    example+=("${sizes[@]}")
}

python_example() {
    example=(python3 -B "$FRUGAL_SOURCE/examples/python/$2")
    python3 -c "import importlib.util as u; raise SystemExit(not u.find_spec('$1'))" 2>/dev/null &&
        return
    echo "python3 has no $1"
    return 1
}

# limited SECONDS COMMAND...: its status, or 124 if time ran out. It runs in a session of its own,
# so that whatever it leaves running, and holding the GPU, can be found and ended.
limited() {
    local status=0 seconds=$1 started=$SECONDS
    ((seconds > 0)) || return 124
    setsid timeout -k 2 "$@" &
    session=$!
    wait "$session" 2>/dev/null || status=$?
    end_session
    ((status != 137 || SECONDS - started < seconds)) || status=124
    return $status
}

end_session() {
    [[ ${session:-} ]] || return 0
    # A process's name, in brackets, may hold anything; its session is the fourth field after that.
    grep -lsE "\) \S+ \S+ \S+ $session [^)]*$" /proc/[0-9]*/stat | cut -d/ -f3 |
        xargs -r bash -c 'kill -KILL "$@"' kill 2>/dev/null || true
    session=
}

# value FILE KEY: the first "KEY: NUMBER" in a report or a plan.
value() {
    grep -Eom1 "(^|[{ ])$2: [0-9]+" "$1" | awk 'NR == 1 { print $NF }'
}

# whole_seconds TEXT: ends the script unless TEXT is a number of seconds.
whole_seconds() {
    [[ $1 =~ ^[1-9][0-9]{0,6}$ ]] || misuse "--seconds needs a whole number above 0, not '$1'"
}

misuse() {
    echo "${0##*/}: $*" >&2
    echo "${0##*/}: try --help" >&2
    exit 2
}
