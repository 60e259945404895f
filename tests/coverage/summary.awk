# Adds up gcovr's rows (file, lines, covered lines) by directory, two levels deep, and fails
# below `least` percent.

function add(name) {
    lines[name] += $2
    covered[name] += $3
}

function share(name) {
    return lines[name] ? 100 * covered[name] / lines[name] : 0
}

function row(name) {
    return sprintf("%-24s %7d %7d %6.1f%%", name, lines[name], covered[name], share(name))
}

NR > 1 {
    directory = $1
    while (sub("/[^/]*$", "", directory))
        if (directory !~ "/.*/")
            add(directory)
    add("total")
}

END {
    printf "%-24s %7s %7s\n", "directory", "lines", "covered"
    fflush()
    for (name in lines)
        if (name != "total")
            print row(name) | "LC_ALL=C sort"
    close("LC_ALL=C sort")
    print row("total")
    if (share("total") < least) {
        print "That is less than " least "%."
        exit 1
    }
}
