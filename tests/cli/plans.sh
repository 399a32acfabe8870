#!/usr/bin/env bash
# Each plan in plans/ is valid for its profile, and today's planner does no worse.
# shellcheck source=tests/cli/lib.sh
. "$FRUGAL_SOURCE/tests/cli/lib.sh"

slow
expect 0 bash "$FRUGAL_SOURCE/plans/replan.sh" .
advice="if that is meant, run 'make refresh-plans'"
for profile in "$FRUGAL_SOURCE"/profiles/*.yaml; do
    name=${profile##*/}
    [[ -f $name ]] || fail "profiles/$name has no line in plans/limits"
    frugal-diff --tolerance 0 "$FRUGAL_SOURCE/plans/$name" "$name" ||
        fail "$name has regressed; $advice"
    frugal-plan --check "$FRUGAL_SOURCE/plans/$name" "$profile" ||
        fail "plans/$name no longer fits its profile; $advice"
done
for plan in "$FRUGAL_SOURCE"/plans/*.yaml; do
    [[ -f ${plan##*/} ]] || fail "$plan has no profile"
done
