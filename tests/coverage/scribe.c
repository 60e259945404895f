// Linked into the daemon for `make coverage` alone. A worker cannot write its counts: it is
// confined, it may be another user's, and it may be killed. So it shares its static memory, where
// they are, with a process that writes them once it has ended.
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker and gcov choose these names
extern char __bss_start[], _end[];
void *__real_worker_run(uid_t uid, gid_t gid);
void *__wrap_worker_run(uid_t uid, gid_t gid);
void __gcov_dump(void);
void __real___gcov_exit(void);
void __wrap___gcov_exit(void);

static bool has_scribe;

static bool share_static_memory(void) {
    char *start = __bss_start - (uintptr_t)__bss_start % (uintptr_t)getpagesize();
    size_t size = (size_t)(_end - start);
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return shared != MAP_FAILED && mremap(memcpy(shared, start, size), size, size,
                                          MREMAP_MAYMOVE | MREMAP_FIXED, start) == start;
}

// It keeps stderr, by whose closing the tests know that a daemon has ended.
_Noreturn static void write_counts_after(int lifeline) {
    setsid();
    dup2(lifeline, STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    while (read(STDIN_FILENO, &(char){0}, 1) < 0)
        continue;
    __gcov_dump();
    _exit(EXIT_SUCCESS);
}

void *__wrap_worker_run(uid_t uid, gid_t gid) {
    int lifeline[2];
    pid_t scribe = share_static_memory() && pipe(lifeline) == 0 ? fork() : -1;
    if (scribe < 0)
        abort();
    if (scribe == 0)
        write_counts_after(lifeline[0]);
    close(lifeline[0]);
    has_scribe = true;
    return __real_worker_run(uid, gid);
}

void __wrap___gcov_exit(void) {
    if (!has_scribe)
        __real___gcov_exit();
}
// NOLINTEND(bugprone-reserved-identifier)
