#!/usr/bin/env bash
# The second boot: a pinned model, restarts, removal, and then an install from a git clone.
# shellcheck source=tests/system/guest/guest.bash
source /given/guest.bash

is_pinned() {
    mentions '"name": *"digits"' as web-app tfctl models --json
}

a_model_is_pinned_at_boot() {
    prints active property ActiveState tfd-load@web-app
    is_pinned
    prints '[]' as bob tfctl models --json
}

the_model_is_pinned_again_after_a_stop() {
    systemctl stop tfd 2>/dev/null
    eventually is_pinned
}

many_quick_restarts_cost_neither_socket_nor_model() {
    for _ in {1..8}; do
        systemctl restart tfd
        eventually is_pinned
    done
    prints active property ActiveState tfd.socket
}

the_watchdog_is_fed_and_replaces_a_stuck_daemon() {
    local listener
    mkdir /run/systemd/system/tfd.service.d
    printf '[Service]\nWatchdogSec=6\n' >/run/systemd/system/tfd.service.d/sooner.conf
    systemctl daemon-reload
    systemctl restart tfd
    listener=$(property MainPID)
    eventually has_changed WatchdogTimestampMonotonic "$(property WatchdogTimestampMonotonic)"
    prints "$listener" property MainPID

    kill -STOP "$listener"
    eventually prints 1 property NRestarts
    eventually is_pinned
    rm -r /run/systemd/system/tfd.service.d
    systemctl daemon-reload
}

an_upgrade_restarts_the_daemon_and_keeps_socket_and_settings() {
    local listener socket
    echo 'user_queue = 99' >/etc/tfd/tfd.conf
    listener=$(property MainPID) socket=$(property InvocationID tfd.socket)
    quietly dpkg --install /given/packages/*.deb
    has_changed MainPID "$listener"
    prints active property ActiveState
    prints "$socket" property InvocationID tfd.socket
    prints 'user_queue = 99' cat /etc/tfd/tfd.conf
    eventually is_pinned
}

removing_stops_the_service_and_keeps_the_settings() {
    quietly dpkg --remove tfd
    prints inactive property ActiveState
    test ! -e /run/tfd/tfd.sock -a -e /etc/tfd/tfd.conf
    quietly dpkg --install /given/packages/tfd_*.deb
    eventually is_pinned
}

the_user_unit_serves_a_user_outside_the_group() {
    local session=(as carol env "XDG_RUNTIME_DIR=/run/user/$(id -u carol)" TFD_AUTOSTART=0)
    systemctl stop tfd.socket
    systemctl start "user@$(id -u carol)"
    "${session[@]}" systemctl --user --quiet enable --now tfd.socket
    classifies "${session[@]}" /given/classify-musl
    prints active "${session[@]}" systemctl --user is-active tfd
    "${session[@]}" systemctl --user reload tfd
    "${session[@]}" systemctl --user --quiet disable --now tfd.socket
    systemctl stop "user@$(id -u carol)"
    systemctl start tfd.socket
}

# As packaging/kubernetes.yaml has it: the first process of its namespaces, with three capabilities.
the_daemon_works_as_in_a_pod() {
    local client=(setpriv --reuid 10001 --regid 10001) socket=TFD_SOCKET=/run/node/tfd.sock
    mkdir /run/node
    unshare --mount --pid --net --ipc --fork --mount-proc sh -c \
        'mount -o remount,bind,ro / && exec "$@"' - env $socket \
        setpriv --no-new-privs --bounding-set=-all,+kill,+setgid,+setuid tfd --allow-groups=7410 &
    eventually env $socket tfctl ps
    classifies "${client[@]}" --groups 7410 env $socket /given/classify-musl
    refuses allow_groups "${client[@]}" --clear-groups env $socket tfctl models
    kill "$(pgrep --parent $!)"
    wait $!
    test ! -e /run/node/tfd.sock
}

purging_leaves_nothing() {
    rm /etc/tfd/models/web-app
    quietly dpkg --purge tfd libtfclient-dev libtfclient1
    prints '' find /etc /usr /var/lib/systemd /run/tfd -mindepth 1 \
        '(' -name 'tfd*' -o -name '*tfc[lt]*' ')'
    refuses '^$' pgrep --exact tfd
}

# With no service, each program's library must find the installed daemon, which is not in $PATH.
starts_the_installed_daemon() {
    local daemon
    classifies as bob env PATH=/nowhere "${@:2}"
    daemon=$(pgrep --uid bob --oldest --exact tfd)
    prints "$1" readlink "/proc/$daemon/exe"
    kill "$daemon"
    eventually test ! -e "/proc/$daemon"
}

an_install_from_a_clone_works_without_the_service() {
    quietly make -C /given/clone --old-file=all install
    build_application bob
    starts_the_installed_daemon /usr/local/bin/tfd ./shared
    starts_the_installed_daemon /usr/local/bin/tfd ./static
    starts_the_installed_daemon /usr/local/bin/tfd /usr/local/bin/tfctl exec ./unmoved
    starts_the_installed_daemon /usr/local/bin/tfd \
        TFD_DAEMON=/usr/local/bin/tfd /given/classify-musl
}

an_install_from_a_clone_works_as_a_service() {
    groupdel tfd
    quietly systemd-sysusers
    systemctl --quiet enable --now tfd.socket
    usermod -aG tfd bob
    application_runs bob
    prints /usr/local/bin/tfd readlink "/proc/$(worker_of bob)/exe"
    refuses allow_groups as alice tfctl ls
}

uninstalling_leaves_nothing() {
    systemctl --quiet disable --now tfd.socket
    quietly make -C /given/clone uninstall
    prints '' find /usr/local /etc -name 'tfd*' -o -name '*tfc[lt]*' -o -name '*tensorflow*'
}

check a_model_is_pinned_at_boot the_model_is_pinned_again_after_a_stop \
    many_quick_restarts_cost_neither_socket_nor_model \
    the_watchdog_is_fed_and_replaces_a_stuck_daemon \
    an_upgrade_restarts_the_daemon_and_keeps_socket_and_settings \
    removing_stops_the_service_and_keeps_the_settings \
    the_user_unit_serves_a_user_outside_the_group the_daemon_works_as_in_a_pod \
    purging_leaves_nothing \
    an_install_from_a_clone_works_without_the_service an_install_from_a_clone_works_as_a_service \
    uninstalling_leaves_nothing
