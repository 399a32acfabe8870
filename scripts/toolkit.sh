# shellcheck shell=bash
# Sourced by setup.sh: fetches what the machine lacks of the CUDA Toolkit, from NVIDIA's own
# packages on PyPI, into build/. Nothing is installed elsewhere.

# The parts of CUDA 13.0.2 that the build and the tests use. cuSOLVER needs the last two.
TOOLKIT_PACKAGES=(
    nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cuda-culibos==13.0.85
    nvidia-cuda-cupti==13.0.85 nvidia-cuda-profiler-api==13.0.85 nvidia-cuda-nvrtc==13.0.88
    nvidia-cublas==13.1.0.3 nvidia-cusolver==12.0.4.66
    nvidia-cusparse==12.6.3.3 nvidia-nvjitlink==13.0.88
)
SANITIZER_PACKAGE=nvidia-cuda-sanitizer-api==13.0.85

# fetch FOLDER FINISH PACKAGE...: unpacks the packages and runs FINISH among their files. FOLDER
# appears only when that is done.
fetch() {
    local folder=$1 finish=$2 staging=$1.partial
    shift 2
    python3 -m pip --version >/dev/null 2>&1 || need_packages python3-pip
    rm -rf "$staging"
    if ! python3 -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
        --only-binary :all: --target "$staging" "$@" 2> >(grep -v "the 'root' user" >&2); then
        rm -rf "$staging"
        return 1
    fi
    (cd "$staging/nvidia/cu13" && "$finish") && mv "$staging/nvidia/cu13" "$folder" &&
        rm -rf "$staging"
}

# Adds what a toolkit has and the packages lack: the libraries' plain names, and a stub of the
# driver to link against.
complete_toolkit() {
    local library
    ln -s lib lib64 && mkdir lib/stubs || return
    for library in lib/lib*.so.*; do
        ln -sf "${library#lib/}" "${library%.so.*}.so" || return
    done
    cc -E -P -D__CUDA_API_VERSION_INTERNAL -Iinclude include/cudaProfiler.h |
        grep -oE '\bcu[A-Z]\w*\(' | sort -u |
        sed 's/.*/int &void) { return 34; }/' |
        cc -x c -shared -fPIC -Wl,-soname,libcuda.so.1 -o lib/stubs/libcuda.so -
}

# is_toolkit FOLDER: the same test as configure's.
is_toolkit() {
    [[ -x $1/bin/nvcc ]] && grep -qs '^#define CUDA_VERSION 13' "$1/include/cuda.h" &&
        [[ -f $1/include/cupti.h || -f $1/extras/CUPTI/include/cupti.h ]]
}

# need_toolkit: exports CUDA_HOME, which is the machine's own toolkit if it has one that serves.
need_toolkit() {
    local nvcc
    if [[ -z ${CUDA_HOME:-} ]] && nvcc=$(command -v nvcc); then
        CUDA_HOME=$(dirname "$(dirname "$(readlink -f "$nvcc")")")
    fi
    if ! is_toolkit "${CUDA_HOME:-/nonexistent}"; then
        CUDA_HOME=$PWD/build/cuda
        [[ -d $CUDA_HOME ]] || fetch_toolkit
    fi
    export CUDA_HOME
}

fetch_toolkit() {
    echo "No CUDA Toolkit 13 with CUPTI was found on PATH or in CUDA_HOME." >&2
    echo "Fetching its compiler and libraries from NVIDIA's packages on PyPI into build/cuda" \
        "(1 GB to download, 1.6 GB on disk)" >&2
    fetch "$CUDA_HOME" complete_toolkit "${TOOLKIT_PACKAGES[@]}" && return
    echo "That failed. Set CUDA_HOME to a toolkit, or pass --without-cuda to build the" \
        "planning commands alone." >&2
    exit 1
}

# need_sanitizer_api: exports SANITIZER_API, unless the toolkit has the Compute Sanitizer API.
need_sanitizer_api() {
    [[ -z ${SANITIZER_API:-} && ! -f $CUDA_HOME/include/sanitizer.h &&
        ! -f $CUDA_HOME/compute-sanitizer/include/sanitizer.h ]] || return 0
    local folder=$PWD/build/sanitizer-api
    if [[ ! -d $folder ]]; then
        echo "Fetching the Compute Sanitizer API from NVIDIA's package on PyPI into" \
            "build/sanitizer-api (14 MB)" >&2
        if ! fetch "$folder" true "$SANITIZER_PACKAGE"; then
            echo "That failed, so this build will lack frugal-profile --ranges." >&2
            return 0
        fi
    fi
    export SANITIZER_API=$folder
}
