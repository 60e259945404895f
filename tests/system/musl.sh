#!/usr/bin/env bash
# Usage: musl.sh BUILD, with a daemon at $TFD_SOCKET
# Programs on musl talk to a daemon on glibc.
source tests/system/checks.bash
build=$(realpath "$1")
tree=$PWD

# compile DIRECTORY FLAG...
compile() {
    local source
    mkdir "$1"
    for source in "$tree"/client/examples/*.c digits/classify.c; do
        musl-gcc -I"$tree/client/include" "$source" "${@:2}" -o "$1/$(basename "$source" .c)"
    done
}

the_library_needs_musl_alone() {
    prints libc.so sed -n 's/^ *NEEDED *//p' <(objdump -p "$build/musl/lib/libtfclient.so")
}

the_examples_work_with_the_shared_library() {
    compile shared -L"$build/musl/lib" -ltfclient -Wl,-rpath,"$build/musl/lib"
    same_as_examples "$build" env PATH=shared
    same_as_examples "$build" env PATH=shared TFD_TRANSPORT=socket
}

the_examples_work_as_static_programs() {
    compile static -static "$build/musl/lib/libtfclient.a"
    same_as_examples "$build" env PATH=static
}

system_errors_are_put_in_words() {
    ln -s loop loop
    refuses 'Symbolic link loop' shared/classify loop digits/samples/7.npy
    refuses 'No such file' env TFD_SOCKET="$PWD/absent" shared/edges
}

enter_scratch
check the_library_needs_musl_alone the_examples_work_with_the_shared_library \
    the_examples_work_as_static_programs system_errors_are_put_in_words
