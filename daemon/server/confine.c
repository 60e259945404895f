#include "server/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"
#include "server/log.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZED true
#else
#define SANITIZED false
#endif

#define ANY_NAMESPACE                                                                              \
    (CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |  \
     CLONE_NEWNET)

// Lists of system calls, with the names that they have on any architecture.
static const char MEMORY[] = "brk mmap mmap2 munmap mremap mprotect madvise membarrier arch_prctl ";
static const char THREADS[] = "futex futex_time64 set_robust_list rseq sched_yield getcpu "
                              "sched_getaffinity exit exit_group restart_syscall ";
static const char SIGNALS[] = "rt_sigaction rt_sigprocmask rt_sigreturn sigreturn sigaltstack "
                              "signalfd4 ";
static const char DESCRIPTORS[] =
    "read readv pread64 write writev pwrite64 lseek _llseek close dup fstat fstat64 fstatfs "
    "fstatfs64 fadvise64 fsync fdatasync ftruncate ftruncate64 memfd_create recvmsg sendmsg "
    "shutdown getsockopt pipe2 eventfd2 ";
static const char WAITING[] = "epoll_create1 epoll_ctl epoll_wait epoll_pwait poll ppoll nanosleep "
                              "clock_nanosleep clock_nanosleep_time64 ";
static const char FACTS[] =
    "clock_gettime clock_gettime64 clock_getres gettimeofday time getpid "
    "gettid getuid geteuid getrandom getrusage getrlimit ugetrlimit sysinfo "
    "uname ";
static const char FOR_SANITIZERS[] = "readlink readlinkat getdents getdents64 stat newfstatat "
                                     "clone ptrace wait4 prctl getppid ";

// A call that is allowed if its argument `index`, under `mask`, is `value`.
typedef struct Rule {
    const char *calls;
    unsigned index;
    uint64_t mask;
    uint64_t value;
} Rule;

// The kernel ignores the upper half of an int.
#define IS(value) UINT32_MAX, (value)

static const Rule rules[] = {
    {"clone ", 0, CLONE_THREAD | ANY_NAMESPACE, CLONE_THREAD},
    {"sched_setaffinity ", 0, IS(0)},
    {"prlimit64 ", 2, UINT64_MAX, 0}, // reading only
    {"prctl ", 0, IS(PR_SET_NAME)},
    {"ioctl ", 1, IS(FIONBIO)},
    {"ioctl ", 1, IS(FIONREAD)},
    {"newfstatat fstatat64 ", 3, AT_EMPTY_PATH, AT_EMPTY_PATH},
    {"statx ", 2, AT_EMPTY_PATH, AT_EMPTY_PATH},
    // Not F_SETOWN, with which a descriptor would signal another process.
    {"fcntl fcntl64 ", 1, IS(F_GETFD)},
    {"fcntl fcntl64 ", 1, IS(F_SETFD)},
    {"fcntl fcntl64 ", 1, IS(F_GETFL)},
    {"fcntl fcntl64 ", 1, IS(F_SETFL)},
    {"fcntl fcntl64 ", 1, IS(F_DUPFD_CLOEXEC)},
    {"fcntl fcntl64 ", 1, IS(F_GET_SEALS)},
    {"fcntl fcntl64 ", 1, IS(F_ADD_SEALS)},
};

static const Rule sanitizer_rules[] = {
    {FOR_SANITIZERS},
    {"open ", 1, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
    {"openat ", 2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY},
};

// Returns 0 or a negative errno, as libseccomp does.
static int allow(scmp_filter_ctx filter, const Rule *rule) {
    struct scmp_arg_cmp condition = {rule->index, SCMP_CMP_MASKED_EQ, rule->mask, rule->value};
    int error = 0;
    for (const char *next = rule->calls; *next && !error; next = strchr(next, ' ') + 1) {
        char name[32] = {0};
        memcpy(name, next, strcspn(next, " "));
        int number = seccomp_syscall_resolve_name(name);
        if (number >= 0)
            error =
                seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, number, rule->mask != 0, &condition);
    }
    return error;
}

static int allow_each(scmp_filter_ctx filter, const Rule *each, size_t count) {
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = allow(filter, &each[i]);
    return error;
}

static int fill_filter(scmp_filter_ctx filter) {
    const Rule basics[] = {{MEMORY},
                           {THREADS},
                           {SIGNALS},
                           {DESCRIPTORS},
                           {WAITING},
                           {FACTS},
                           {"tgkill ", 0, IS((uint64_t)getpid())}};
    int error = allow_each(filter, basics, COUNT_OF(basics));
    if (!error && SANITIZED)
        error = allow_each(filter, sanitizer_rules, COUNT_OF(sanitizer_rules));
    if (!error)
        error = allow_each(filter, rules, COUNT_OF(rules));
    // A filter cannot see clone3's flags. This answer makes glibc use clone.
    return error ? error : seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

// A refused call fails rather than kills: libraries look for optional files, and do without.
static Status *restrict_system_calls(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    if (!filter)
        return status_no_memory();
    // Each may fail in an old library or kernel, and does no harm by that. Without the last, Linux
    // before 5.16 would slow every store, against an attack by code within this very process.
    seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);
    seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, true);
    int error = fill_filter(filter);
    if (!error)
        error = seccomp_load(filter);
    seccomp_release(filter);
    return error ? status_from_errno(error, "cannot install a seccomp filter") : NULL;
}

// The kernel's struct, which has grown since the oldest headers that this builds with.
typedef struct Ruleset {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
} Ruleset;

// All that a version of Landlock can deny. Its flags are numbered in the order of their coming.
static Ruleset everything(long version) {
    int file_rights = 13 + (version >= 2) + (version >= 3) + (version >= 5);
    uint64_t spared = SANITIZED ? LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR : 0;
    return (Ruleset){.files = ((UINT64_C(1) << file_rights) - 1) & ~spared,
                     .network = version >= 4 ? 3 : 0, // binding and connecting
                     .scopes = version >= 6 ? 3 : 0}; // abstract sockets and signals
}

// A second wall, which also keeps this process from tracing any that is outside it.
static Status *enter_landlock(void) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return NULL;
    Ruleset denied = everything(version);
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &denied, sizeof denied, 0);
    if (ruleset < 0)
        return status_from_errno(errno, "cannot make a Landlock ruleset");
    int error = syscall(SYS_landlock_restrict_self, ruleset, 0) < 0 ? errno : 0;
    close(ruleset);
    return error ? status_from_errno(error, "cannot enter Landlock") : NULL;
}

static Status *drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (geteuid() == 0 && syscall(SYS_capset, &header, none) < 0)
        return status_from_errno(errno, "cannot drop root's capabilities");
    return NULL;
}

Status *confine_self(Confinement level) {
    if (level == CONFINEMENT_NONE)
        return NULL;
    if (prctl(PR_SET_DUMPABLE, level == CONFINEMENT_DEBUGGABLE) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return status_from_errno(errno, "cannot give up privileges");
    TRY(drop_capabilities());
    TRY(enter_landlock());
    return restrict_system_calls();
}
