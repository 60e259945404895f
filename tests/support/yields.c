#include "support/yields.h"

#include <check.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int listener;
static atomic_long count;

static bool leads_another_process(pid_t thread) {
    return thread != getpid() && syscall(SYS_tgkill, thread, thread, 0) == 0;
}

// A caller waits for the answer, so it has been counted by the time that it goes on.
static void *count_calls(void *unused) {
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
            count += !leads_another_process((pid_t)call.pid);
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){call.id});
        } else if (errno != EINTR && errno != ENOENT) {
            return unused;
        }
    }
}

void yields_watch(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &filter);
    ck_assert_int_ge(listener, 0);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, count_calls, NULL), 0);
    pthread_detach(thread);
}

long yields_counted(void) {
    return count;
}
