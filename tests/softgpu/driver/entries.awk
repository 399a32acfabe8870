# Makes the C file that entries.h describes from cuda.h, cudaTypedefs.h and later-entries.txt. With
# -v driver=VERSION it makes instead the linker script that hides what such a driver lacks.
#
# A function's signatures, in order of version, are the symbols NAME, NAME_v2, NAME_v3 and so on.
# A per-thread form adds its suffix to the newest of them that is no newer than itself.

$1 ~ /^CUDA_(SUCCESS|ERROR_)/ && $2 == "=" {
    errors = errors sprintf("    {%d, \"%s\"},\n", $3, $1)
}

/^ *typedef/ && match($0, /PFN_cu[A-Za-z0-9]+_v[0-9]+(_pt[a-z]+)?/) &&
    !seen[substr($0, RSTART, RLENGTH)]++ {
    split(substr($0, RSTART, RLENGTH), part, "_")
    name[++rows] = part[2]
    version[rows] = substr(part[3], 2) + 0
    suffix[rows] = part[4] == "" ? "" : "_" part[4]
}

function symbol_of(row,    other, rank) {
    for (other = 1; other <= rows; other++)
        if (name[other] == name[row] && suffix[other] == "" && version[other] <= version[row])
            rank++
    return name[row] (rank > 1 ? "_v" rank : "") suffix[row]
}

function print_exports(    row) {
    print "{ global: cu[A-Z]*; local: *;"
    for (row = 1; row <= rows; row++)
        if (version[row] > driver)
            print symbol_of(row) ";"
    print "};"
}

END {
    if (driver) {
        print_exports()
        exit
    }
    print "#include \"entries.h\"\n"
    for (row = 1; row <= rows; row++) {
        symbol = symbol_of(row)
        if (!defined[symbol]++)
            printf "__attribute__((weak)) int %s(void) { return entry_refuse(__func__); }\n", symbol
        table = table sprintf("    {\"%s\", %d, %d, %s},\n", name[row], version[row],
                              suffix[row] != "", symbol)
    }
    print "\nconst struct entry entries[] = {\n" table "    {0},\n};"
    print "\nconst struct error_name error_names[] = {\n" errors "    {0},\n};"
}
