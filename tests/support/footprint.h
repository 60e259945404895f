// What another process takes of the machine, by its /proc. Errors fail the test.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// A sanitizer keeps freed memory, and has threads and mappings of its own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

typedef struct Footprint {
    long memory_kib; // resident, and not a file's
    long threads;
    long mappings;
    long shared_mappings; // of those, the memfds
    long descriptors;
    int64_t cpu_ns;
} Footprint;

Footprint footprint_of(pid_t pid);

// How many of its threads have this line in their status, such as "Name:\ttfd-lane\n".
long count_threads_with(pid_t pid, const char *line);
