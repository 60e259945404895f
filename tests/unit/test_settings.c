// The config file and the flags.
#include <stdio.h>
#include <syslog.h>

#include "base/util.h"
#include "server/log.h"
#include "server/settings.h"
#include "support/scratch.h"
#include "support/suite.h"

static Status *load(const char *text, SettingSources sources, Settings *ret) {
    sources.file = scratch_write("tfd.conf", text, strlen(text));
    return settings_load(&sources, ret);
}

START_TEST(the_shipped_file_shows_every_setting_with_its_default) {
    unsetenv("TFD_SOCKET");
    AUTO_FREE char *text = read_whole_file("systemd/tfd.conf", NULL);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        char line[64];
        snprintf(line, sizeof line, "\n#%s =", setting_help(i).flag);
        for (char *dash; (dash = strchr(line, '-'));)
            *dash = '_';
        char *found = strstr(text, line);
        ck_assert_msg(found, "tfd.conf lacks %s", line);
        found[1] = ' ';
    }
    static Settings shown, defaults;
    ck_assert_ptr_null(load(text, (SettingSources){0}, &shown));
    ck_assert_ptr_null(settings_load(&(SettingSources){0}, &defaults));
    defaults.mode = 0666; // root's
    ck_assert_mem_eq(&shown, &defaults, sizeof shown);
}
END_TEST

START_TEST(values_are_read_and_flags_override_them) {
    SettingSources sources = {0};
    for (size_t i = 0; i < SETTING_COUNT; i++)
        if (streq(setting_help(i).flag, "user-queue"))
            sources.flags[i] = "7";
    Settings got;
    ck_assert_ptr_null(load("\tuser_memory=2G # plenty\r\n\n socket = /a#b\nuser_queue = 5\n"
                            "user_threads = unlimited\nlog_level = debug\nexit_when_idle = 0.5",
                            sources, &got));
    ck_assert_uint_eq(got.user_memory, UINT64_C(2) << 30);
    ck_assert_uint_eq(got.model_memory_budget, 1 << 30); // the default
    ck_assert_str_eq(got.socket, "/a#b");
    ck_assert(got.user_queue == 7 && got.user_threads == UNLIMITED);
    ck_assert(got.log_level == LOG_DEBUG && got.exit_when_idle == 0.5);
}
END_TEST

static const char *const bad_lines[][2] = {
    {"user_memroy = 1G", "there is no setting 'user_memroy'"},
    {"[limits]", "expected NAME = VALUE, got '[limits]'"},
    {"= 1", "there is no setting ''"},
    {"user_memory =", "user_memory: '' is not a size"},
    {"user_memory = 1.5G", "is not a size"},
    {"user_memory = 1GB", "is not a size"},
    {"user_memory = 99999999999T", "is not a size"},
    {"user_memory = 512", "'512' is less than 16777216"},
    {"user_queue = -1", "is not a whole number"},
    {"user_queue = 1K", "is not a whole number"},
    {"user_queue = 99999999999999999999", "is not a whole number"},
    {"user_threads = 1", "is less than 2"},
    {"mode = 1000", "is not a mode"},
    {"stop_grace_seconds = nan", "is not a time"},
    {"stop_grace_seconds =", "is not a time"},
    {"exit_when_idle = 0", "is not a positive time"},
    {"log_level = loud", "'loud' is not 'error'"},
};

START_TEST(a_bad_line_is_named) {
    char text[128];
    snprintf(text, sizeof text, "# fine\n\n%s\nmode = 600\n", bad_lines[_i][0]);
    Status *status = load(text, (SettingSources){0}, &(Settings){0});
    ck_assert_ptr_nonnull(status);
    ck_assert_msg(strstr(status->message, "tfd.conf:3: ") &&
                      strstr(status->message, bad_lines[_i][1]),
                  "%s", status->message);
    status_free(status);
}
END_TEST

START_TEST(escaping_leaves_printable_text_and_stays_in_its_room) {
    char text[32];
    escape_text("a\n\\\033\xc3", text, sizeof text);
    ck_assert_str_eq(text, "a\\x0a\\\\\\x1b\\xc3");
    escape_text("\1\2\3", text, 10);
    ck_assert_str_eq(text, "\\x01\\x02");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("settings");
    tcase_add_checked_fixture(tests, NULL, scratch_remove);
    tcase_add_test(tests, the_shipped_file_shows_every_setting_with_its_default);
    tcase_add_test(tests, values_are_read_and_flags_override_them);
    tcase_add_loop_test(tests, a_bad_line_is_named, 0, COUNT_OF(bad_lines));
    tcase_add_test(tests, escaping_leaves_printable_text_and_stays_in_its_room);
    Suite *suite = suite_create("unit/settings");
    suite_add_tcase(suite, tests);
    return suite;
}
