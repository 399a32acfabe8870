# shellcheck shell=bash
# Sourced by the launchers' tests, which add tests/launcher/client to the shim tests' helpers.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

PATH=$FRUGAL_BUILD/tests/launcher:$PATH
here=$FRUGAL_SOURCE/tests/launcher
# shellcheck disable=SC2034 # the tests use it
driver_folder=$FRUGAL_BUILD/tests/softgpu/lib

# compile COMPILER OUTPUT SOURCE [OPTION...]: builds a file of this folder against the driver.
compile() {
    expect 0 "$1" -D_GNU_SOURCE -isystem "$CUDA_HOME/include" -o "$2" "$here/$3" "${@:4}" \
        "$driver_folder/libcuda.so.1" -Wl,--allow-shlib-undefined -ldl
}

# prepare_client: a plan that makes `client sweep` page.
prepare_client() {
    local block=$((8 * granule))
    prepare 3 client sweep
}
