#include "proto/cpus.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int least(int a, int b) {
    return a < b ? a : b;
}

// Leaves the text empty if the file cannot be read.
static void read_text(const char *path, char *text, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, capacity - 1);
    text[size > 0 ? size : 0] = '\0';
    if (file >= 0)
        close(file);
}

// The file's first or second word as a number, or else 0.
static long long read_number(const char *directory, const char *name, bool second) {
    char path[PATH_MAX + 32];
    char text[64];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    read_text(path, text, sizeof text);
    return strtoll(second ? text + strcspn(text, " ") : text, NULL, 10);
}

static int quota_of(const char *directory, bool unified) {
    long long quota = read_number(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", false);
    long long period = read_number(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    if (quota <= 0 || period <= 0 || quota / period > INT_MAX)
        return INT_MAX;
    // Rounded down: threads that wait by spinning would use up a fraction, and all be stopped.
    return quota < period ? 1 : (int)(quota / period);
}

// A container may see its own group at the top, under a path that names it as the host does.
static int least_quota_up_from(const char *mounts, const char *controllers, const char *group) {
    bool unified = !*controllers;
    char directory[PATH_MAX];
    int length = snprintf(directory, sizeof directory, "%s/%s%s", mounts, controllers, group);
    if (length >= (int)sizeof directory)
        return INT_MAX;
    char *below_top = directory + length - strlen(group);
    int cpus = quota_of(directory, unified);
    for (char *slash; (slash = strrchr(below_top, '/'));) {
        *slash = '\0';
        cpus = least(cpus, quota_of(directory, unified));
    }
    return cpus;
}

int cpus_in_quota(const char *membership, const char *mounts) {
    char text[4096];
    read_text(membership, text, sizeof text);
    int cpus = INT_MAX;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && (!*controllers || strstr(controllers, "cpu")))
            cpus = least(cpus, least_quota_up_from(mounts, controllers, line));
    }
    return cpus;
}

static int cpus_in_affinity(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
}

int cpus_available(void) {
    static atomic_int known;
    if (!known)
        known = least(cpus_in_affinity(), cpus_in_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
    return known;
}
