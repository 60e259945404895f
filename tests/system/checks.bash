# What the scripts here share. A check is a function, whose first failing command ends the script.
set -euo pipefail
shopt -s inherit_errexit
set -o errtrace
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

check() {
    local name
    for name; do
        echo "  ${name//_/ }"
        "$name"
    done
}

# prints TEXT COMMAND...: the command succeeds, and that is its whole output.
prints() {
    local output
    output=$("${@:2}")
    [[ $output == "$1" ]] || fail "'${*:2}' printed '$output', not '$1'"
}

# mentions PATTERN COMMAND...: the command succeeds, and a line of its output matches.
mentions() {
    local output
    output=$("${@:2}")
    grep -Eq -- "$1" <<<"$output" || fail "'${*:2}' printed no '$1' in: $output"
}

# refuses PATTERN COMMAND...: the command fails, and says this.
refuses() {
    local output
    if output=$("${@:2}" 2>&1); then
        fail "'${*:2}' succeeded"
    fi
    grep -Eq -- "$1" <<<"$output" || fail "'${*:2}' said no '$1' in: $output"
}

# Repeats a command until it succeeds. The limit only turns a hang into a failure.
eventually() {
    local deadline=$((SECONDS + 120))
    until ("$@") &>/dev/null; do
        ((SECONDS < deadline)) || { "$@" || fail "'$*' never succeeded"; }
        sleep 0.1
    done
}

# classifies COMMAND...: given a model and a sample in ./digits, it does as the example classify.c.
classifies() {
    mentions '^The digit is 7, with probability (0\.99|1\.00)' \
        "$@" digits/model digits/samples/7.npy
}

# Goes to a new directory outside the tree, which has ./digits. Jobs end with the script.
enter_scratch() {
    scratch=$(mktemp -d /tmp/tfd-test-XXXXXX)
    trap 'jobs -p | xargs -r kill; wait; rm -rf "$scratch"' EXIT
    cp -R client/examples/digits "$scratch"
    cd "$scratch"
}

# same_as_examples BUILD COMMAND...: `COMMAND... NAME` prints what that example of the build does.
same_as_examples() {
    local examples=$1/examples graphs=$1/tests/graphs name
    shift
    classifies "$@" classify
    for name in cancel custom_op edges store strings; do
        prints "$("$examples/$name" <"$graphs/count_up.pb")" "$@" $name <"$graphs/count_up.pb"
    done
    "$@" train adam "$PWD/trained" >/dev/null
    test -s trained.index
}
