#!/usr/bin/env bash
# A learned plan has seen only a few iterations. Later ones put a pointer where those had none.
# shellcheck source=tests/reach/learn-lib.sh
. "${FRUGAL_SOURCE:?}/tests/reach/learn-lib.sh"

links_late() {
    profile -- "$@"
    room "$(blocks_of "$@")"
    learned -- "$@"
    LATE=1 learned -- "$@"
    contains err "$earlier"
}

each_case links_late <<'END'
learning posted-late
learning uploaded-late in=far room=36
learning textured-late in=small
learning textured-late in=large
learning stored-again
heap passed-late
END

no_case_failed
