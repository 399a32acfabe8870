# Reads forwarded.txt and the preprocessed cuda_runtime_api.h, and writes in C the forwarded
# functions and the names of the errors. With per_thread set, it writes only the functions that
# have a form for the per-thread default stream.

NR == FNR {
    if ($1 ~ /^(CALL|QUERY)$/) {
        how[$2] = $1
        driver_name[$2] = NF > 2 ? $3 : "cu" substr($2, 5)
    }
    next
}

$1 ~ /^cuda(Success|Error)/ && $2 == "=" {
    errors = errors sprintf("    {%s, \"%s\"},\n", $1, $1)
}

{
    header = header " " $0
}

# The names in a list of PARAMETERS. One called `func` is a kernel, which the driver needs loaded.
function arguments_of(parameters,    count, parameter, i, name, list) {
    count = split(parameters, parameter, ",")
    for (i = 1; i <= count; i++) {
        match(parameter[i], /[A-Za-z0-9_]+ *$/)
        name = substr(parameter[i], RSTART)
        if (name !~ /^void/)
            list = list ", " (name == "func" ? "loaded" : name)
    }
    return list
}

function forward(name, symbol, parameters,    arguments) {
    arguments = arguments_of(parameters)
    printf "\ncudaError_t %s(%s)\n{\n", symbol, parameters
    if (arguments ~ /loaded/)
        print "    CUfunction loaded;\n    TRY(registry_function(func, &loaded));"
    printf "    return %s(%s%s);\n}\n", how[name], driver_name[name], arguments
}

END {
    print "#include <cudaProfiler.h>\n\n#include \"error.h\"\n#include \"registry.h\""
    count = split(header, declarations, ";")
    for (i = 1; i <= count; i++) {
        if (!match(declarations[i], /cudaError_t +cuda[A-Za-z0-9_]+\([^()]*\)/))
            continue
        split(substr(declarations[i], RSTART, RLENGTH), part, /^cudaError_t +|[()]/)
        name = part[2]
        has_suffix = sub(/_pt(sz|ds)$/, "", name)
        if (name in how && has_suffix == per_thread + 0)
            forward(name, part[2], part[3])
    }
    if (!per_thread)
        print "\nconst struct error_text error_names[] = {\n" errors "    {0},\n};"
}
