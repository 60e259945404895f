#!/usr/bin/env bash
# Usage: install.sh BUILD
# `make install` and `make uninstall`, in a scratch directory and as any user.
source tests/system/checks.bash
build=$(realpath "$1")
tree=$PWD

run_make() {
    MAKEFLAGS='' make -s -C "$tree" --old-file=all BUILD="$build" "$@" >/dev/null
}

files_in() {
    find "$1" ! -type d -printf '%P\n' | sort
}

served() {
    "$tree/tests/support/with-daemon.sh" prefix/bin/tfd "$@"
}

a_real_libtensorflow_is_left_alone() {
    mkdir -p prefix/lib prefix/include/tensorflow/c
    echo real | tee prefix/lib/libtensorflow.so.2 >prefix/include/tensorflow/c/c_api.h
    (umask 077 && run_make install PREFIX="$PWD/prefix")
    prints $'real\nreal' cat prefix/lib/libtensorflow.so.2 prefix/include/tensorflow/c/c_api.h
}

everyone_can_read_what_was_installed() {
    prints '' find prefix/bin prefix/share prefix/lib/{tfd,pkgconfig,systemd} ! -perm -o=r
}

an_application_builds_with_pkg_config() {
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs tfclient)
    cc digits/classify.c "${flags[@]}" -o application
    classifies served env LD_LIBRARY_PATH=prefix/lib ./application
}

tfctl_exec_finds_the_drop_in() {
    cc digits/classify.c -Iprefix/include/tfd -Lprefix/lib/tfd -ltensorflow -o unmoved
    classifies served prefix/bin/tfctl exec ./unmoved
}

what_was_installed_names_the_installed_daemon() {
    local file
    for file in libtfclient.so.1 libtfclient.a tfd/libtensorflow.so.2; do
        mentions " $PWD/prefix/bin/tfd\$" readelf --string-dump .tfd_daemon prefix/lib/$file
    done
    mentions "^ExecStart=$PWD/prefix/bin/tfd\$" cat prefix/lib/systemd/system/tfd.service
    mentions "^ExecStart=$PWD/prefix/bin/tfd\$" cat prefix/share/systemd/user/tfd.service
}

uninstalling_leaves_only_what_was_there() {
    run_make uninstall PREFIX="$PWD/prefix"
    prints $'include/tensorflow/c/c_api.h\nlib/libtensorflow.so.2' files_in prefix
    prints '' find prefix -name tfd
}

destdir_is_in_no_file() {
    run_make install DESTDIR="$PWD/a stage" PREFIX=/usr LIBDIR=/usr/lib64
    prints '' find 'a stage' -type f -exec grep -lF 'a stage' {} ';'
    prints /usr/lib64 env PKG_CONFIG_PATH='a stage/usr/lib64/pkgconfig' \
        pkg-config --variable=libdir tfclient
    test -f 'a stage/usr/share/man/man8/tfd.8' -a -f 'a stage/usr/share/man/man1/tfctl.1'
    test -f 'a stage/usr/share/bash-completion/completions/tfctl' -a -f 'a stage/etc/tfd/tfd.conf'
    run_make uninstall DESTDIR="$PWD/a stage" PREFIX=/usr LIBDIR=/usr/lib64
    prints '' files_in 'a stage'
}

changed_settings_are_neither_replaced_nor_removed() {
    run_make install DESTDIR="$PWD/stage"
    echo 'user_memory = 4G' >stage/etc/tfd/tfd.conf
    run_make install DESTDIR="$PWD/stage"
    run_make uninstall DESTDIR="$PWD/stage"
    prints etc/tfd/tfd.conf files_in stage
    prints 'user_memory = 4G' cat stage/etc/tfd/tfd.conf
}

a_prefix_that_cannot_work_is_refused() {
    refuses 'must start with /' run_make install DESTDIR="$PWD/refused/" PREFIX=relative
    refuses 'no space' run_make install DESTDIR="$PWD/refused" PREFIX='/two words'
    test ! -e refused
}

enter_scratch
check a_real_libtensorflow_is_left_alone everyone_can_read_what_was_installed \
    an_application_builds_with_pkg_config tfctl_exec_finds_the_drop_in \
    what_was_installed_names_the_installed_daemon uninstalling_leaves_only_what_was_there \
    destdir_is_in_no_file changed_settings_are_neither_replaced_nor_removed \
    a_prefix_that_cannot_work_is_refused
