#!/usr/bin/env bash
# The check of the layers passes an include that points down, and fails one that points up.
# shellcheck source=tests/cli/lib.sh
. "${FRUGAL_SOURCE:?}/tests/cli/lib.sh"

# includes STATUS FILE HEADER
includes() {
    mkdir -p "src/${2%/*}"
    echo "#include \"$3\"" >"src/$2"
    expect "$1" awk -f "$FRUGAL_SOURCE/scripts/layers.awk" src/layers src/high/layers "src/$2"
}

mkdir -p src/high
printf '%s\n' low high >src/layers
printf '%s\n' core . hooks >src/high/layers

includes 0 high/core/a.c low/b.h
includes 0 high/hooks/a.c high/b.h
includes 0 high/core/a.c high/core/b.h
includes 1 low/a.c high/core/b.h
contains err '^src/low/a.c:1: src/high/core/b.h is above low in src/layers$'
includes 1 high/core/a.c high/b.h
includes 1 high/core/a.c ../hooks/b.h
includes 1 high/new/a.c high/core/b.h
contains err 'new is not listed'
