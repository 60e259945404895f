#!/usr/bin/env bash
# Usage: unshare --mount boot.sh BUILD, as root
# Boots Debian twice in a container with no network, and runs a script of guest/ each time.
# The root is kept in BUILD/system; what a run changes in it is in memory, and is dropped.
source tests/system/checks.bash
build=$(realpath "$1")
base=$build/system/root
work=/run/tfd-test
# What the checks use. The packages must bring their own dependencies.
TOOLS=systemd,systemd-sysv,dbus,libpam-systemd,procps,gcc,libc6-dev,make,pkgconf

suite() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' "Codename: $(suite)" | sed -n 1p
}

make_root() {
    local recipe mirror=${MIRROR:-$(mirror)}
    [[ $mirror ]] || fail "apt knows no Debian mirror: run apt-get update, or give make a MIRROR"
    recipe="$(suite) $mirror $TOOLS"
    if [[ -f $base.recipe && $(<"$base.recipe") == "$recipe" ]]; then
        return
    fi
    echo "Making a Debian root in $base"
    rm -rf --one-file-system "$base" "$base.recipe"
    mkdir -p "$base"
    debootstrap --variant=minbase --include=$TOOLS "$(suite)" "$base" "$mirror" >"$base.log" ||
        fail "see $base.log"
    echo "$recipe" >"$base.recipe"
}

# Into the root's cache, from which apt installs them once there is no network.
fetch_dependencies() {
    local fetch=(chroot "$base" sh -c
        'apt-get install -qq --download-only --no-install-recommends /mnt/*.deb')
    mount --bind -o ro $work/given/packages "$base/mnt"
    "${fetch[@]}" &>/dev/null || { chroot "$base" apt-get update -qq && "${fetch[@]}"; }
    umount "$base/mnt"
}

# What the guest finds in /given. The clone has this build's products, so as not to compile again.
gather() {
    mkdir -p $work/given/packages
    cp "$build"/deb/{tfd,libtfclient1,libtfclient-dev}_*.deb $work/given/packages
    cp -R tests/system/checks.bash tests/system/guest/* client/examples/digits \
        "$build/tests/graphs" $work/given
    musl-gcc -static -Iclient/include client/examples/digits/classify.c \
        "$build/musl/lib/libtfclient.a" -o $work/given/classify-musl
    git -c safe.directory='*' -c advice.detachedHead=false clone -q --depth 1 "file://$PWD" \
        $work/given/clone
    mkdir $work/given/clone/build
    cp -a "$build/bin" "$build/lib" $work/given/clone/build
    chmod -R a+rX $work/given
}

overlay_root() {
    mkdir $work/{changes,overlay,root}
    mount -t overlay -o "lowerdir=$base,upperdir=$work/changes,workdir=$work/overlay" overlay \
        $work/root
    cp tests/system/guest/checks@.service $work/root/etc/systemd/system
}

boot() {
    echo "Booting for $1.sh"
    timeout --foreground 900 systemd-nspawn --quiet --boot --private-network --register=no \
        --keep-unit --link-journal=no --console=read-only --machine=tfd-test \
        --directory=$work/root --bind-ro=$work/given:/given -- \
        systemd.show_status=no systemd.log_target=journal systemd.mask=console-getty.service \
        "systemd.wants=checks@$1.service"
    [[ -e $work/root/var/tmp/$1.passed ]] || fail "$1.sh did not pass"
}

umask 022
make_root
mount -t tmpfs -o mode=755 tmpfs /run
gather
fetch_dependencies
overlay_root
boot first
boot second
echo Passed
