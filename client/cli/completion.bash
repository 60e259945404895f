# shellcheck shell=bash
# Bash completion for tfctl. It asks tfctl itself, so it knows every command and option.

# Offers the lines of standard input that start with $1. A model chooses some of them, so they are
# never expanded, and those that would need quoting are left out.
_tfctl_offer() {
    local word
    while IFS= read -r word; do
        if [[ $word == "$1"* && $word != *[^[:alnum:]_./:=@,+-]* ]]; then
            COMPREPLY+=("$word")
        fi
    done
}

_tfctl_ask() {
    "${COMP_WORDS[0]}" "$@" 2>/dev/null
}

# The keys of the model's inputs or outputs, or the names of its signatures.
_tfctl_names() {
    _tfctl_ask show "${COMP_WORDS[2]/#\~/$HOME}" --timeout 2 |
        awk -v kind="$1" -v end="$2" '$1 == kind { sub(/,$/, "", $2); print $2 end }' | sort -u
}

_tfctl_words() {
    local command=${COMP_WORDS[1]} current=$1 previous=$2
    if [[ $COMP_CWORD == 1 || $command == help ]]; then
        _tfctl_ask --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'
    elif [[ $current == -* ]]; then
        _tfctl_ask "$command" --help | sed '/^Examples/,$d' | grep -o -- '--[a-z][a-z_-]*' | sort -u
    elif [[ $previous == --input ]]; then
        _tfctl_names input =
    elif [[ $previous == --output ]]; then
        _tfctl_names output
    elif [[ $previous == --signature ]]; then
        _tfctl_names Signature
    elif [[ $previous == --format ]]; then
        printf '%s\n' summary json jsonl csv tsv npy npz png raw
    elif [[ $previous != --* && ($command == get || $command == rm) ]]; then
        _tfctl_ask ls --timeout 2 | awk 'NR > 1 { print $1 }'
    elif [[ $command == exec && $previous =~ ^(exec|--)$ && $current != */* ]]; then
        compgen -c -- "$current"
    fi
}

_tfctl() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    # Bash makes words of = and @, and replaces the @ along with what follows it.
    if [[ $previous == *@ && ${COMP_LINE-} == *"@$current" ]]; then
        current=@$current
    fi
    if [[ $current == *@* ]]; then
        mapfile -t COMPREPLY < <(compgen -f -- "${current#*@}" | while IFS= read -r path; do
            [[ -d $path ]] && path+=/
            printf '@%q\n' "$path"
        done)
    else
        _tfctl_offer "$current" < <(_tfctl_words "$current" "$previous")
    fi
    if [[ ${COMPREPLY[0]-} == *[=/] ]]; then
        compopt -o nospace 2>/dev/null
    fi
    return 0
}

complete -o default -F _tfctl tfctl
