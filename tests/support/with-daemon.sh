#!/bin/sh
# Usage: with-daemon.sh TFD COMMAND...
# Runs the command with a daemon of its own, and fails if either does. tfctl must be beside TFD.
set -eu

# Not under $TMPDIR, which may be too long for a socket's address.
directory=$(mktemp -d /tmp/tfd-test-XXXXXX)
tfctl=$(dirname "$1")/tfctl
export TFD_SOCKET="$directory/tfd.sock"
"$1" --socket "$TFD_SOCKET" &
daemon=$!
shift
trap 'kill "$daemon" 2>/dev/null; rm -rf "$directory"' EXIT
# The socket's file is there a moment before the daemon listens.
until "$tfctl" ls >/dev/null 2>&1; do
    kill -0 "$daemon"
    sleep 0.05
done

"$@"
kill "$daemon"
trap 'rm -rf "$directory"' EXIT
wait "$daemon"
