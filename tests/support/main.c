#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/suite.h"

// Whatever started the tests must not show in them. A service manager, for one, ignores SIGPIPE.
static void forget_caller(void) {
    static const char *const variables[] = {"BASH_ENV",      "LANGUAGE",      "LISTEN_FDS",
                                            "NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++)
        unsetenv(variables[i]);
    setenv("LC_ALL", "C.UTF-8", 1);
    umask(022);

    static const int signals[] = {SIGHUP, SIGINT, SIGPIPE, SIGALRM, SIGTERM, SIGCHLD};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int main(void) {
    forget_caller();
    // A timeout only catches a hang, so it is long enough for a loaded machine under sanitizers.
    setenv("CK_DEFAULT_TIMEOUT", "300", 0);
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
