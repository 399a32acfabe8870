#!/usr/bin/env bash
# Under Open MPI and MPICH each rank has its own profile, plan and report with nothing more typed,
# whichever side of mpirun frugal is on; and ranks exchange halos through IPC in half their peak.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

# Neither is to use any network but loopback.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_orte_tmpdir_base=$PWD
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_oob_tcp_if_include=lo UCX_TLS=self,sm UCX_MEM_EVENTS=no FI_PROVIDER=shm
export SOFTGPU_REPORT=$PWD/card.%p.yaml SOFTGPU_CONTEXT=32KiB XDG_CACHE_HOME=$PWD/cache

# of_rank NAME NUMBER
of_rank() {
    (($2)) && echo "$1.rank$2" || echo "$1"
}

each_rank_has_a_profile() {
    [[ $(echo "$1"*) == "$1 $1.rank1 $1.rank2" ]] || fail "the profiles are $(echo "$1"*)"
    for number in 0 1 2; do
        holds "$(grep -c 'name: "\?update"\?, ns' "$(of_rank "$1" $number)") == $number + 1"
        contains err "^frugal-profile: rank $number: wrote $(of_rank "$1" $number):"
    done
}

largest_peak() {
    awk '$1 == "peak:" { print $2 }' card.*.yaml | sort -n | tail -n 1
    rm card.*.yaml
}

# each_rank COUNT ASSERTION: each has kept to the limit, and the assertion holds of its report.
each_rank() {
    for ((number = 0; number < $1; number++)); do
        contains err "^frugal(-run)?: rank $number: peak"
        load report "$(of_rank report.yaml $number)"
        check "report[peak] <= limit"
        really_paged
        "$2"
    done
    rm -f report.yaml.*
    on_gpu || holds "$(largest_peak) <= $limit"
}

three_commands() {
    local mpirun=("$@" -n 3)
    plain "${mpirun[@]}" scenario ranks
    same "${mpirun[@]}" frugal-profile -- scenario ranks
    each_rank_has_a_profile scenario.profile.yaml
    same frugal-profile -o outside.yaml -- "${mpirun[@]}" scenario ranks
    each_rank_has_a_profile outside.yaml

    fixed=$(figure fixed outside.yaml)
    room 3
    expect 0 frugal-plan --no-in-place --effort 0 --limit "$limit" -o plan.yaml scenario.profile.yaml
    contains err '^frugal-plan: worst +rank [0-2], of 3$'
    rm -f card.*.yaml
    local run=(frugal-run --strict --report report.yaml plan.yaml --)
    SOFTGPU_SEED=1 same "${mpirun[@]}" "${run[@]}" scenario ranks
    each_rank 3 stayed_on_plan
    SOFTGPU_SEED=2 SOFTGPU_MAPPING_BLOCKS=1 same "${run[@]}" "${mpirun[@]}" scenario ranks
    each_rank 3 stayed_on_plan

    same "${mpirun[@]}" frugal-profile -o 'named%q{RANK}.yaml' -- scenario ranks
    [[ $(echo named*) == "named0.yaml named1.yaml named2.yaml" ]] || fail "they are $(echo named*)"
    expect 0 frugal-diff outside.yaml 'named%q{RANK}.yaml'
    contains out 'the worst of 3 compared'
    rm named* outside.yaml* scenario.profile.yaml* plan.yaml*
}

# MPICH kills the other ranks as soon as one has ended. mpirun reports that as a failure.
stops_together() {
    ends '[0-9]+' "$@" -n 3 frugal-profile --stop-after 5iterations -o cut.yaml -- \
        scenario halo turns=100000 tiles=4
    ((status != 124)) || fail "the ranks did not stop"
    [[ $(echo cut.*) == 'cut.yaml cut.yaml.rank1 cut.yaml.rank2' ]] || fail "$(echo cut.*): $(<err)"
    rm cut.*
}

shares_its_halo() {
    check "report[kept-resident] == block"
}

follows_its_plan() {
    shares_its_halo
    check "report[matched] == report[steps] && report[divergences] == 0"
}

halos() {
    local mpirun=("$@" -n 2)
    rm -f card.*.yaml
    plain "${mpirun[@]}" scenario halo
    on_gpu || limit=$(($(largest_peak) / 2))
    same "${mpirun[@]}" frugal-profile -o halo.yaml -- scenario halo
    fixed=$(figure fixed halo.yaml)
    ! on_gpu || room 12
    expect 0 frugal-plan --effort 0 --limit "$limit" -o plan.yaml halo.yaml
    rm -f card.*.yaml
    SOFTGPU_SEED=1 same "${mpirun[@]}" frugal-run --report report.yaml --limit "$limit" -- scenario halo
    each_rank 2 shares_its_halo
    SOFTGPU_SEED=3 same frugal-run --report report.yaml plan.yaml -- "${mpirun[@]}" scenario halo
    each_rank 2 follows_its_plan
}

has_learnt() {
    shares_its_halo
    check "report[matched] > report[steps] * 3 / 4"
}

# The second run starts on each rank's own plan from the first.
one_command() {
    local mpirun=("$@" -n 2) job=(scenario halo turns=12) options=(--report report.yaml)
    rm -rf cache saved.*
    plain "${mpirun[@]}" "${job[@]}"
    rm -f card.*.yaml
    same "${mpirun[@]}" frugal "${options[@]}" --limit "$limit" --save saved -- "${job[@]}"
    each_rank 2 shares_its_halo
    [[ $(echo saved.*) == "$(echo saved.{plan,profile}.yaml{,.rank1})" ]] || fail "$(echo saved.*)"
    same frugal "${options[@]}" --limit "$limit" -- "${mpirun[@]}" "${job[@]}"
    each_rank 2 has_learnt
    same "${mpirun[@]}" frugal-run "${options[@]}" saved.plan.yaml -- "${job[@]}"
    each_rank 2 has_learnt
    on_gpu && return

    # With no option, on one card that is half of what the two need.
    local -x SOFTGPU_CARD=$PWD/one-card SOFTGPU_CAPACITY=$((2 * limit))
    same "${mpirun[@]}" frugal "${options[@]}" -- "${job[@]}"
    holds "$(figure limit report.yaml) == $(figure limit report.yaml.rank1)"
    each_rank 2 shares_its_halo
}

missing=()
try() {
    local name=$1 sign=$2 program
    shift 2
    for program in "mpirun.$name" mpirun; do
        [[ $("$program" --version 2>&1) == *"$sign"* ]] || continue
        three_commands "$program" "$@"
        stops_together "$program" "$@"
        halos "$program" "$@"
        one_command "$program" "$@"
        return
    done
    missing+=("$name")
}

try openmpi 'Open MPI' --oversubscribe --bind-to none
rest_is_slow
try mpich HYDRA -launcher fork -hosts 127.0.0.1 -iface lo
((${#missing[@]} == 0)) || skip_rest "needs ${missing[*]}"
