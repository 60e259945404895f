#!/usr/bin/env bash
# Usage: emulate.sh BUILD PROGRAM...
# Runs test programs, such as unit/test_passes, under Linux on a CPU that Bochs emulates.
set -euo pipefail
build=$1
shift
work=$build/avx512
root=$work/root
whole_build=$(realpath -ms "$build") # the guest has it, and the tree, at the same paths
TOOLS=(grep mount rm sh sleep tee)
PASSED_ON=(CK_RUN_CASE CK_VERBOSITY FAMILY SEEDS)
# Bochs gives a wrong size for the compact XSAVE formats, at which Linux would switch off AVX.
KERNEL_OPTIONS='console=ttyS0,115200 quiet mitigations=off cryptomgr.notests clearcpuid=321,323'

fetch_kernel() (
    cd "$work"
    apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p')"
    dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xO --wildcards './boot/vmlinuz-*' >vmlinuz
    rm linux-image-*.deb
    mv vmlinuz disc/linux
)

# Copies a program to a path in the guest, and its libraries to where the guest's loader looks.
add_program() {
    mkdir -p "$root/$(dirname "$2")"
    strip --strip-debug "$1" -o "$root/$2"
    ldd "$1" | grep -o '/[^ ]*' | xargs cp -u -t "$root/usr/lib"
}

make_root() {
    rm -rf "$root"
    mkdir -p "$root"/{dev,proc,sys,tmp,usr/lib,"$PWD/tests/conformance","$whole_build/tests"}
    ln -s usr/bin "$root/bin"
    ln -s usr/lib "$root/lib64"
    install tests/avx512/init.sh "$root/init"
    cp -R tests/conformance/recorded "$root/$PWD/tests/conformance"
    cp -R "$build/tests/graphs" "$root/$whole_build/tests"
    for tool in "${TOOLS[@]}"; do
        add_program "$(type -P "$tool")" "usr/bin/$tool"
    done
    add_program "$build/bin/tfd" "$whole_build/bin/tfd"

    echo "$PWD" >"$root/directory"
    local settings=
    for name in "${PASSED_ON[@]}"; do
        settings+=${!name:+$name=${!name@Q} }
    done
    for program; do
        add_program "$build/tests/$program" "$whole_build/tests/$program"
        echo "$settings$build/tests/$program" >>"$root/commands"
    done
}

make_disc() {
    (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/disc/initrd"
    cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/disc"
    echo "default linux initrd=initrd $KERNEL_OPTIONS" >"$work/disc/isolinux.cfg"
    xorriso -report_about sorry -as mkisofs -b isolinux.bin -no-emul-boot -boot-info-table \
        -boot-load-size 4 -o "$work/boot.iso" "$work/disc" 2>"$work/xorriso.log"
}

# Debian's Bochs starts in its debugger, and fails when the guest switches off.
boot() {
    cp tests/avx512/bochsrc "$work"
    cd "$work"
    : >serial.log
    printf 'continue\nquit\n' >debugger
    TERM=vt100 timeout --foreground -s KILL 7200 bochs-bin -q -f bochsrc -rc debugger \
        </dev/null &>bochs.out &
    trap 'jobs -rp | xargs -r kill -ALRM' EXIT
    tail -n +1 -f --pid=$! serial.log
    grep -q ^Passed serial.log || { echo "See the logs in $work" >&2; exit 1; }
}

mkdir -p "$work/disc"
[[ -f $work/disc/linux ]] || fetch_kernel
make_root "$@"
make_disc
boot
