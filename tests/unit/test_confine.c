// A worker's confinement. Each deed is done twice, on the test's own files and processes: once
// freely, to show that it can succeed, and once confined.
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "server/confine.h"
#include "support/footprint.h"
#include "support/scratch.h"
#include "support/suite.h"

// Made before confinement.
static const char *file, *absent;
static pid_t sibling; // stands for another user's worker
static int descriptor, unconnected;
static struct sockaddr_un address = {.sun_family = AF_UNIX};

static bool read_a_file(void) {
    return open(file, O_RDONLY) >= 0;
}

static bool write_a_file(void) {
    return open(file, O_WRONLY) >= 0;
}

static bool create_a_file(void) {
    return open(absent, O_RDONLY | O_CREAT, 0600) >= 0 && unlink(absent) == 0;
}

static bool make_a_directory(void) {
    return mkdir(absent, 0700) == 0 && rmdir(absent) == 0;
}

static bool change_a_mode(void) {
    return chmod(file, 0600) == 0 || fchmod(descriptor, 0600) == 0;
}

static bool make_a_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || socket(AF_INET, SOCK_STREAM, 0) >= 0 ||
           socketpair(AF_UNIX, SOCK_STREAM, 0, (int[2]){0}) == 0;
}

static bool connect_a_socket(void) {
    return connect(unconnected, (struct sockaddr *)&address, sizeof address) == 0;
}

static bool run_a_program(void) {
    return execlp("true", "true", NULL) == 0;
}

static bool make_a_process(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool signal_another(void) {
    return kill(sibling, SIGCONT) == 0 || syscall(SYS_tgkill, sibling, sibling, SIGCONT) == 0 ||
           sigqueue(sibling, SIGCONT, (union sigval){0}) == 0;
}

static bool aim_sigio_at_another(void) {
    return fcntl(unconnected, F_SETOWN, sibling) == 0;
}

static bool trace_another(void) {
    return ptrace(PTRACE_SEIZE, sibling, NULL, NULL) == 0;
}

static bool read_anothers_memory(void) {
    int copy = 0;
    struct iovec to = {&copy, sizeof copy}, from = {&descriptor, sizeof copy};
    return process_vm_readv(sibling, &to, 1, &from, 1, 0) > 0;
}

static bool open_anothers_memory(void) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", sibling);
    return open(path, O_RDONLY) >= 0;
}

static bool limit_another(void) {
    return prlimit(sibling, RLIMIT_CORE, &(struct rlimit){0}, NULL) == 0;
}

static bool move_another(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 &&
           sched_setaffinity(sibling, sizeof cpus, &cpus) == 0;
}

static bool become_dumpable(void) {
    return prctl(PR_SET_DUMPABLE, 1) == 0;
}

#define DEED(function) #function, function

typedef struct Deed {
    const char *name;
    bool (*succeeds)(void);
    bool sanitizers_need_it;
} Deed;

static const Deed forbidden[] = {
    {DEED(read_a_file), true},     {DEED(write_a_file)},
    {DEED(create_a_file)},         {DEED(make_a_directory)},
    {DEED(change_a_mode)},         {DEED(make_a_socket)},
    {DEED(connect_a_socket)},      {DEED(run_a_program)},
    {DEED(make_a_process), true},  {DEED(signal_another)},
    {DEED(aim_sigio_at_another)},  {DEED(trace_another), true},
    {DEED(read_anothers_memory)},  {DEED(open_anothers_memory), true},
    {DEED(limit_another)},         {DEED(move_another)},
    {DEED(become_dumpable), true},
};

static const Deed forbidden_by_landlock[] = {
    {DEED(read_a_file), true}, {DEED(write_a_file)},  {DEED(create_a_file)},
    {DEED(make_a_directory)},  {DEED(run_a_program)},
};

// Whether this process's children find no seccomp, as under some emulators.
static bool seccomp_is_hidden;

