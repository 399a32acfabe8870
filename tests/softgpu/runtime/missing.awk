# Reads preprocessed headers, and writes in C a weak definition of each function whose name matches
# `names`, which says that it is not implemented and returns `status`. So any program loads.

BEGIN {
    print "void message(const char *format, ...);\nextern const char *message_prefix;\n"
    print "__attribute__((constructor)) static void name_messages(void)"
    printf "{\n    message_prefix = \"%s\";\n}\n\n", library
    print "__attribute__((noinline)) static int refuse(const char *name)"
    printf "{\n    message(\"%%s is not implemented\", name);\n    return %s;\n}\n\n", status
}

{
    for (rest = $0; match(rest, /[A-Za-z0-9_]+\(/); rest = substr(rest, RSTART + RLENGTH)) {
        name = substr(rest, RSTART, RLENGTH - 1)
        if (name ~ names && !defined[name]++)
            printf "__attribute__((weak)) int %s(void) { return refuse(__func__); }\n", name
    }
}
