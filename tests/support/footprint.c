#include "support/footprint.h"

#include <check.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/scratch.h"

static char *read_entry(pid_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return read_whole_file(path, NULL);
}

static long number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    ck_assert_msg(found, "/proc does not give %s", label);
    return strtol(found + strlen(label), NULL, 10);
}

static long occurrences(const char *text, const char *part) {
    long count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static long count_descriptors(pid_t pid) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", pid);
    glob_t found;
    ck_assert_msg(glob(pattern, GLOB_NOSORT, NULL, &found) == 0, "cannot list %s", pattern);
    long count = (long)found.gl_pathc;
    globfree(&found);
    return count;
}

static int64_t cpu_time_ns(pid_t pid) {
    clockid_t clock = 0;
    struct timespec time = {0};
    ck_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

Footprint footprint_of(pid_t pid) {
    char *facts = read_entry(pid, "status"), *maps = read_entry(pid, "maps");
    Footprint footprint = {
        .memory_kib = number_after(facts, "RssAnon:") + number_after(facts, "RssShmem:"),
        .threads = number_after(facts, "Threads:"),
        .mappings = occurrences(maps, "\n"),
        .shared_mappings = occurrences(maps, "/memfd:"),
        .descriptors = count_descriptors(pid),
        .cpu_ns = cpu_time_ns(pid),
    };
    free(facts);
    free(maps);
    return footprint;
}

// False for a thread that has ended meanwhile.
static bool status_has(const char *path, const char *wanted) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    for (char line[256]; !found && fgets(line, sizeof line, file);)
        found = strcmp(line, wanted) == 0;
    fclose(file);
    return found;
}

long count_threads_with(pid_t pid, const char *line) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/status", pid);
    glob_t found;
    ck_assert_msg(glob(pattern, GLOB_NOSORT, NULL, &found) == 0, "cannot list %s", pattern);
    long count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += status_has(found.gl_pathv[i], line);
    globfree(&found);
    return count;
}
