#!/bin/sh
# Usage: install-files.sh install|uninstall
# The work of `make install` and `make uninstall`, which set the variables. One list serves both.
set -eu
umask 022

# Each of the next functions deals with one file, and is given its final path last.

# Removes what is there, as a running program may have it mapped. True if it is to be replaced.
make_way() {
    rm -f "$DESTDIR$1" || exit
    [ "$action" = install ] || return
    mkdir -p "$DESTDIR${1%/*}" || exit
}

copy() {
    if make_way "$3"; then
        install -m "$1" "$2" "$DESTDIR$3"
    fi
}

link() {
    if make_way "$2"; then
        ln -s "$1" "$DESTDIR$2"
    fi
}

# A text that names the directories, as they are by default.
text() {
    if make_way "$2"; then
        sed -e "s|/usr/local|$PREFIX|; s|@LIBDIR@|$LIBDIR|; s|@VERSION@|$VERSION|" \
            "$1" >"$DESTDIR$2"
    fi
}

# A copy of the library, which is told where the daemon is: see client/lib/autostart.c.
library() {
    if make_way "$2"; then
        printf %s "$PREFIX/bin/tfd" >"$daemon_path"
        truncate --size "$(getconf PATH_MAX /)" "$daemon_path"
        "$OBJCOPY" --update-section .tfd_daemon="$daemon_path" "$1" "$DESTDIR$2"
        chmod 644 "$DESTDIR$2"
    fi
}

# The administrator's: it is never replaced, and is removed only if it has not been changed.
settings() {
    if [ "$action" = uninstall ]; then
        if cmp -s "$DESTDIR$PREFIX/share/tfd/tfd.conf" "$DESTDIR$2"; then
            rm "$DESTDIR$2"
            rmdir --ignore-fail-on-non-empty "$DESTDIR${2%/*}"
        fi
    elif [ ! -e "$DESTDIR$2" ] && [ ! -L "$DESTDIR$2" ]; then
        copy 644 "$1" "$2"
    fi
}

programs() {
    copy 755 "$BUILD/bin/tfd" "$PREFIX/bin/tfd"
    copy 755 "$BUILD/bin/tfctl" "$PREFIX/bin/tfctl"
    copy 644 "$BUILD/lib/tfd/redirect.so" "$PREFIX/lib/tfd/redirect.so"
    copy 644 client/cli/completion.bash "$PREFIX/share/bash-completion/completions/tfctl"
    copy 644 docs/tfctl.1 "$PREFIX/share/man/man1/tfctl.1"
    copy 644 docs/tfd.8 "$PREFIX/share/man/man8/tfd.8"
}

# What has TensorFlow's names goes in directories named tfd, where it cannot replace TensorFlow's.
libraries() {
    library "$BUILD/lib/$SONAME" "$LIBDIR/$SONAME"
    link "$SONAME" "$LIBDIR/libtfclient.so"
    library "$BUILD/lib/libtfclient.a" "$LIBDIR/libtfclient.a"
    text packaging/tfclient.pc.in "$LIBDIR/pkgconfig/tfclient.pc"

    library "$BUILD/lib/tfd/libtensorflow.so.2" "$PREFIX/lib/tfd/libtensorflow.so.2"
    copy 644 "$BUILD/lib/tfd/libtensorflow_framework.so.2" \
        "$PREFIX/lib/tfd/libtensorflow_framework.so.2"
    text packaging/tensorflow.pc.in "$PREFIX/lib/tfd/pkgconfig/tensorflow.pc"
    for name in libtensorflow.so libtensorflow_framework.so; do
        link $name.2 "$PREFIX/lib/tfd/$name"
    done
    for header in $HEADERS; do
        copy 644 "$header" "$PREFIX/include/tfd/${header#client/include/}"
    done
    for protocol in tfd.proto check.proto; do
        copy 644 proto/$protocol "$PREFIX/share/tfd/$protocol"
    done
}

# With any other, nothing is written outside it.
is_system_prefix() {
    [ "$PREFIX" = /usr ] || [ "$PREFIX" = /usr/local ]
}

service() {
    user_units=$PREFIX/share/systemd/user
    if is_system_prefix; then
        user_units=$PREFIX/lib/systemd/user
        settings systemd/tfd.conf /etc/tfd/tfd.conf
    fi
    copy 644 systemd/tfd.conf "$PREFIX/share/tfd/tfd.conf"
    copy 644 systemd/tfd.sysusers "$PREFIX/lib/sysusers.d/tfd.conf"
    for unit in systemd/system/*; do
        text "$unit" "$PREFIX/lib/$unit"
    done
    for unit in systemd/user/*; do
        text "$unit" "$user_units/${unit##*/}"
    done
}

remove_empty_directories() {
    for directory in "$PREFIX/include/tfd" "$PREFIX/lib/tfd" "$PREFIX/share/tfd"; do
        if [ -d "$DESTDIR$directory" ]; then
            find "$DESTDIR$directory" -type d -empty -delete
        fi
    done
}

action=$1
PREFIX=${PREFIX%/}
for directory in "$PREFIX/" "$LIBDIR"; do
    case $directory in
    [!/]* | *[[:space:]\|\&\\:%]*)
        echo "PREFIX and LIBDIR must start with /, and have no space or any of |&\\:%" >&2
        exit 2
        ;;
    esac
done
daemon_path=$(mktemp)
trap 'rm "$daemon_path"' EXIT

programs
libraries
service
if [ "$action" = uninstall ]; then
    remove_empty_directories
fi
if [ -z "$DESTDIR" ] && is_system_prefix && [ "$(id -u)" = 0 ]; then
    ldconfig
fi
