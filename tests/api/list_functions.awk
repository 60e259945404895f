# Prints FUNCTION(name, "parameters", ARGUMENT(type), ...) for each function that headers export.

/^#/ { next }
{ sub(/\/\/.*/, ""); text = text " " $0 }

function print_function(declaration,    name, list, count, parameters, i, arguments) {
    match(declaration, /TFE?_[A-Za-z0-9_]+\(/)
    name = substr(declaration, RSTART, RLENGTH - 1)
    list = substr(declaration, RSTART + RLENGTH)
    sub(/\)$/, "", list)
    gsub(/[a-z_]+ \**\(\*[a-z_]+\)\([^)]*\)/, "Callback callback", list)
    count = list == "void" ? 0 : split(list, parameters, ",")
    for (i = 1; i <= count; i++) {
        sub(/[A-Za-z0-9_]+$/, "", parameters[i])
        arguments = arguments (i > 1 ? ", " : "") \
            (parameters[i] ~ /Callback $/ && parameters[i] !~ /TF/ ? "NULL" : "ARGUMENT(" parameters[i] ")")
    }
    printf "FUNCTION(%s, \"%s\", %s)\n", name, list, arguments
}

END {
    gsub(/ +/, " ", text)
    count = split(text, statements, ";")
    for (i = 1; i <= count; i++)
        if (sub(/.*TF_CAPI_EXPORT/, "", statements[i]))
            print_function(statements[i])
}
