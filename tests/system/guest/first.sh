#!/usr/bin/env bash
# The first boot: installs the packages, and uses the service.
# shellcheck source=tests/system/guest/guest.bash
source /given/guest.bash
FOR_EVER=1e18

installing_opens_the_socket_and_starts_nothing() {
    quietly apt-get install --yes --no-install-recommends /given/packages/*.deb
    prints enabled systemctl is-enabled tfd.socket
    prints active property ActiveState tfd.socket
    prints inactive property ActiveState
    quietly systemd-analyze verify --man=no tfd.socket tfd.service tfd-load@root.service
}

add_users() {
    local user
    for user in alice bob carol web-app; do
        useradd --create-home $user
        chmod 700 /home/$user
        as $user cp -R /given/digits .
    done
    gpasswd --members alice,bob,web-app tfd
}

the_first_client_starts_the_daemon() {
    mentions '"index": *\[*7' \
        as alice tfctl run digits/model --input @digits/samples/7.npy --top 1 --json
    prints running property SubState
    prints notify property Type
    prints continue property OOMPolicy # or one worker's death would stop the service
    (($(ps -o uid= -p "$(property MainPID)") >= 61184)) # where dynamic users start
}

two_users_build_and_run_an_application_in_their_homes() {
    local user
    for user in alice bob; do
        build_application $user
        application_runs $user
        mentions '^Seccomp_filters:.[2-9]' cat "/proc/$(worker_of $user)/status"
    done
    classifies as bob /given/classify-musl
}

neither_gets_what_is_the_others() {
    refuses 'Permission denied' as bob ./shared /home/alice/digits/model digits/samples/7.npy
    as alice tfctl put secret 42
    refuses secret as bob tfctl get secret
    as alice tfctl rm secret
}

root_sees_each_users_metrics() {
    mentions "^tfd_memory_resident_bytes.user=.$(id -u alice).. [1-9]" tfctl metrics
    mentions "^tfd_model_loads_total.user=.$(id -u bob).. [1-9]" tfctl metrics
}

a_user_outside_the_group_is_refused() {
    refuses 'nor in a group of allow_groups \(tfd\)' as carol tfctl ls
    test ! -e "/tmp/tfd-$(id -u carol)" # nor was a daemon started for her
    eventually mentions "user $(id -u carol) " logged PRIORITY=4 TFD_EVENT=refused
}

killing_one_users_worker_leaves_the_others_runs() {
    local listener worker doomed survivor request
    listener=$(property MainPID) worker=$(worker_of bob)
    count alice $FOR_EVER
    doomed=$!
    count bob $FOR_EVER
    survivor=$!
    request=$(tfctl ps | awk '$5 == "bob" { print $1 }')

    kill -KILL "$(worker_of alice)"
    wait "$doomed"
    mentions 'lost the connection' cat /tmp/alice.count
    eventually mentions . logged PRIORITY=3 TFD_EVENT=worker_died TFD_UID="$(id -u alice)"

    prints "$listener" property MainPID
    prints "$worker" worker_of bob
    mentions "^ *$request .* bob " tfctl ps
    classifies as bob ./shared
    classifies as alice ./shared
    tfctl cancel "$request"
    wait "$survivor"
    mentions '[Cc]ancelled' cat /tmp/bob.count
}

a_client_in_other_namespaces_needs_only_the_socket() {
    local jail=/var/tmp/jail
    mkdir -p $jail/run/tfd
    cp -R /given/classify-musl /given/digits $jail
    classifies unshare --mount --pid --net --ipc --fork sh -c \
        "mount --bind -o ro /run/tfd $jail/run/tfd && exec chroot \"\$@\"" - \
        --userspec="$(id -u alice):$(getent group tfd | cut -d: -f3)" $jail /classify-musl
}

reloading_applies_the_settings() {
    local listener
    listener=$(property MainPID)
    configure 'allow_users = carol'
    eventually as carol tfctl ls
    eventually mentions reloaded logged PRIORITY=5
    prints "$listener" property MainPID
}

a_bad_reload_fails_and_keeps_the_old_settings() {
    refuses 'failed' configure '# The next line is wrong.' 'user_memory = plenty'
    eventually mentions 'tfd.conf:2: user_memory' logged PRIORITY=3
    systemctl kill --kill-whom=main --signal=HUP tfd
    eventually prints 'The last reload failed' property StatusText
    as carol tfctl ls
    configure
    eventually prints '' property StatusText
    refuses allow_groups as carol tfctl ls
}

a_bad_file_at_the_start_does_not_cost_the_socket() {
    systemctl stop tfd 2>/dev/null
    echo 'user_memory = plenty' >/etc/tfd/tfd.conf
    refuses failed systemctl start tfd
    as alice tfctl ls &
    eventually has_changed NRestarts "$(property NRestarts)"
    echo >/etc/tfd/tfd.conf
    wait $!
    worker_of alice >/dev/null
}

stopping_lets_a_run_finish() {
    local limit=10000000
    configure 'stop_grace_seconds = 600'
    count bob $limit
    kill -STOP "$(worker_of bob)" # so that the run cannot end before the stop begins
    systemctl stop --no-block tfd 2>/dev/null
    eventually prints deactivating property ActiveState
    kill -CONT "$(worker_of bob)"
    wait $!
    mentions "\"count\": *$limit" cat /tmp/bob.count
    eventually prints inactive property ActiveState
    prints success property Result
}

stopping_cancels_a_run_that_outlasts_the_grace() {
    echo 'stop_grace_seconds = 0.2' >/etc/tfd/tfd.conf
    count bob $FOR_EVER
    systemctl stop tfd 2>/dev/null
    wait $!
    mentions 'shutting down' cat /tmp/bob.count
    prints success property Result
}

the_sandbox_scores_well() {
    systemd-analyze security --threshold=15 tfd.service | tail -n 1
}

prepare_a_model_for_the_next_boot() {
    printf '%s\n' '# A comment' '' '/home/web-app/digits/model --name digits' \
        >/etc/tfd/models/web-app
    systemctl --quiet enable tfd-load@web-app
}

check installing_opens_the_socket_and_starts_nothing add_users the_first_client_starts_the_daemon \
    two_users_build_and_run_an_application_in_their_homes neither_gets_what_is_the_others \
    root_sees_each_users_metrics a_user_outside_the_group_is_refused \
    killing_one_users_worker_leaves_the_others_runs \
    a_client_in_other_namespaces_needs_only_the_socket reloading_applies_the_settings \
    a_bad_reload_fails_and_keeps_the_old_settings a_bad_file_at_the_start_does_not_cost_the_socket \
    stopping_lets_a_run_finish stopping_cancels_a_run_that_outlasts_the_grace \
    the_sandbox_scores_well prepare_a_model_for_the_next_boot
