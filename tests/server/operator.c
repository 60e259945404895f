#include "server/operator.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

void restart_with(const char *lines) {
    daemon_configure(lines);
    daemon_restart();
}

int times_logged(const char *text) {
    char *log = read_whole_file(scratch_path("tfd.log"), NULL);
    int count = 0;
    for (const char *at = log; (at = strstr(at, text)); at++)
        count++;
    free(log);
    return count;
}

// Both outcomes speak of "the settings" or "the old settings".
void reload_with(const char *lines) {
    int before = times_logged(" settings");
    daemon_configure(lines);
    ck_assert_int_eq(kill(daemon_pid(), SIGHUP), 0);
    AWAIT(times_logged(" settings") > before);
}

double peer_metric(Peer *peer, const char *format, ...) {
    char sample[256] = "\n";
    va_list args;
    va_start(args, format);
    vsnprintf(sample + 1, sizeof sample - 1, format, args);
    va_end(args);
    ProtobufCBinaryData text =
        assert_success(peer_call(peer, MESSAGE(GetMetrics, get_metrics)))->serialized->content;
    const char *found = memmem(text.data, text.len, sample, strlen(sample));
    if (!found)
        return -1;
    const char *value = found + strlen(sample);
    char *line = strndup(value, (size_t)((const char *)text.data + text.len - value));
    double number = strtod(line, NULL);
    free(line);
    return number;
}

bool peer_has_seen(Peer *peer, const char *kind, const char *text) {
    const Tfd__History *history =
        assert_success(peer_call(peer, MESSAGE(GetHistory, get_history)))->history;
    for (size_t i = 0; i < history->n_entries; i++)
        if (strcmp(history->entries[i]->kind, kind) == 0 && strstr(history->entries[i]->text, text))
            return true;
    return false;
}

int bind_to(const char *path, int type) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int bound = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(bound, (struct sockaddr *)&address, sizeof address), 0);
    return bound;
}

size_t read_proc(pid_t pid, const char *name, char *buffer, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int file = open(path, O_RDONLY);
    ssize_t length = read(file, buffer, size);
    ck_assert_int_gt(length, 0);
    close(file);
    return (size_t)length;
}

void suspend(pid_t pid) {
    ck_assert_int_eq(kill(pid, SIGSTOP), 0);
    char state[64];
    AWAIT(memmem(state, read_proc(pid, "stat", state, sizeof state), ") T", 3));
}
