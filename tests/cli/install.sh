#!/usr/bin/env bash
# `make install` gives a tree that works wherever it is, and `make uninstall` takes it all away.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"

run_make() {
    local prefix='/any prefix'
    expect 0 env -u MAKEFLAGS -u MAKELEVEL make -C "$FRUGAL_BUILD" "$1" DESTDIR="$scratch/stage" \
        prefix="$prefix" bindir="$prefix/bin" datadir="$prefix/share" mandir="$prefix/share/man"
}

run_make install
cp -a 'stage/any prefix' moved
run_make uninstall
[[ -z $(find stage ! -type d) ]] || fail "left behind: $(find stage ! -type d)"

for path in "$FRUGAL_BUILD"/bin/frugal-*; do
    command=${path##*/}
    expect 0 "moved/bin/$command" --version
    [[ -f moved/share/man/man1/$command.1 ]] || fail "$command has no man page"
    contains "moved/share/bash-completion/completions/$command" "^complete .* $command"
done
for page in man5/frugal-profile.5 man5/frugal-plan.5 man7/frugal.7; do
    [[ -f moved/share/man/$page ]] || fail "$page is missing"
done
expect 0 moved/bin/frugal-plan --limit 100% -o plan.yaml "$FRUGAL_SOURCE/tests/samples/v1.profile.yaml"
expect 0 moved/bin/frugal-diff plan.yaml plan.yaml

[[ -x moved/bin/frugal-run ]] || exit 0
allow_cuda_under_asan
export LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib
program=("$FRUGAL_BUILD/examples/cuda/cholesky" 4 32)
ln -s moved/bin/frugal-profile linked
expect 0 ./linked -o profile.yaml -- "${program[@]}"
expect 0 moved/bin/frugal-plan --limit 100% -o plan.yaml profile.yaml
expect 0 moved/bin/frugal-run --strict plan.yaml -- "${program[@]}"
contains err ' 0 fetches on demand'

# It was the installed shim that ran, since the commands do not fall back on the build tree's.
rm -r moved/lib/frugal
expect 125 moved/bin/frugal-run plan.yaml -- "${program[@]}"
contains err 'lib/frugal'
