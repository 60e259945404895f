# For the scripts that run inside the container, as its root. Only carol is not in the group tfd.
# shellcheck source=tests/system/checks.bash
source /given/checks.bash
[[ $(systemd-detect-virt) == systemd-nspawn ]] || fail "this is for make test-system to run"
export DEBIAN_FRONTEND=noninteractive SYSTEMD_PAGER='' SYSTEMD_COLORS=0 NO_COLOR=1

# as USER COMMAND...: in that user's home, and with the groups that logging in gives.
as() {
    setpriv --reuid "$1" --regid "$1" --init-groups --reset-env env --chdir "/home/$1" "${@:2}"
}

quietly() {
    local output
    output=$("$@" 2>&1) || fail "'$*' said: $output"
}

property() {
    systemctl show --value --property "$1" "${2:-tfd.service}"
}

has_changed() {
    [[ $(property "$1") != "$2" ]]
}

worker_of() {
    pgrep --parent "$(property MainPID)" --full -- "--worker $(id -u "$1"):"
}

# logged MATCH...: the daemon's messages in this boot that have those journal fields.
logged() {
    journalctl --boot --output cat SYSLOG_IDENTIFIER=tfd "$@"
}

configure() {
    printf '%s\n' "$@" >/etc/tfd/tfd.conf
    systemctl reload tfd
}

# count USER LIMIT: starts a run that counts so far, as the job $!, and waits until it is under way.
# What it prints goes to /tmp/USER.count.
count() {
    { as "$1" tfctl run /given/graphs/count_up.pb --input "$2" --json || echo "exit $?"; } \
        &>"/tmp/$1.count" &
    eventually mentions ' run ' as "$1" tfctl ps
}

# build_application USER: makes `shared`, `static` and, for libtensorflow, `unmoved` in their home.
build_application() {
    # shellcheck disable=SC2016 # for the user's shell
    as "$1" sh -ec '
        cc digits/classify.c $(pkg-config --cflags --libs tfclient) -o shared
        cc digits/classify.c $(pkg-config --cflags --libs tfclient) -static -o static 2>/dev/null
        export PKG_CONFIG_PATH="$(pkg-config --variable=prefix tfclient)/lib/tfd/pkgconfig"
        cc digits/classify.c $(pkg-config --cflags --libs tensorflow) -o unmoved'
}

application_runs() {
    classifies as "$1" ./shared
    classifies as "$1" ./static
    classifies as "$1" tfctl exec ./unmoved
}
