#!/usr/bin/env bash
# Usage: forwarding.sh BUILD, with a daemon at $TFD_SOCKET
# Programs reach the daemon through socat, which passes bytes and drops descriptors.
source tests/system/checks.bash
build=$(realpath "$1")
PATH=$build/bin:$build/examples:$PATH

forwarded() {
    TFD_SOCKET=$PWD/forwarded.sock "$@"
}

the_examples_work_as_they_do_directly() {
    same_as_examples "$build" forwarded
}

a_large_value_crosses_as_bytes() {
    local size=$((8 << 20))
    head -c $size /dev/urandom >value
    forwarded tfctl put value @value --buffer
    tfctl get value | cmp - value
    forwarded tfctl get value | cmp - value
    (($(stat -c %s sent) > size && $(stat -c %s received) > size))
}

enter_scratch
socat -r sent -R received UNIX-LISTEN:forwarded.sock,fork "UNIX-CONNECT:$TFD_SOCKET" &
eventually forwarded tfctl ls
check the_examples_work_as_they_do_directly a_large_value_crosses_as_bytes
