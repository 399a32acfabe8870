# shellcheck shell=bash
# Sourced by the other scripts: installs packages and builds, from the top of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
jobs=$(nproc)
# shellcheck source=scripts/toolkit.sh
. scripts/toolkit.sh

# need_packages PACKAGE...: installs those that are missing, and says so.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu; install the equivalents of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing missing packages: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# need_cuda [OPTION...]: fetches what configure will need, given these options.
need_cuda() {
    local option named=
    for option; do
        case $option in
        --without-cuda | --with-cuda=no) return ;;
        --with-cuda=yes) ;;
        --with-cuda=* | CUDA_HOME=*) named=${option#*=} ;;
        esac
    done
    if [[ $named ]]; then
        CUDA_HOME=$named
    else
        need_toolkit
    fi
    need_sanitizer_api
}

# configure_in FOLDER [OPTION...]: the first time, or when given options.
configure_in() {
    local folder=$1
    shift
    need_packages autoconf automake make gcc g++ libc6-dev pkg-config check libdw-dev \
        libelf-dev libglpk-dev libiberty-dev libjansson-dev liblz4-dev libxxhash-dev libyaml-dev \
        libzstd-dev uthash-dev
    [[ -x configure ]] || autoreconf --install
    mkdir -p build "$folder"
    [[ ! -f $folder/Makefile || $# != 0 ]] || return 0
    need_cuda "$@"
    (cd "$folder" && ../configure --quiet "$@")
}

# build [OPTION...]
build() {
    configure_in build "$@"
    echo "Building in build/, which takes a minute or two" >&2
    make -C build -j "$jobs" >/dev/null
}
