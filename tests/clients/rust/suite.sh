#!/bin/sh
# Usage: suite.sh PREFIX CARGO_OPTION..., in the crate's directory.
# Runs the crate's tests and examples, and prints each outcome in the form that `go test` uses.
set -u
prefix=$1
shift

{
    cargo test "$@" --lib -- --format=pretty
    # Older versions of Cargo leave the runner out of these.
    $prefix cargo test "$@" --doc -- --format=pretty
} | sed -E 's/^test (.*) \.\.\. ok$/--- PASS: \1/; s/^test (.*) \.\.\. FAILED$/--- FAIL: \1/'

# An example that gets a wrong answer says so, but does not fail.
for example in addition expressions regression regression_checkpoint regression_savedmodel xor; do
    outcome=PASS
    output=$(cargo run "$@" --example "$example") || outcome=FAIL
    case $output in *FAIL*) outcome=FAIL ;; esac
    printf -- '--- %s: examples/%s\n%s\n' "$outcome" "$example" "$output"
done
