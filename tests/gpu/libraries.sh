# shellcheck shell=bash
# The part of the probe that needs real programs: whether the shim works under each with CUPTI on
# and sees every launch, which handles it launches with, and whether its operands are all found.
# With --ranges it asks instead whether the Sanitizer patch sees all that they touch, and its cost.
# Arguments: [--ranges], then examples' names or gemm; or --in-place alone. Default: some of each.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"
# shellcheck source=tests/gpu/lib.sh
. "$FRUGAL_SOURCE/tests/gpu/lib.sh"

use_driver "${FRUGAL_DRIVER:-gpu}"
(($#)) || describe_device

# attempt SUBJECT WRAPPER...: runs the example under WRAPPER, and compares it with the plain run.
attempt() {
    local subject=$1 status=0
    shift
    "$@" "${example[@]}" >out 2>err || status=$?
    [[ -e plain ]] || cp out plain
    if ((status == 0)) && cmp -s out plain; then
        echo "$subject: right"
        grep '^frugal-' err | sed 's/^/  /' || true
        return
    fi
    echo "$subject: FAILED with status $status"
    diff plain out | sed 's/^/  /' || true
    tail -n 25 err | sed 's/^/  /'
    outcome=1
    return 1
}

# Sets `kernels` to the number that ran, by a count that is not the shim's.
witness() {
    attempt "again, watched by CUPTI alone" env SOFTGPU_REPORT=card \
        CUDA_INJECTION64_PATH="$FRUGAL_BUILD/tests/gpu/probe/liblaunches.so" || return 0
    sed -n 's/^launches: /  /p' err
    [[ $FRUGAL_DRIVER == soft ]] || cp err card
    kernels=$(value card kernels || true)
}

compare_counts() {
    local recorded untimed
    read -r recorded untimed < <(awk '
        /^ *- [{]name: / && !/, kind: / { all++; none += /, ns: 0[,}]/ }
        END { print all + 0, none + 0 }' profile.yaml)
    echo "kernels: ${kernels:-none} counted without the shim, $recorded in the profile," \
        "$untimed of them without a time"
    [[ $kernels == "$recorded" && $untimed == 0 ]] || outcome=1
}

check() {
    local kernels=
    rm -f plain
    attempt "plain" env || return 0
    witness
    attempt "under frugal-profile" frugal-profile -o profile.yaml -- && compare_counts
    attempt "with everything else unmapped" frugal-profile --verify -o profile.yaml -- || true
}

# Prints how many kernels profile.yaml has, how many of them have no range, and how many buffers
# some kernel reads or writes from end to end.
count_ranges() {
    awk -F '[{]buffer: ' '
        /^ *- [{]id: / { split($0, word, /[ ,{}]+/); bytes[word[4]] = word[6] }
        /^ *- [{]name: / && !/, kind: / {
            kernels++
            blind += !/\[\[/
            for (i = 2; i <= NF; i++)
                if (match($i, /\[\[0, [0-9]+\]/) && substr($i, RSTART + 5) + 0 >= bytes[$i + 0])
                    whole[$i + 0]
        }
        END { for (buffer in whole) count++; print kernels + 0, blind + 0, count + 0 }' profile.yaml
}

check_ranges() {
    local started=$EPOCHREALTIME plain_ended kernels blind whole
    rm -f plain
    attempt "plain" env || return 0
    plain_ended=$EPOCHREALTIME
    attempt "under frugal-profile --ranges" frugal-profile --ranges -o profile.yaml -- || return 0
    awk "BEGIN { printf \"cost: its two runs take %.1f s, and the plain one %.1f s\\n\",
        $EPOCHREALTIME - $plain_ended, $plain_ended - $started }"
    read -r kernels blind whole < <(count_ranges)
    echo "ranges: $kernels kernels, $blind of them with none; $whole buffers are touched whole"
    # Each of gemm's products touches all of three matrices.
    ((whole > 0 && whole >= 3 * $(grep -c 'words wrong' plain))) && return
    echo "ACCESSES WERE MISSED"
    outcome=1
}

# A state vector in one allocation, with room for half of it, on demand and planned.
check_in_place() {
    local qubits=13 fixed limit
    [[ $FRUGAL_DRIVER == soft ]] || qubits=25
    choose_example qft-whole small $qubits $qubits swept || return 0
    ((outcome != 77)) || outcome=0
    echo "command: ${example[*]}"
    rm -f plain
    attempt "plain" env && attempt "under frugal-profile" frugal-profile -o profile.yaml -- ||
        return 0
    fixed=$(value profile.yaml fixed)
    limit=$((fixed + (16 << qubits) / 2))
    frugal-plan --effort 0 --limit $limit -o plan.yaml profile.yaml 2>err || { cat err && exit 1; }
    attempt "on demand" frugal-run --report demand.yaml --limit $limit -- &&
        attempt "planned" frugal-run --report planned.yaml plan.yaml -- || return 0
    (($(value demand.yaml in-place-steps) && $(value planned.yaml in-place-steps))) && return
    echo "NO STEP WORKED IN PLACE"
    outcome=1
}

# examine launches|ranges NAME...
examine() {
    local name
    for name in "${@:2}"; do
        if [[ $name != gemm ]]; then
            choose_example "$name" small || continue
        else
            example=("$FRUGAL_BUILD/tests/gpu/probe/gemm")
            [[ $FRUGAL_DRIVER == gpu && -x ${example[0]} ]] ||
                { echo "it needs NVIDIA's cuBLAS" && continue; }
        fi
        ((outcome != 77)) || outcome=0
        echo "command: ${example[*]}"
        if [[ $1 == ranges ]]; then check_ranges; else check; fi
    done
}

outcome=77
if [[ ${1:-} == --ranges ]]; then
    examine ranges "${@:2}"
elif [[ ${1:-} == --in-place ]]; then
    check_in_place
elif (($#)); then
    examine launches "$@"
else
    mapfile -t names < <(example_names)
    examine launches "${names[@]}" gemm
    examine ranges cholesky
    check_in_place
fi
exit $outcome
