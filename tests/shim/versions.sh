#!/usr/bin/env bash
# One build serves drivers from CUDA 12.4 to the newest, and calls of any age.
# shellcheck source=tests/shim/lib.sh
. "${FRUGAL_SOURCE:?}/tests/shim/lib.sh"

fewer_seeds 2
survives 3 scenario pool-statistics
contains out '^used 4 blocks, at most 6$'
contains out '^used 5 blocks, at most 5$'

rest_needs_software_driver "be any version"
prepare 3 scenario detach
each_schedule page -- scenario detach
really_paged

export SOFTGPU_VERSION=13040
survives 3 scenario newest
lacks err 'newer than'
unset SOFTGPU_VERSION

LD_LIBRARY_PATH=$FRUGAL_BUILD/tests/softgpu/lib12:$LD_LIBRARY_PATH
survives 3 scenario table-per-launch
survives 5 scenario shuffle
