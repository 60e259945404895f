// The library's files, as the linker and the loader see them.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "support/api.h"
#include "support/scratch.h"
#include "support/suite.h"

#define LIBRARY BUILD_DIR "/lib/libtfclient.so"
#define ARCHIVE BUILD_DIR "/lib/libtfclient.a"
#define DROP_IN BUILD_DIR "/lib/tfd/libtensorflow.so"
#define FRAMEWORK BUILD_DIR "/lib/tfd/libtensorflow_framework.so"

// Commands that print one item a line, sorted.
#define DECLARED                                                                                   \
    "find client/include -name \"*.h\" | xargs cat | tr '\\n' ' ' | "                              \
    "grep -oE 'TF_CAPI_EXPORT [^#;(]*\\(' | grep -oE '\\bTF[DE]?_\\w+\\(' | tr -d '(' | sort"
#define GLOBALS(arguments)                                                                         \
    "nm --defined-only -g " arguments " | awk 'NF == 3 && $2 != \"A\" {print $3}' | sort"
#define DYNAMIC(tag, file)                                                                         \
    "objdump -p " file " | awk '$1 == \"" tag "\" && $2 !~ /san\\.so/ {print $2}' | sort"

static char *output_of(const char *command) {
    FILE *pipe = popen(command, "r");
    ck_assert_ptr_nonnull(pipe);
    char *output = NULL;
    size_t capacity = 0;
    if (getdelim(&output, &capacity, '\0', pipe) < 0)
        output[0] = '\0';
    ck_assert_msg(pclose(pipe) == 0, "failed: %s", command);
    return output;
}

static const struct {
    const char *actual;
    const char *expected;
} facts[] = {
    {GLOBALS("-D " LIBRARY), DECLARED " | sed 's/$/@@TFCLIENT_1/' | sort"},
    {GLOBALS("-D " DROP_IN), DECLARED " | sed 's/$/@@VERS_1.0/' | sort"},
    {GLOBALS(ARCHIVE), DECLARED},
    {DECLARED " | grep -x TF_SessionRun", "echo TF_SessionRun"},
    {"nm -u " ARCHIVE " | awk '$2 ~ /^(pb_|tfd_|XXH)/'", "true"},
    {GLOBALS("-D " FRAMEWORK), "true"},
    {DYNAMIC("SONAME", LIBRARY), "echo libtfclient.so.1"},
    {DYNAMIC("SONAME", DROP_IN), "echo libtensorflow.so.2"},
    {DYNAMIC("SONAME", FRAMEWORK), "echo libtensorflow_framework.so.2"},
    {DYNAMIC("NEEDED", LIBRARY), "echo libc.so.6"},
    {DYNAMIC("NEEDED", DROP_IN), "echo libc.so.6"},
    {DYNAMIC("NEEDED", FRAMEWORK) " | grep tensorflow", "echo libtensorflow.so.2"},
    // It starts no thread, handles no signal, prints nothing and never ends the program.
    {"nm -Du " LIBRARY " | awk '$2 ~ /^_*(pthread_create|sigaction|signal|std(out|err)|"
     "v?[fd]?printf|f?puts|f?putc|putchar|fwrite|perror|psignal|v?(err|warn)x?|error|v?syslog|"
     "abort|raise|kill|(quick_|pthread_)?[eE]xit|assert_fail)(_chk)?@/'",
     "true"},
};

START_TEST(the_files_are_as_promised) {
    char *actual = output_of(facts[_i].actual), *expected = output_of(facts[_i].expected);
    ck_assert_msg(strcmp(actual, expected) == 0, "%s\nprinted:\n%.3000s", facts[_i].actual, actual);
    free(actual);
    free(expected);
}
END_TEST

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
START_TEST(the_stripped_library_is_under_400_kb) {
    setenv("STRIPPED", scratch_path("stripped.so"), 1);
    free(output_of("strip -o \"$STRIPPED\" " LIBRARY));
    struct stat file;
    ck_assert_int_eq(stat(scratch_path("stripped.so"), &file), 0);
    ck_assert_int_lt(file.st_size, 400 * 1000);
    scratch_remove();
}
END_TEST
#endif

Suite *test_suite(void) {
    TCase *tcase = tcase_create("exports");
    tcase_add_loop_test(tcase, the_files_are_as_promised, 0, sizeof facts / sizeof *facts);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    tcase_add_test(tcase, the_stripped_library_is_under_400_kb);
#endif
    Suite *suite = suite_create("exports");
    suite_add_tcase(suite, tcase);
    return suite;
}
