# Fails on an include that points up. A file named `layers` lists the folders beside it, lowest
# first, with `.` for the folder itself. Give those files first, and then the sources.
function parent(path) {
    sub(/\/[^\/]*$/, "", path)
    return path
}

# The entry of TOP's list that PATH lies in.
function layer(top, path) {
    path = substr(path, length(top) + 2)
    return index(path, "/") ? substr(path, 1, index(path, "/") - 1) : "."
}

function complain(text) {
    print FILENAME ":" FNR ": " text >"/dev/stderr"
    failed = 1
}

FILENAME ~ /\/layers$/ {
    tops[parent(FILENAME)]
    rank[parent(FILENAME), $1] = FNR
    next
}

/^#include ".*\// {
    included = "src/" substr($2, 2, length($2) - 2)
    for (top in tops) {
        if (index(FILENAME, top "/") != 1 || index(included, top "/") != 1)
            continue
        from = layer(top, FILENAME)
        to = layer(top, included)
        if (!((top, from) in rank))
            complain(from " is not listed in " top "/layers")
        else if (!((top, to) in rank) || rank[top, to] > rank[top, from])
            complain(included " is above " from " in " top "/layers")
    }
    if ($2 ~ /\.\./)
        complain("name an include from src/, so that its layer can be checked")
}

END { exit failed }