static void hide_seccomp(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    struct scmp_arg_cmp sets_seccomp = {0, SCMP_CMP_EQ, PR_SET_SECCOMP};
    ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(seccomp), 0), 0);
    ck_assert_int_eq(
        seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(prctl), 1, &sets_seccomp),
        0);
    ck_assert_int_eq(seccomp_load(filter), 0);
    seccomp_release(filter);
    seccomp_is_hidden = true;
}

static bool confine_as_far_as_possible(Confinement level) {
    Status *status = confine_self(level);
    if (seccomp_is_hidden && level != CONFINEMENT_NONE)
        return status && strstr(status->message, "seccomp");
    return !status;
}

// In a process of its own.
static bool attempt(bool (*deed)(void), Confinement level) {
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        unconnected = socket(AF_UNIX, SOCK_STREAM, 0);
        _exit(confine_as_far_as_possible(level) ? !deed() : 2);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) < 2, "wait status %d", status);
    return WEXITSTATUS(status) == 0;
}

static void start_sibling(void) {
    int ready[2];
    ck_assert_int_eq(pipe(ready), 0);
    sibling = fork();
    ck_assert_int_ge(sibling, 0);
    if (sibling == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
        for (close(ready[1]);;)
            pause();
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &(char){0}, 1), 0);
}

static void setup(void) {
    file = scratch_write("file", "data", 4);
    absent = scratch_path("absent");
    descriptor = open(file, O_RDWR);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", scratch_path("socket"));
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    ck_assert_int_eq(listen(listener, 4), 0);
    start_sibling();
}

static void teardown(void) {
    kill(sibling, SIGKILL);
    waitpid(sibling, NULL, 0);
    scratch_remove();
}

static void assert_forbidden(const Deed *deed) {
    if (IS_SANITIZED && deed->sanitizers_need_it)
        return;
    if (!attempt(deed->succeeds, CONFINEMENT_NONE))
        fprintf(stderr, "unit/confine: nobody here can %s, so that proves nothing\n", deed->name);
    ck_assert_msg(!attempt(deed->succeeds, CONFINEMENT_FULL), "it could %s", deed->name);
    ck_assert_msg(!attempt(deed->succeeds, CONFINEMENT_DEBUGGABLE), "it could %s", deed->name);
}

START_TEST(a_confined_process_cannot) {
    assert_forbidden(&forbidden[_i]);
}
END_TEST

// The filter refuses these first, and so would hide a fault in the second wall.
START_TEST(with_landlock_alone_it_cannot) {
    hide_seccomp();
    assert_forbidden(&forbidden_by_landlock[_i]);
}
END_TEST

static void *echo(void *argument) {
    return argument;
}

static bool do_a_workers_work(void) {
    pthread_t thread;
    struct stat facts;
    char text[4];
    int memory = memfd_create("object", MFD_ALLOW_SEALING);
    return pthread_create(&thread, NULL, echo, NULL) == 0 && pthread_join(thread, NULL) == 0 &&
           fstat(descriptor, &facts) == 0 && pread(descriptor, text, 4, 0) == facts.st_size &&
           pwrite(descriptor, text, 4, 4) == 4 && ftruncate(memory, 4096) == 0 &&
           fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK) == 0 && raise(SIGCONT) == 0 &&
           mmap(NULL, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

START_TEST(it_keeps_its_threads_its_memory_and_its_descriptors) {
    ck_assert(attempt(do_a_workers_work, CONFINEMENT_FULL));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("confine");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, a_confined_process_cannot, 0, COUNT_OF(forbidden));
    tcase_add_test(tests, it_keeps_its_threads_its_memory_and_its_descriptors);
    if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) >= 1)
        tcase_add_loop_test(tests, with_landlock_alone_it_cannot, 0,
                            COUNT_OF(forbidden_by_landlock));
    else
        puts("unit/confine: some tests SKIPPED, as they need Landlock");
    Suite *suite = suite_create("unit/confine");
    suite_add_tcase(suite, tests);
    return suite;
}
