#!/bin/bash
# usage: scale.sh BUILD-FOLDER SHAPE STEPS...
# Times frugal-plan, files and all, on generated profiles at a fifth of their peak.
set -euo pipefail
export LC_ALL=C
build=${1:?usage: scale.sh BUILD-FOLDER SHAPE STEPS...} shape=${2:?name a shape}
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo '| shape | steps | slowdown | gap | solver | CPU s | memory, MiB |'
echo '|---|--:|--:|--:|---|--:|--:|'
for steps; do
    "$build/bench/planner/generate" "$shape" "$steps" >"$scratch/profile"
    command time -f 'cost %U %S %M' "$build/bin/frugal-plan" --limit 20% --keep-order \
        -o "$scratch/plan" "$scratch/profile" 2>&1 |
        awk -v shape="$shape" -v steps="$steps" '
            /solver:/ { solver = $3 == "GLPK" ? "glpk" : "first-order" }
            /time:/ { slowdown = $NF }
            /bound:/ { gap = /optimal/ ? "0" : $8; sub(",", "", gap) }
            /^cost/ { printf "| %s | %d | %s | %s | %s | %.1f | %.0f |\n", shape, steps, slowdown,
                          gap, solver, $2 + $3, $4 / 1024 }'
done
